#include "fuzz/campaign/rotation.hpp"

#include "harness/worker/processor.hpp"

namespace layoutfuzz {

Setup rotated(Setup setup, bool keep_threads, std::uint64_t turn) {
  // Most users have the best, or some kind of AVX2 or AVX-512. The lengths share no factor, so every pair
  // comes up.
  constexpr std::array<std::string_view, 11> isas{"", "avx2",      "avx512_core",      "sse41",
                                                  "", "avx2",      "avx512_core_vnni", "avx",
                                                  "", "avx2_vnni", "avx512_core"};
  constexpr std::array threads{1, 2, 1, 1, 3, 1, 2, 4, 1, 2};
  const std::string_view isa = isas[turn % isas.size()];
  if (setup.isa.empty()) setup.isa = isa_or_best(setup, std::string(isa));
  if (!keep_threads) setup.threads = threads[turn % threads.size()];
  // Some kernels split a sum between threads only when they have many.
  if (!keep_threads && setup.subject->offer.single_kernels && turn % 13 == 12) setup.threads = 9;
  return setup;
}

}  // namespace layoutfuzz
