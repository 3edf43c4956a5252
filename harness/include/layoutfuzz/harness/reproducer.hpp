#pragma once

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

/// The value of ONEDNN_MAX_CPU_ISA that repeats a run in which `isa` was the best set and `kernel` ran. That
/// is `isa`, or "all" if the cap of that name would rule the kernel out: AVX-512 before fp16 lacks AVX2's own
/// VNNI.
inline std::string cap_for(const std::string& isa, std::string_view kernel) {
  const bool lacks_it = isa == "avx512_core" || isa == "avx512_core_vnni" || isa == "avx512_core_bf16";
  return lacks_it && kernel.find("avx2_vnni") != std::string_view::npos ? "all" : isa;
}

/// The run that a `Reproducer` is to repeat.
struct Occasion {
  std::string subject;
  std::string comments;  ///< the user's own, from the program's file
  Program program;
  std::optional<Failure> failure;  ///< of its last step
  Guard guard = Guard::end;
  Platform platform;
  int threads = 1;
  double timeout = 10;

  std::string cap() const { return cap_for(platform.isa, failure ? failure->kernel : ""); }
};

}  // namespace layoutfuzz
