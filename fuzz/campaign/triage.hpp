#pragma once

#include "triage/session.hpp"

namespace layoutfuzz {

/// Ends the signature of a finding that a run had no time left to reduce.
inline constexpr const char* unreduced_mark = " unreduced";
inline bool is_unreduced(const Finding& finding) { return finding.signature.ends_with(unreduced_mark); }

/// Turns each failure of a campaign into a finding before its job searches on. While a failure is reduced, it
/// lies in the folder `pending`, so that a kill loses none. For any thread. What runs a program throws
/// `Stopped`.
class Triage {
 public:
  Triage(Setup setup, FindingStore& store, std::vector<KnownBug> known, TriageOptions options, int jobs,
         const fs::path& out);

  Session session(const Setup& setup) { return {setup, store_, known_, options_}; }
  KnownBugs& known() { return known_; }

  /// Runs a program, and sees its failure through. True if it passes.
  bool examine(Session& session, const Program& program, Guard guard, const Origin& origin);
  /// The same for the programs of a batch, which it takes off up to the first that fails.
  void examine(Session& session, Batch& batch);

  /// Sees through the failures that earlier runs left.
  void take_up_pending();

  /// Whether some job has a failure in hand.
  bool is_busy() const { return busy_ > 0; }

  /// Files an earlier run's new finding under a known bug if one explains it by now, or drops it if it is a
  /// hang that did not repeat. True if it did either.
  bool reclassify(const Finding& earlier);

  /// The timeout for searching. It is the setup's until hangs take much of the run.
  double patience() const;

  /// At the end of a run without a new finding: files as it is a pending failure that no known bug resembles,
  /// so that the run cannot pass for want of time. That finding gives way once the failure is reduced. Gives
  /// how many others are still pending.
  Index close();

 private:
  void admit(Session& session, const Failed& first, double timeout);
  fs::path keep(const Finding& failure) const;
  std::vector<std::pair<fs::path, Finding>> pending() const;

  Setup setup_;
  FindingStore& store_;
  KnownBugs known_;
  TriageOptions options_;
  int jobs_;
  fs::path folder_;
  std::vector<std::pair<fs::path, Finding>> earlier_;  // what was pending at the start
  std::atomic<std::size_t> next_earlier_ = 0;
  double start_;
  std::atomic<int> busy_ = 0;
  std::atomic<double> hanging_ = 0;
};

}  // namespace layoutfuzz
