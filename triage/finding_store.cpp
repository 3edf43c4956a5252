#include "triage/finding_store.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "harness/support/text.hpp"
#include "triage/failure_context.hpp"
#include "triage/store/runs.hpp"

namespace layoutfuzz {
namespace {

// A failure that has a precedent is reduced again at each power of four, and at least this often.
constexpr Index second_look_period = 256;

bool is_due_for_second_look(Index hits) {
  const auto number = static_cast<std::uint64_t>(hits);
  return hits % second_look_period == 0 ||
         (hits > 1 && std::has_single_bit(number) && std::countr_zero(number) % 2 == 0);
}

// What a feature is about: the type of one operand, the rest of that operand, or else just itself.
std::string topic_of(const std::string& feature) {
  const std::size_t colon = feature.find(':');
  if (colon == std::string::npos || feature.starts_with("key:")) return feature;
  const bool is_type =
      std::count(reference::dtype_names.begin(), reference::dtype_names.end(), feature.substr(colon + 1)) > 0;
  return feature.substr(0, colon) + (is_type ? " type" : " memory");
}

// The features of a failure that made it fail, as the reduced one shows them. Where reducing put one in the
// place of another, as s8 for u8, the failure's own stand in. Without them, it would explain too much.
Features needs_of(Features failure, const Features& reduced) {
  Features renamed;
  for (const std::string& feature : reduced) {
    if (!failure.contains(feature)) renamed.insert(topic_of(feature));
  }
  std::erase_if(failure, [&](const std::string& feature) {
    return !reduced.contains(feature) && !renamed.contains(topic_of(feature));
  });
  return failure;
}

}  // namespace

FindingStore::FindingStore(fs::path out, std::function<void(const Finding&)> announce, Baseline baseline)
    : out_(std::move(out)), announce_(std::move(announce)), baseline_(std::move(baseline)) {}

void FindingStore::count(const Program& program, const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  tally_.add(program, outcome);
}

void FindingStore::count(const Tally& tally) {
  const std::lock_guard lock(mutex_);
  tally_.add(tally);
}

void FindingStore::count(Index programs) {
  const std::lock_guard lock(mutex_);
  tally_.programs += programs;
}

FindingStore::Precedent* FindingStore::precedent_of(const FailureKey& key, bool by_kernel) {
  const auto found = std::ranges::find_if(precedents_, [&](Precedent one) {
    if (!by_kernel) one.needs.kernel = key.kernel;
    return one.needs.is_within(key);
  });
  return found != precedents_.end() ? &*found : nullptr;
}

std::optional<Finding> FindingStore::count_duplicate(const Failing& failing, bool by_kernel) {
  const FailureKey key = key_of(failing);
  const std::lock_guard lock(mutex_);
  Precedent* precedent = precedent_of(key, by_kernel);
  if (precedent == nullptr || is_due_for_second_look(++precedent->hits)) return std::nullopt;
  ++precedent->entry->finding.count;
  return precedent->entry->finding;
}

bool FindingStore::has(const std::string& signature) const {
  const std::lock_guard lock(mutex_);
  return entries_.contains(signature);
}

std::optional<Finding> FindingStore::count_again(const std::string& signature) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(signature);
  if (found == entries_.end()) return std::nullopt;
  ++found->second.finding.count;
  return found->second.finding;
}

void FindingStore::record(Finding finding, const Failing* origin) {
  finding.seconds = seconds();

  const std::lock_guard lock(mutex_);
  const auto [place, is_first] = entries_.try_emplace(finding.signature, Entry{finding});
  Entry& entry = place->second;
  if (is_first) {
    entry.finding.replay = replay_command(finding_folder(out_, finding) / "finding.json", program_name(),
                                          finding.environment.target);
    save(entry);
    if (announce_) announce_(entry.finding);
  } else {
    entry.finding.count += finding.count;
  }
  if (origin == nullptr || finding.reproduced == 0) return;
  FailureKey needs = key_of(*origin);
  const bool is_named = needs.names_its_cause() && finding.signature.ends_with(needs.kernel);
  needs.features = is_named ? Features() : needs_of(needs.features, finding.features);
  if (std::ranges::count(precedents_, needs, &Precedent::needs) == 0)
    precedents_.push_back({std::move(needs), &entry});
}

void FindingStore::dismiss(const Finding& hang) {
  const Origin& origin = hang.origin;
  const std::string where = origin.seed ? fmt::format(" in program {} of seed {}", origin.index, *origin.seed)
                            : origin.file.empty() ? ""
                                                  : " in " + origin.file;
  print_note(fmt::format(
      "{}{} outlasted --timeout once, and in none of {} fresh processes, so it is no finding ({} so far)",
      hang.op, where, hang.attempts, ++dismissed_));
}

void FindingStore::withdraw(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  std::erase_if(precedents_,
                [&](const Precedent& one) { return one.entry->finding.signature == finding.signature; });
  entries_.erase(finding.signature);
  const fs::path folder = finding_folder(out_, finding), hidden = folder.parent_path() / ".0.tmp";
  if (out_.empty() || !fs::exists(folder)) return;
  fs::rename(folder, hidden);  // so that a kill leaves no half of it in sight
  fs::remove_all(hidden);
}

void FindingStore::resume(const Summary& earlier) {
  const std::lock_guard lock(mutex_);
  tally_.add(earlier.tally);
  earlier_seconds_ += earlier.seconds;
  for (const Finding& finding : earlier.findings)
    entries_.try_emplace(finding.signature, Entry{finding, finding.count});
}

std::size_t FindingStore::new_findings() const {
  const std::lock_guard lock(mutex_);
  return std::count_if(entries_.begin(), entries_.end(), [&](const auto& entry) {
    return !entry.second.finding.is_known() && !baseline_.has(entry.second.finding);
  });
}

double FindingStore::seconds() const {
  return earlier_seconds_ + std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

Standing FindingStore::standing() const {
  const auto news = static_cast<Index>(new_findings());
  const std::lock_guard lock(mutex_);
  return {seconds(), tally_.programs, std::ssize(tally_.kernels), std::ssize(entries_), news};
}

void FindingStore::save(Entry& entry) {
  if (!out_.empty() && entry.saved_count != entry.finding.count) save_finding(out_, entry.finding);
  entry.saved_count = entry.finding.count;
}

Summary FindingStore::summary() {
  const std::lock_guard lock(mutex_);
  Summary summary{.seconds = seconds(), .tally = tally_};
  for (auto& [signature, entry] : entries_) {
    save(entry);
    summary.findings.push_back(entry.finding);
  }
  sort_findings(summary.findings);
  return summary;
}

}  // namespace layoutfuzz
