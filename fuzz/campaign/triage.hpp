#pragma once

#include "fuzz/campaign/backlog.hpp"
#include "fuzz/triage/session.hpp"

namespace layoutfuzz {

/// Turns a campaign's failures into findings, within a share of its time. For any thread. What runs a
/// program throws `Stopped`.
class Triage {
 public:
  /// `found` are the findings of earlier runs into `out`.
  Triage(Setup setup, Ledger& ledger, std::vector<KnownBug> known, TriageOptions options, int jobs,
         const fs::path& out, const std::vector<Finding>& found);

  Session session(const Setup& setup) { return {setup, ledger_, known_, options_}; }
  KnownBugs& known() { return known_; }

  /// Runs a program. Its failure is counted for an earlier finding, or waits its turn. True if it passes.
  bool examine(Session& session, const Program& program, Guard guard, const Origin& origin);

  /// The same for the programs of a series, which it takes off up to the first that fails.
  void examine(Session& session, Series& series);

  /// Reduces the most urgent failures, while reducing is within its share of the time. In a `hurry`, those
  /// of a sort never seen go beyond that. Those that need the conditions of `warm` are reduced there.
  void catch_up(bool hurry, Session* warm = nullptr);

  /// Files an earlier run's new finding under a known bug if one explains it by now, or drops it if it is a
  /// hang that did not repeat. True if it did either.
  bool reclassify(const Finding& earlier);

  /// The timeout for searching. It is the setup's until hangs take much of the run.
  double patience() const;

  /// At the end of a run without a new finding: files as it is a failure that no known bug resembles, so
  /// that the run cannot pass for want of time. That finding gives way once the failure is reduced. Gives how
  /// many others still wait.
  Index close();

 private:
  double job_seconds() const;
  void admit(Session& session, const Failed& first, double timeout);
  void reduce(const Suspect& suspect, Session* warm);
  bool may_be_known(const Finding& finding) const;

  Setup setup_;
  Ledger& ledger_;
  std::vector<KnownBug> bugs_;
  KnownBugs known_;
  TriageOptions options_;
  int jobs_;
  Backlog backlog_;
  double start_;
  std::atomic<double> reducing_ = 0;
  std::atomic<double> hanging_ = 0;
};

}  // namespace layoutfuzz
