#include "harness/worker/journal.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {

bool Journal::has_room_for(const Program& program) const {
  std::size_t entries = totals_[current_ ? 1 : 0].entries;
  for (const Step& step : program.steps) entries += 1 + (step.graph ? step.graph->steps.size() : 0);
  return entries <= entries_.size();
}

void Journal::add(const Program& program, const Outcome& outcome) {
  Totals totals = totals_[current_ ? 1 : 0];
  for_each_record(program, outcome, [&](const Operator& op, const StepRecord& record) {
    Entry& entry = entries_.at(totals.entries++);
    entry = {static_cast<std::uint16_t>(&op - operators().data()), !record.skipped.empty(), record.non_plain,
             record.unchecked, record.tight};
    for (const ArrayKind kind : record.kinds) ++entry.kinds[static_cast<std::size_t>(kind)];
    (entry.skipped ? record.skipped : record.kernel).copy(entry.text.data(), entry.text.size());
  });
  ++totals.programs;
  totals.steps += outcome.steps;
  totals.compared += outcome.compared;
  totals.left_out += outcome.left_out;
  totals_[current_ ? 0 : 1] = totals;
  current_ = !current_;
}

void Journal::add_runner_up(const Operator& op, const std::string& kernel) {
  std::size_t& entries = totals_[current_ ? 1 : 0].entries;
  if (entries >= entries_.size()) return;
  Entry& entry = entries_[entries];
  entry = {.op = static_cast<std::uint16_t>(&op - operators().data()), .is_runner_up = true};
  kernel.copy(entry.text.data(), entry.text.size());
  ++entries;
}

void Journal::pass_over() { ++totals_[current_ ? 1 : 0].passed_over; }

void Journal::note(std::uint64_t index, int step, std::uint32_t feature_hash) {
  std::uint8_t& bits = seen_[feature_hash / 8 % seen_.size()];
  const auto bit = static_cast<std::uint8_t>(1 << feature_hash % 8);
  if (noted_ >= novelties_.size() || (bits & bit) != 0) return;
  bits |= bit;
  novelties_[noted_++ % novelties_.size()] = {index, step, feature_hash};
}

void Journal::move_into(std::vector<Novelty>& novelties) {
  const auto noted = std::span(novelties_).first(std::min(noted_.exchange(0), novelties_.size()));
  novelties.insert(novelties.end(), noted.begin(), noted.end());
}

Index Journal::move_into(Tally& tally) {
  const Totals totals = std::exchange(totals_[current_ ? 1 : 0], {});
  tally.programs += totals.programs;
  tally.steps += totals.steps;
  tally.compared += totals.compared;
  tally.left_out += totals.left_out;
  // A subject's stray write may have reached anything here.
  for (const Entry& entry : std::span(entries_).first(std::min(totals.entries, entries_.size()))) {
    StepRecord record{.non_plain = entry.non_plain, .unchecked = entry.unchecked, .tight = entry.tight};
    (entry.skipped ? record.skipped : record.kernel)
        .assign(entry.text.data(), strnlen(entry.text.data(), entry.text.size()));
    for (std::size_t kind = 0; kind < entry.kinds.size(); ++kind)
      record.kinds.insert(record.kinds.end(), entry.kinds[kind], static_cast<ArrayKind>(kind));
    if (entry.op >= operators().size()) continue;
    if (entry.is_runner_up) {
      tally.runners_up.insert(operators()[entry.op].family + " " + record.kernel);
    } else {
      tally.add(operators()[entry.op], record);
    }
  }
  return totals.programs + totals.passed_over;
}

}  // namespace layoutfuzz
