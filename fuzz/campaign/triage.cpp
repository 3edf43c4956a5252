#include "fuzz/campaign/triage.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>

#include "harness/worker/processor.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz {
namespace {

// The share of the jobs' time that full timeouts may take.
constexpr double hanging_share = 0.1;
// Of the timeout, once hangs have had their share.
constexpr double short_patience = 0.05;

class Busy {
 public:
  explicit Busy(std::atomic<int>& count) : count_(count) { ++count_; }
  Busy(const Busy&) = delete;
  ~Busy() { --count_; }

 private:
  std::atomic<int>& count_;
};

}  // namespace

Triage::Triage(Setup setup, FindingStore& store, std::vector<KnownBug> known, TriageOptions options, int jobs,
               const fs::path& out)
    : setup_(std::move(setup)),
      store_(store),
      known_(std::move(known), setup_),
      options_(std::move(options)),
      jobs_(jobs),
      folder_(out / "pending"),
      earlier_(pending()),
      start_(store.seconds()) {}

double Triage::patience() const {
  return setup_.timeout *
         (hanging_ > hanging_share * jobs_ * (store_.seconds() - start_) ? short_patience : 1);
}

bool Triage::examine(Session& session, const Program& program, Guard guard, const Origin& origin) {
  const double timeout = patience();
  const std::optional<Failure> failure = session.run(program, guard, timeout).failure;
  if (failure) admit(session, {program, guard, origin, *failure}, timeout);
  return !failure;
}

void Triage::examine(Session& session, Batch& batch) {
  const double timeout = patience();
  if (const std::optional<Failed> failed = session.run(batch, timeout)) admit(session, *failed, timeout);
}

void Triage::admit(Session& session, const Failed& first, double timeout) {
  const Busy busy(busy_);
  const bool hangs = first.failure.kind == FindingKind::hang;
  if (hangs) hanging_ += timeout;
  const Failing failing(first.program, first.failure);
  // A step that outlasted only the short timeout may just be slow: it has not failed yet.
  const int runs = hangs && timeout < setup_.timeout ? 0 : 1;
  const auto keep_it = [&] {
    return keep(finding_of(session.failure_context(print(first.program), first.origin),
                           {failing, first.guard, runs, runs}));
  };
  try {
    if (session.count_duplicate(failing, first.guard)) return;
  } catch (const Stopped&) {
    keep_it();
    throw;
  }
  const fs::path file = keep_it();
  if (runs > 0 || session.worker().run(failing.program, first.guard).failure)
    session.record(failing, first.guard, print(first.program), first.origin);
  fs::remove(file);
}

fs::path Triage::keep(const Finding& failure) const {
  const std::string text = to_text(failure);
  fs::path file =
      folder_ / fmt::format("{}-{}-{:08x}.json", failure.op, name_of(failure.failure.kind), hash_of(text));
  write_file(file, text, Sync::yes);
  return file;
}

std::vector<std::pair<fs::path, Finding>> Triage::pending() const {
  std::vector<std::pair<fs::path, Finding>> all;
  for (const fs::path& file : entries_of(folder_)) {
    if (file.extension() == ".json") all.emplace_back(file, load_finding(file));
  }
  return all;
}

void Triage::take_up_pending() {
  for (std::size_t i = next_earlier_++; i < earlier_.size(); i = next_earlier_++) {
    const Busy busy(busy_);
    const auto& [file, seen] = earlier_[i];
    const Failing failing = failing_of(seen);
    Setup setup = setup_;
    setup.isa = isa_or_best(setup, seen.cap());
    setup.threads = seen.environment.threads;
    Session own = session(setup);
    if ((seen.reproduced > 0 || own.worker().run(failing.program, seen.guard).failure) &&
        !own.count_duplicate(failing, seen.guard))
      own.record(failing, seen.guard, seen.original_program, seen.origin);
    fs::remove(file);
  }
}

bool Triage::reclassify(const Finding& earlier) {
  if (earlier.is_known() || is_unreduced(earlier) || find_operator(earlier.op) == nullptr) return false;
  if (is_passing_hang(earlier)) {
    store_.dismiss(earlier);
  } else {
    const KnownBug* bug = known_.explain(earlier);
    if (bug == nullptr) return false;
    Finding finding = earlier;
    attribute(finding, *bug);
    finding.signature = signature_of(finding, setup_.subject->offer.kernel_identifies_bug);
    store_.record(finding, nullptr);
  }
  store_.withdraw(earlier);
  return true;
}

Index Triage::close() {
  std::vector<Finding> failures;
  for (auto& [file, failure] : pending()) failures.push_back(std::move(failure));
  std::vector<FailureKey> covered = store_.baseline().symptoms();
  for (const Finding& finding : store_.summary().findings) {
    if (is_unreduced(finding) && std::ranges::count(failures, finding.program, &Finding::program) == 0) {
      store_.withdraw(finding);
    } else if (find_operator(finding.op) != nullptr) {
      covered.push_back(finding.key().at(FailureKey::Level::symptom));
    }
  }
  Index waiting = 0;
  for (Finding& finding : failures) {
    if (store_.new_findings() > 0 || finding.reproduced == 0 || known_.may_explain(failing_of(finding)) ||
        std::ranges::count(covered, finding.key().at(FailureKey::Level::symptom)) > 0) {
      ++waiting;
      continue;
    }
    finding.signature = signature_of(finding, false) + unreduced_mark;
    store_.record(finding, nullptr);
  }
  return waiting;
}

}  // namespace layoutfuzz
