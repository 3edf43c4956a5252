#include "fuzz/targets/counters.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include <layoutfuzz/harness/random.hpp>

// The ends of the compiler's own counters, which the linker defines if there are any.
extern "C" [[gnu::weak]] std::uint8_t first_counter[] asm("__start___sancov_cntrs");
extern "C" [[gnu::weak]] std::uint8_t last_counter[] asm("__stop___sancov_cntrs");

namespace layoutfuzz::target {
namespace {

// libFuzzer finds these by their section, and clears them before each input.
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] std::array<std::uint8_t, 1 << 16> counters;

enum class Aspect { input, kernel, types, kind, pair_of_kinds, tail, request };

template <class... Parts>
void mark(Aspect aspect, Parts... parts) {
  auto hash = static_cast<std::uint64_t>(aspect);
  ((hash = Random(hash, static_cast<std::uint64_t>(parts)).next()), ...);
  counters[hash % counters.size()] = 1;
}

// Which of the usual blocks the channels fill exactly, and roughly how many blocks of 16 they take.
std::uint64_t tail_of(const Shape& shape) {
  const auto channels = static_cast<std::uint64_t>(shape.size() > 1 ? shape[1] : count(shape));
  return std::min(std::countr_zero(channels), 5) + 8 * std::bit_width(channels / 16);
}

void count_step(const Call& call, const StepRecord& record) {
  const std::uint32_t family = hash_of(call.step.op->family), kernel = hash_of(record.kernel) ^ family;
  mark(Aspect::kernel, hash_of(call.step.op->name), kernel);
  mark(Aspect::types, kernel, call.inputs[0]->dtype, call.output->dtype);
  mark(Aspect::request, kernel, call.step.request, call.step.posts.empty());
  mark(Aspect::tail, kernel, 0, tail_of(call.inputs[0]->shape()));
  mark(Aspect::tail, kernel, 1, tail_of(call.output->shape()));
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

void count_steps(const Program& program, const Outcome& outcome) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  int next = 0;
  for (const StepRecord& record : outcome.records) {
    while (next < record.step) checker.add(program.steps[next++]);
    const Call call = checker.add(program.steps[next++]);
    if (record.skipped.empty()) count_step(call, record);
  }
}

void count_input() { mark(Aspect::input, 0); }

void wipe_coverage() { std::fill(first_counter, last_counter, 0); }

}  // namespace layoutfuzz::target
