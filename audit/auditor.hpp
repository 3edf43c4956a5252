#pragma once

#include <set>

#include "audit/import/inventory.hpp"
#include "audit/import/statement.hpp"
#include "triage/session.hpp"

namespace layoutfuzz::audit {

struct AuditOptions {
  Setup setup;
  bool keeps_isa = false;  ///< the setup's, whatever a log says
  bool keeps_threads = false;
  bool keeps_release = false;
  std::map<std::string, Setup> releases;  ///< the logged ones that can be had, other than the setup's
  TriageOptions triage;
  std::vector<KnownBug> bugs;
};

/// Checks the entries of a workload, and then their neighbours. Any number of threads may share the work,
/// each with a seat of its own.
class Auditor {
 public:
  /// A thread's worker, which it keeps while the conditions stay the same.
  using Seat = std::optional<Session>;

  Auditor(const std::vector<imports::Entry>& entries, Ledger& ledger, AuditOptions options);

  /// Checks the next entry. False if there is none.
  bool check_entry(Seat& seat);

  /// Once all entries are checked, checks the next neighbour of the next one that passed. False if none is
  /// left.
  bool check_neighbour(Seat& seat, std::uint64_t seed);

  /// Once no thread works on it. An entry that was never reached is skipped.
  const Workload& workload() const { return workload_; }

 private:
  // A failure that was reduced.
  struct Precedent {
    Failing failing;
    Finding finding;
    std::vector<Trial> trials;
  };

  // A release of oneDNN that problems run on.
  struct Site {
    Site(const Setup& on, const std::vector<KnownBug>& bugs)
        : setup(on), release(Worker::platform_of(on).onednn), known(bugs, on) {}

    Setup setup;
    std::string release;
    KnownBugs known;
  };

  Site& site_of(const imports::Entry& entry);
  Setup setup_for(const imports::Entry& entry, std::vector<std::string>& notes);
  imports::Target target_on(const std::string& release, const std::string& isa) const;
  Session& session_in(Seat& seat, const Setup& setup, Site& site);
  bool lacks_isa(const imports::Entry& entry);
  std::string why_not_as_logged(const imports::Entry& entry, const Audited& passed);
  void run(Session& session, const Program& program, const imports::Description* description,
           Audited& audited, bool may_be_skipped = false);
  bool explain(Session& session, const Failing& failing, Guard guard, const imports::Description* description,
               Audited& audited);
  std::optional<Precedent> precedent_of(const Failing& failing);
  bool is_listed(const Audited& neighbour) const;
  void record_neighbour(Audited audited);

  const std::vector<imports::Entry>& entries_;
  Ledger& ledger_;
  AuditOptions options_;
  std::map<std::string, Site> sites_;  // by the logged release, or under the empty name for any other
  std::atomic<bool> has_submemories_ = false;

  std::mutex mutex_;
  Workload workload_;
  std::vector<Precedent> precedents_;
  std::size_t next_entry_ = 0;
  std::vector<std::size_t> passed_;  // the entries that have neighbours
  std::size_t next_neighbour_ = 0;   // counts through those, round after round
  std::size_t last_new_ = 0;         // of these numbers, the last that gave something not yet seen
  std::set<std::size_t> seen_;       // hashes of programs with their conditions
};

}  // namespace layoutfuzz::audit
