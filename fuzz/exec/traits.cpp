#include "fuzz/exec/traits.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {
namespace {

enum class Aspect { op, types, kind, pair_of_kinds, tail, request, feature };

// Which of the usual blocks the channels fill exactly, and roughly how many blocks of 16 they take.
std::uint64_t tail_of(const Shape& shape) {
  const auto channels = static_cast<std::uint64_t>(shape.size() > 1 ? shape[1] : count(shape));
  return std::min(std::countr_zero(channels), 5) + 8 * std::bit_width(channels / 16);
}

template <class Mark>
void mark_step(const Call& call, const StepRecord& record, const Features& features, Mark mark) {
  const std::uint32_t family = hash_of(call.step.op->family), kernel = hash_of(record.kernel) ^ family;
  mark(Aspect::op, hash_of(call.step.op->name), kernel);
  mark(Aspect::types, kernel, call.inputs[0]->dtype, call.output->dtype);
  mark(Aspect::request, kernel, call.step.request, call.step.posts.empty());
  mark(Aspect::tail, kernel, 0, tail_of(call.inputs[0]->shape()));
  mark(Aspect::tail, kernel, 1, tail_of(call.output->shape()));
  for (const std::string& feature : features) mark(Aspect::feature, kernel, hash_of(feature));
  for (std::size_t i = 0; i < record.kinds.size(); ++i) {
    const bool is_output = !call.makes_output() && i + 1 == record.kinds.size();
    if (!is_output) {
      mark(Aspect::kind, family, std::min<std::size_t>(i, 2), record.kinds[i]);
      continue;
    }
    mark(Aspect::kind, family, -1, record.kinds[i], call.step.request);
    mark(Aspect::pair_of_kinds, record.kinds[0], record.kinds[i], call.step.request);
  }
}

}  // namespace

void for_each_trait(const Program& program, const Outcome& outcome,
                    const std::function<void(int step, std::uint32_t mark)>& visit) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  int next = 0;
  for (const StepRecord& record : outcome.records) {
    while (next < record.step) checker.add(program.steps[next++]);
    const Call call = checker.add(program.steps[next++]);
    if (!record.skipped.empty()) continue;
    mark_step(call, record, features_of(program, record.step), [&](Aspect aspect, auto... parts) {
      auto hash = static_cast<std::uint64_t>(aspect);
      ((hash = Random(hash, static_cast<std::uint64_t>(parts)).next()), ...);
      visit(record.step, static_cast<std::uint32_t>(hash));
    });
  }
}

}  // namespace layoutfuzz
