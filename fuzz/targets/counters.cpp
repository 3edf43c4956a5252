#include "fuzz/targets/counters.hpp"

#include <algorithm>
#include <cstdint>

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/random.hpp>

// The ends of the compiler's own counters, which the linker defines if there are any.
extern "C" [[gnu::weak]] std::uint8_t first_counter[] asm("__start___sancov_cntrs");
extern "C" [[gnu::weak]] std::uint8_t last_counter[] asm("__stop___sancov_cntrs");

namespace layoutfuzz::target {
namespace {

// libFuzzer finds these by their section, and clears them before each input.
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] std::array<std::uint8_t, 1 << 16> counters;

void mark(std::uint32_t hash) { counters[hash % counters.size()] = 1; }

}  // namespace

void count_kernel_shapes() { probe().feedback = mark; }

void count_steps(const Program& program, const Outcome& outcome) {
  for (const StepRecord& record : outcome.records)
    mark(hash_of(record.kernel) ^ hash_of(program.steps[record.step].op->name));
}

void count_input() { mark(0); }

void wipe_coverage() {
  std::fill(first_counter, last_counter, 0);
  counters.fill(0);
}

}  // namespace layoutfuzz::target
