#pragma once

#include <set>
#include <shared_mutex>

#include "audit/audit.hpp"
#include "audit/neighbours.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz::audit {

/// The state of `check_workload`. Its jobs share it, each with a seat of its own.
class Auditor {
 public:
  Auditor(const Choices& choices, const imports::Inventory& inventory, FindingStore& store);
  Summary check(double seconds, std::uint64_t seed);

 private:
  using Clock = std::chrono::steady_clock;

  // A thread's worker, which it keeps while the conditions stay the same.
  using Seat = std::optional<Session>;

  // A release of oneDNN, or a subject in an interpreter, that problems run on.
  struct Site {
    Site(const Setup& on, const KnownList& bugs)
        : setup(on), release(Processor::of(on).release()), known(on, bugs) {}

    Setup setup;
    std::string release;
    KnownBugs known;
  };

  // Each checks the next one, and gives false if none is left.
  bool check_entry(Seat& seat);
  bool check_neighbour(Seat& seat, std::uint64_t seed);

  void check_line(Seat& seat, const imports::Entry& entry, Audited& audited);
  void add_logged_releases();
  Site& site_of(const imports::Entry& entry);
  Setup setup_for(const imports::Entry& entry, std::vector<std::string>& notes);
  imports::ImportTarget target_on(const std::string& release, const std::string& isa) const;
  Session& session_in(Seat& seat, const Setup& setup, Site& site);
  bool lacks_isa(const imports::Entry& entry);
  std::string why_not_as_logged(const imports::Entry& entry, const Audited& passed);
  void run(Session& session, const Program& program, const Given& given, Audited& audited,
           bool may_be_skipped = false);
  bool explain(Session& session, const Failing& failing, Guard guard, const Given& given, Audited& audited);
  void note_finding(const Finding& finding, Audited& audited);
  bool is_listed(const Audited& neighbour) const;
  void record_neighbour(Audited audited);

  // These are in recorded.cpp. The first throws `Unrunnable` if the interpreter cannot serve that subject.
  Site& framework(const std::string& subject, const std::string& python);
  void check_call(Seat& seat, const imports::Entry& entry, Audited& audited);
  void check_region(const imports::Entry& entry, Audited& audited);
  std::optional<Finding> triage_call(Session& session, record::AtenCall call, Failed failed);
  std::string script_of(const Finding& finding, Setup setup);

  const std::vector<imports::Entry>& entries_;
  FindingStore& store_;
  const Choices& choices_;
  KnownList bugs_ = choices_.known_list();
  TriageOptions triage_ = choices_.triage();
  bool keeps_release_ = false;         // whatever a log says
  std::map<std::string, Site> sites_;  // by the logged release, or under the empty name for any other
  std::map<std::pair<std::string, std::string>, Site> frameworks_;       // by subject and interpreter
  std::map<std::pair<std::string, std::string>, std::string> unusable_;  // likewise, the reasons
  std::mutex frameworks_mutex_;
  std::atomic<bool> has_submemories_ = false;
  std::shared_mutex memory_;  // a problem that needs more than a job's share of it runs alone

  std::mutex mutex_;
  Workload workload_;
  std::map<std::string, std::vector<Trial>> tried_;  // the remedies so far, by the signature of their finding
  std::map<std::string, std::string> scripts_;       // likewise
  std::size_t next_entry_ = 0;
  std::vector<std::size_t> passed_;  // the entries that have neighbours
  std::size_t next_neighbour_ = 0;   // counts through those, round after round
  std::size_t last_new_ = 0;         // of these numbers, the last that gave something not yet seen
  std::set<std::size_t> seen_;       // hashes of programs with their conditions
};

/// Completes a workload whose problems are those entries, in their order, with what only all of them together
/// tell. It leaves out those that need no check.
void settle_recording(const std::vector<imports::Entry>& entries, const Limits& limits, Workload& workload);

}  // namespace layoutfuzz::audit
