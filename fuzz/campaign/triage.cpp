#include "fuzz/campaign/triage.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "fuzz/exec/processor.hpp"

namespace layoutfuzz {
namespace {

// Shares of the jobs' time: for reducing, for reducing what is of a novel sort, and for full timeouts.
constexpr double reducing_share = 0.2;
constexpr double novel_share = 0.6;
constexpr double hanging_share = 0.1;

// Of the timeout, once hangs have had their share.
constexpr double short_patience = 0.05;

}  // namespace

Triage::Triage(Setup setup, Ledger& ledger, std::vector<KnownBug> known, TriageOptions options, int jobs,
               const fs::path& out, const std::vector<Finding>& found)
    : setup_(std::move(setup)),
      ledger_(ledger),
      bugs_(std::move(known)),
      known_(bugs_, setup_),
      options_(std::move(options)),
      jobs_(jobs),
      backlog_(out / "pending", found),
      start_(ledger.seconds()) {}

double Triage::job_seconds() const { return jobs_ * (ledger_.seconds() - start_); }

double Triage::patience() const {
  return setup_.timeout * (hanging_ > hanging_share * job_seconds() ? short_patience : 1);
}

bool Triage::examine(Session& session, const Program& program, Guard guard, const Origin& origin) {
  const double timeout = patience();
  const std::optional<Failure> failure = session.run(program, guard, timeout).failure;
  if (failure) admit(session, {program, guard, origin, *failure}, timeout);
  return !failure;
}

void Triage::examine(Session& session, Series& series) {
  const double timeout = patience();
  if (const std::optional<Failed> failed = session.run(series, timeout)) admit(session, *failed, timeout);
}

void Triage::admit(Session& session, const Failed& first, double timeout) {
  const bool bare = setup_.subject->offer.bare, hangs = first.failure.kind == FindingKind::hang;
  if (hangs) hanging_ += timeout;
  const Failing failing(first.program, first.failure);
  if (ledger_.absorb(failing, bare)) return;

  const auto suspect_of = [&](const Failing& failed, int reproduced) {
    return Suspect{finding_of(session.sighting(print(first.program), first.origin),
                              {failed, first.guard, reproduced, reproduced}),
                   ledger_.explains(failed, bare)};
  };
  // A step that outlasted only the short timeout may just be slow: it has not failed yet.
  Suspect suspect = suspect_of(failing, hangs && timeout < setup_.timeout ? 0 : 1);
  if (!backlog_.has_room_for(suspect.finding)) return;
  // Only this worker knows the programs before it, which the failure may need.
  if (!hangs) {
    const double before = ledger_.seconds();
    try {
      if (const std::optional<Failing> alone = session.isolate(failing, first.guard))
        suspect = suspect_of(*alone, 1);
    } catch (const Stopped&) {
      backlog_.add(std::move(suspect));
      throw;
    }
    reducing_ += ledger_.seconds() - before;
  }
  backlog_.add(std::move(suspect));
}

void Triage::catch_up(bool hurry, Session* warm) {
  while (hurry || reducing_ <= novel_share * job_seconds()) {
    const std::optional<Suspect> suspect = backlog_.take(reducing_ > reducing_share * job_seconds());
    if (!suspect) return;
    const double before = ledger_.seconds();
    const Index findings = ledger_.standing().findings;
    reduce(*suspect, warm);
    const double seconds = ledger_.seconds() - before;
    reducing_ += seconds;
    backlog_.finish(*suspect, seconds, ledger_.standing().findings > findings);
  }
}

void Triage::reduce(const Suspect& suspect, Session* warm) {
  const Finding& seen = suspect.finding;
  const Failing failing = failing_of(seen);
  if (!suspect.second_look && ledger_.absorb(failing, setup_.subject->offer.bare)) return;
  Setup setup = setup_;
  setup.isa = isa_or_best(setup, seen.cap());
  setup.threads = seen.environment.threads;
  std::optional<Session> cold;
  if (warm == nullptr || warm->worker().setup().isa != setup.isa ||
      warm->worker().setup().threads != setup.threads)
    cold.emplace(setup, ledger_, known_, options_);
  Session& own = cold ? *cold : *warm;
  if (seen.reproduced == 0 && !own.worker().run(failing.program, seen.guard).failure) return;
  own.file(failing, seen.guard, seen.original_program, seen.origin);
}

bool Triage::reclassify(const Finding& earlier) {
  if (earlier.is_known() || is_unreduced(earlier) || find_operator(earlier.op) == nullptr) return false;
  if (is_passing_hang(earlier)) {
    ledger_.dismiss(earlier);
  } else {
    Finding finding = earlier;
    known_.classify(finding);
    if (!finding.is_known()) return false;
    ledger_.file(finding, failing_of(finding));
  }
  ledger_.withdraw(earlier);
  return true;
}

// Reducing changes the features, so only the terms that it leaves alone can rule a bug out.
bool Triage::may_be_known(const Finding& finding) const {
  const auto fits = [&](const std::vector<std::string>& terms) {
    return matches(terms_about(terms, {"kind=", "family=", "op="}), finding);
  };
  return std::any_of(bugs_.begin(), bugs_.end(), [&](const KnownBug& bug) {
    if (!bug.subject.empty() && bug.subject != finding.subject) return false;
    if (!bug.matches.empty()) return std::any_of(bug.matches.begin(), bug.matches.end(), fits);
    return std::any_of(bug.program.steps.begin(), bug.program.steps.end(), [&](const Step& step) {
      return step.op->computes() && step.op->family == family_of(finding);
    });
  });
}

Index Triage::close() {
  std::vector<Suspect> suspects = backlog_.unfinished();
  std::set<std::pair<FindingKind, std::string>> covered;
  for (const Finding& finding : ledger_.summary().findings) {
    const auto is_its_failure = [&](const Suspect& suspect) {
      return suspect.finding.program == finding.program;
    };
    if (is_unreduced(finding) && std::none_of(suspects.begin(), suspects.end(), is_its_failure)) {
      ledger_.withdraw(finding);
    } else {
      covered.emplace(finding.failure.kind, family_of(finding));
    }
  }
  Index waiting = 0;
  for (Suspect& suspect : suspects) {
    Finding& finding = suspect.finding;
    const Failing failing = failing_of(finding);
    if (ledger_.new_findings() > 0 || finding.reproduced == 0 || may_be_known(finding) ||
        ledger_.baseline().has_like(finding) ||
        covered.contains({finding.failure.kind, family_of(finding)})) {
      ++waiting;
      continue;
    }
    finding.features = features_of(failing);
    finding.signature = signature_of(finding, false) + unreduced_mark;
    ledger_.file(finding, failing);
  }
  return waiting;
}

}  // namespace layoutfuzz
