#include <algorithm>
#include <chrono>

#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz {

Probe& probe() {
  static Progress unshared;
  static Probe only{&unshared};
  return only;
}

void note_kernel(std::string_view name, bool helper, bool non_plain) {
  auto& shared = probe().progress->kernel;
  shared[name.copy(shared.data(), shared.size() - 1)] = '\0';
  if (helper) return;
  probe().kernel = name;
  probe().non_plain = non_plain;
}

Deadline::Deadline(double seconds) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  probe().progress->deadline = now.count() + static_cast<std::int64_t>(std::min(seconds, 1e9) * 1e9);
}

}  // namespace layoutfuzz
