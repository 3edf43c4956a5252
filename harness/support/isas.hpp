#pragma once

#include <array>
#include <string_view>

namespace layoutfuzz {

/// An instruction set that oneDNN has kernels for.
struct InstructionSet {
  std::string_view name;
  int lanes;                   ///< how many f32 a vector holds
  const char* logged;          ///< an extended shell pattern for the words that a log's header has for it
  unsigned mask = 0;           ///< oneDNN 3's, for the caps that `--isa` takes with any subject on x64
  std::string_view flag = {};  ///< by which Linux shows such a cap
};

/// Each comes after those that it includes, so the last whose pattern fits a log is the log's.
inline constexpr std::array<InstructionSet, 18> instruction_sets{{
    {"sse41", 8, "SSE4.", 0x1, "sse4_1"},
    {"avx", 8, "AVX", 0x3, "avx"},
    {"avx2", 8, "AVX2", 0x7, "avx2"},
    {"avx2_vnni", 8, "AVX2*Boost", 0xf, "avx_vnni"},
    {"avx2_vnni_2", 8, "AVX2*bfloat16"},
    {"avx512_common", 16, "AVX-512"},
    {"avx512_core", 16, "AVX512BW", 0x27, "avx512bw"},
    {"avx512_core_vnni", 16, "AVX-512*Boost", 0x67, "avx512_vnni"},
    {"avx512_core_bf16", 16, "AVX-512*bfloat16", 0xe7, "avx512_bf16"},
    {"avx512_core_fp16", 16, "@(AVX-512 with float16|AVX*10.1)", 0x1ef, "avx512_fp16"},
    {"avx512_core_amx", 16, "AMX", 0xfef, "amx_tile"},
    {"avx512_core_amx_fp16", 16, "AMX with bfloat16, float16"},
    {"avx10_2_512", 16, "AVX10.2"},
    {"avx10_2_512_amx_2", 16, "AVX10.2*AMX"},
    {"asimd", 4, "AArch64*SIMD"},
    {"sve_128", 4, "AArch64*128"},
    {"sve_256", 8, "AArch64*256"},
    {"sve_512", 16, "AArch64*512"},
}};

/// oneDNN has further names for the sets of AVX-512 and after it.
constexpr int lanes_of(std::string_view isa) {
  for (const InstructionSet& set : instruction_sets) {
    if (set.name == isa) return set.lanes;
  }
  return isa.starts_with("avx") ? 16 : 8;
}

}  // namespace layoutfuzz
