#include "core/problem/gemm.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "core/onednn/architecture.hpp"
#include "core/onednn/routine.hpp"
#include "core/onednn/status.hpp"
#include "core/onednn/threadpool.hpp"

namespace layoutfuzz::core::onednn {
namespace {

template <class T>
T scalar_at(std::span<void* const> data, std::optional<std::size_t> input, T otherwise) {
  if (input) std::memcpy(&otherwise, data[*input], sizeof otherwise);
  return otherwise;
}

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
template <auto Function>
constexpr auto on_threadpool = [](auto... arguments) { return Function(arguments..., threadpool); };
constexpr auto gemm_of_f32 = on_threadpool<dnnl_threadpool_interop_sgemm>;
constexpr auto gemm_of_u8 = on_threadpool<dnnl_threadpool_interop_gemm_u8s8s32>;
constexpr auto gemm_of_s8 = on_threadpool<dnnl_threadpool_interop_gemm_s8s8s32>;
#else
constexpr auto gemm_of_f32 = dnnl_sgemm;
constexpr auto gemm_of_u8 = dnnl_gemm_u8s8s32;
constexpr auto gemm_of_s8 = dnnl_gemm_s8s8s32;
#endif

dnnl_status_t call_gemm(const GemmCall& g, std::span<void* const> data) {
  const float alpha = scalar_at(data, g.alpha, 1.F);
  if (g.function == "sgemm")
    return gemm_of_f32(g.transa, g.transb, g.m, g.n, g.k, alpha, static_cast<const float*>(data[0]), g.lda,
                       static_cast<const float*>(data[1]), g.ldb, g.beta, static_cast<float*>(data.back()),
                       g.ldc);
  const auto of_int8 = [&]<class A>(auto function, A no_offset) {
    const std::int32_t zero = 0;
    return function(g.transa, g.transb, g.offsetc, g.m, g.n, g.k, alpha, static_cast<const A*>(data[0]),
                    g.lda, scalar_at(data, g.ao, no_offset), static_cast<const std::int8_t*>(data[1]), g.ldb,
                    scalar_at(data, g.bo, std::int8_t{0}), g.beta, static_cast<std::int32_t*>(data.back()),
                    g.ldc, g.co ? static_cast<const std::int32_t*>(data[*g.co]) : &zero);
  };
  return g.function == "gemm_u8s8s32" ? of_int8(gemm_of_u8, std::uint8_t{0})
                                      : of_int8(gemm_of_s8, std::int8_t{0});
}

// Each instruction set from AVX-512 with bf16 on has it too.
bool has_vnni() {
  const std::string isa = effective_isa();
  return std::ranges::any_of(std::array{"vnni", "bf16", "fp16", "amx", "avx10"},
                             [&](const char* part) { return isa.find(part) != std::string::npos; });
}

// The reference loop of int8 copies each matrix into doubles, with its leading dimension.
std::size_t temporary_bytes(const GemmCall& g) {
  const std::string isa = effective_isa();
  const bool has_kernel = architecture() == "x64" && (g.function == "gemm_u8s8s32" || (!g.ao && !g.bo) ||
                                                      isa.starts_with("avx512") || isa.starts_with("avx10"));
  if (g.function == "sgemm" || has_kernel) return 0;
  return sizeof(double) *
         (g.lda * (g.transa == 'N' ? g.m : g.k) + g.ldb * (g.transb == 'N' ? g.k : g.n) + g.ldc * g.m);
}

}  // namespace

// oneDNN does not tell which kernel a function takes.
Routine gemm_routine(const Problem& problem) {
  const GemmCall call = gemm_call(problem);
  if (!call.refusal.empty()) return {std::string(call.refusal)};
  const char* isa = effective_isa().starts_with("avx2") ? ":avx2_vnni" : ":avx512_core_vnni";
  return {"", std::string(call.function) + (call.function != "sgemm" && has_vnni() ? isa : ""),
          [call](std::span<void* const> data) {
            errno = 0;
            check(observed([&] { return call_gemm(call, data); }), "to run ", call.function);
          },
          temporary_bytes(call)};
}

}  // namespace layoutfuzz::core::onednn
