#include "fuzz/campaign/backlog.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <layoutfuzz/harness/random.hpp>

#include "reports/json.hpp"
#include "reports/marks.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_waiting = 2;

// One kernel often has several bugs, so a group stays novel until so many reductions in a row gave nothing
// new.
constexpr int most_barren = 3;

}  // namespace

const std::string& family_of(const Finding& finding) {
  const Operator* op = find_operator(finding.op);
  return op != nullptr ? op->family : finding.op;
}

Backlog::Backlog(fs::path folder, const std::vector<Finding>& found) : folder_(std::move(folder)) {
  for (const Finding& finding : found) {
    if (!is_unreduced(finding)) group_of(finding).barren = most_barren;
  }
  for (Suspect& suspect : unfinished()) group_of(suspect.finding).waiting.push_back(std::move(suspect));
}

Backlog::Group& Backlog::group_of(const Finding& finding) {
  // Scales and zero points have code of their own in each kernel, and would drown among its other failures.
  const bool is_quantized = std::ranges::any_of(finding.features, [](const std::string& feature) {
    return feature.find("_scales=") != std::string::npos ||
           feature.find("_zero_points=") != std::string::npos;
  });
  return groups_[{finding.failure.kind, family_of(finding), portable_kernel(finding.failure.kernel),
                  is_quantized}];
}

bool Backlog::has_room_for(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  return group_of(finding).waiting.size() < most_waiting;
}

void Backlog::add(Suspect suspect) {
  const std::string text = to_text(suspect.finding);
  suspect.file = folder_ / fmt::format("{}-{}-{:08x}.json", suspect.finding.op,
                                       name_of(suspect.finding.failure.kind), hash_of(text));
  write_file(suspect.file, text, Sync::yes);
  const std::lock_guard lock(mutex_);
  group_of(suspect.finding).waiting.push_back(std::move(suspect));
}

std::optional<Suspect> Backlog::take(bool only_novel) {
  const std::lock_guard lock(mutex_);
  const auto rank = [](const Group& group) { return std::pair(group.barren >= most_barren, group.seconds); };
  Group* first = nullptr;
  for (auto& [key, group] : groups_) {
    if (!group.waiting.empty() && (first == nullptr || rank(group) < rank(*first))) first = &group;
  }
  if (first == nullptr || (only_novel && first->barren >= most_barren)) return std::nullopt;
  Suspect suspect = std::move(first->waiting.front());
  first->waiting.pop_front();
  return suspect;
}

void Backlog::finish(const Suspect& suspect, double seconds, bool was_new) {
  fs::remove(suspect.file);
  const std::lock_guard lock(mutex_);
  Group& group = group_of(suspect.finding);
  group.seconds += seconds;
  group.barren = was_new ? 0 : group.barren + 1;
}

std::vector<Suspect> Backlog::unfinished() const {
  std::vector<Suspect> all;
  for (const fs::path& file : entries_of(folder_)) {
    if (file.extension() == ".json") all.push_back({load_finding(file), false, file});
  }
  return all;
}

}  // namespace layoutfuzz
