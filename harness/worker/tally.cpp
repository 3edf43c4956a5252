#include "harness/worker/tally.hpp"

#include <algorithm>

#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz {
namespace {

void add_counts(Counts& counts, const Counts& more) {
  for (const auto& [name, number] : more) counts[name] += number;
}

}  // namespace

void Tally::add(const Program& program, const Outcome& outcome) {
  ++programs;
  steps += outcome.steps;
  compared += outcome.compared;
  left_out += outcome.left_out;
  for_each_record(program, outcome, [&](const Operator& op, const StepRecord& record) { add(op, record); });
}

void Tally::add(const Operator& op, const StepRecord& record) {
  if (!record.skipped.empty()) {
    ++skipped;
    ++skip_reasons[record.skipped];
    if (op.computes() || op.is_call()) ++operators[op.name].skipped;
    return;
  }
  OperatorTally& tally = operators[op.name];
  ++tally.steps;
  unchecked += record.unchecked ? 1 : 0;
  tight += record.tight && !record.unchecked ? 1 : 0;
  for (const ArrayKind kind : record.kinds)
    ++tally.kinds[std::string(array_kind_names[static_cast<std::size_t>(kind)])];
  if (record.kernel.empty()) return;
  ++(record.kernel == plain_kernel ? tally.fallback : tally.kernel);
  tally.non_plain += record.non_plain ? 1 : 0;
  ++kernels[op.family + " " + record.kernel];
}

void Tally::add(const Tally& other) {
  programs += other.programs;
  steps += other.steps;
  skipped += other.skipped;
  unchecked += other.unchecked;
  compared += other.compared;
  left_out += other.left_out;
  tight += other.tight;
  for (const auto& [name, more] : other.operators) {
    OperatorTally& tally = operators[name];
    tally.steps += more.steps;
    tally.fallback += more.fallback;
    tally.kernel += more.kernel;
    tally.non_plain += more.non_plain;
    tally.skipped += more.skipped;
    add_counts(tally.kinds, more.kinds);
  }
  add_counts(kernels, other.kernels);
  add_counts(skip_reasons, other.skip_reasons);
  runners_up.insert(other.runners_up.begin(), other.runners_up.end());
}

std::vector<std::string> Tally::unreached() const {
  std::vector<std::string> names(runners_up.begin(), runners_up.end());
  std::erase_if(names, [&](const std::string& name) { return kernels.contains(name); });
  return names;
}

bool Tally::checked_an_operator() const {
  return compared > 0 && std::any_of(operators.begin(), operators.end(),
                                     [](const auto& entry) { return entry.second.steps > 0; });
}

}  // namespace layoutfuzz
