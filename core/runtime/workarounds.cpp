// Bugs of post-ops, and of the primitives that have no file of their own.
#include "core/runtime/workarounds.hpp"

#include <algorithm>

#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core {

std::vector<Workaround> other_workarounds() {
  using onednn::kind_named;
  static const onednn::Kind &binary = kind_named("binary"), &concat = kind_named("concat"),
                            &eltwise = kind_named("eltwise"), &eltwise_grad = kind_named("eltwise_grad"),
                            &group_norm = kind_named("group_norm"), &matmul = kind_named("matmul"),
                            &pool_grad = kind_named("pool_grad"), &softmax_grad = kind_named("softmax_grad"),
                            &pool = kind_named("pool"), &prelu = kind_named("prelu"),
                            &reduction = kind_named("reduction"), &reorder = kind_named("reorder"),
                            &resample = kind_named("resample"), &shuffle = kind_named("shuffle"),
                            &softmax = kind_named("softmax"), &sum = kind_named("sum");
  using S = const Suspect&;
  using Role = onednn::Attribute::Role;
  return {
      // Post-ops
      {"two-sum-post-ops", always, "3.0", [](S s) { return s.posts("sum") > 1; }},
      {"zero-sum-post-op", always, never,
       [](S s) {
         return (s.is(reduction) || s.is(resample)) && s.posts("sum") > 0 &&
                (s.posts("sum") > 1 || s.has_zero_sum());
       }},
      {"sum-post-ops-of-two-types", always, never, [](S s) { return s.has_sums_of_two_types(); }},
      {"two-prelu-post-ops", "3.0", never, [](S s) { return s.posts("binary_prelu") > 1; }},
      {"eltwise-post-ops-share-parameters", always, "3.0", [](S s) { return s.repeats_a_function(); }},
      {"comparing-post-op-tail", always, never, [](S s) { return s.has_comparing_post() && !s.runs("ref"); }},
      {"select-post-op-negative-condition", "3.0", never,
       [](S s) { return s.posts("binary_select") > 0 && !s.runs("ref"); }},
      {"conv-avx-vnni-post-op-tail", "3.0", never,
       [](S s) {
         // The kernel has no code of its own for post-ops, and borrows the best that the processor runs.
         if (!s.runs("brg") || !s.kernel_ends_with("avx2_vnni") || s.is_under("avx2_vnni")) return false;
         const Index across = s.is(matmul) ? s.output().dims.back() : s.channels_out();
         return s.has_array_post() && (s.has_groups() ? s.input(1).dims[1] : across) % 8 != 0;
       }},
      // Binary, eltwise and PReLU
      {"compare-inplace-tail", always, "3.0",
       [](S s) {
         return s.is(binary, "jit") && s.may_fill_vectors_partly() && s.compares(s.recipe().algorithm);
       }},
      {"binary-post-op-on-blocks", always, "3.0",
       [](S s) { return s.is(binary, "jit") && s.may_fill_vectors_partly() && s.posts() > 0; }},
      {"binary-post-op-dirty-batch-padding", "3.0", never,
       [](S s) { return s.is(binary, "jit") && s.may_fill_vectors_partly() && s.posts() > 0; }},
      {"binary-per-channel-post-op", always, never,
       [](S s) { return s.is(binary, "jit") && s.has_broadcast_post(); }},
      {"div-int8-dirty-padding", always, never,
       [](S s) { return s.is(binary, "jit") && s.is_padded() && s.recipe().algorithm == "binary_div"; }},
      {"bf16-add-illegal-instruction", "3.0", never,
       [](S s) {
         return s.is(binary, "jit") && s.output().dtype == DType::bf16 && s.has_block(4) && s.emulates_bf16();
       }},
      {"eltwise-bf16-sse41-illegal-instruction", "3.0", never,
       [](S s) {
         return (s.is(eltwise, "jit") || s.is(eltwise_grad, "jit")) && !s.runs("avx512") &&
                s.input().dtype == DType::bf16 && s.emulates_bf16();
       }},
      {"prelu-int8-slope-illegal-instruction", always, never,
       [](S s) {
         return s.is(prelu, "jit") && s.input().dtype == DType::f32 && s.input(1).dtype != DType::f32 &&
                (s.is_under("avx2") || s.is_under("avx2_vnni") || s.is_under("avx2_vnni_2"));
       }},
      {"eltwise-post-op-writes-nothing", always, "3.0",
       [](S s) { return s.is(eltwise, "ref") && s.rank() == 1 && s.posts() > 0; }},
      {"eltwise-rank-6", always, never,
       [](S s) { return (s.is(eltwise, "ref") || s.is(eltwise_grad, "ref")) && s.rank() > 5; }},
      {"prelu-reads-past-block", always, never, [](S s) { return s.is(prelu, "jit") && s.is_blocked(); }},
      {"compare-dirty-padding", "3.0", never,
       [](S s) { return s.is(binary, "jit") && s.is_padded() && s.compares(s.recipe().algorithm); }},
      {"eltwise-int8-dirty-padding", always, never,
       [](S s) { return s.is(eltwise, "jit_int") && s.is_padded(); }},
      {"clip-u8-negative-limit", "3.0", never,
       [](S s) {
         return s.is(eltwise, "jit_int") && s.recipe().algorithm == "eltwise_clip" &&
                s.recipe().real("beta") < 0;
       }},
      {"eltwise-s32-no-saturation", always, never,
       [](S s) {
         return s.is(eltwise, "jit_int") && s.output().dtype == DType::s32 &&
                s.recipe().algorithm != "eltwise_linear";
       }},
      // Pooling and resampling
      {"pool-int8-reads-before", always, never,
       [](S s) { return s.is(pool, "jit_int:avx2") && s.channels_out() < 32; }},
      {"pool-u8-post-op-wraps", always, never,
       [](S s) { return s.is(pool, "jit_int:avx2") && s.output().dtype == DType::u8 && s.posts() > 0; }},
      {"pool-s32-post-op-no-saturation", "3.0", never,
       [](S s) { return s.is(pool, "jit_int") && s.output().dtype == DType::s32 && s.posts() > 0; }},
      {"pool-average-sse41-unaligned", always, "3.0",
       [](S s) {
         return s.is(pool, "sse41") && s.recipe().algorithm != "pooling_max" && !s.is_blocked() &&
                s.channels_out() % 4 == 0;
       }},
      {"resample-ambiguous-layout", "3.0", never,
       [](S s) {
         // The kernel looks for blocks and for channels last before it looks for row-major.
         const auto is_ambiguous = [](const onednn::Desc& x) {
           return x.layout->is_row_major() && (x.dims[1] == 1 || count(x.dims) == x.dims[0] * x.dims[1]);
         };
         return s.is(resample, "jit") && (is_ambiguous(s.input()) || is_ambiguous(s.output()));
       }},
      {"resample-plain-post-op-channel", always, never,
       [](S s) { return s.is(resample, "jit") && s.has_array_post(); }},
      {"resample-binary-post-op", always, "3.0", [](S s) { return s.is(resample) && s.posts("binary") > 0; }},
      {"resample-sum-post-op-layout", always, "3.0",
       [](S s) { return s.is(resample, "ref") && s.posts("sum") > 0; }},
      {"resample-post-op-dirty-padding", always, "3.0",
       [](S s) { return s.is(resample, "simple") && s.is_padded() && s.posts() > 0; }},
      {"resample-linear-post-op-jit-fails", always, never,
       [](S s) {
         return s.is(resample, "jit") && s.recipe().algorithm == "resampling_linear" && s.posts() > 0;
       }},
      {"pool-max-unsigned", "3.0", never,
       [](S s) { return s.is(pool, "ref") && s.output().dtype != s.input().dtype; }},
      {"pool-plain-post-op-reads-past", "3.0", never,
       [](S s) { return s.is(pool, "jit") && !s.runs("avx2") && s.has_array_post(); }},
      {"pool-gradient-f16-sums", "3.0", never,
       [](S s) {
         return s.is(pool_grad, "jit") && s.output().dtype == DType::f16 &&
                s.any_axis([](Suspect::Axis a) { return a.stride < a.extent; });
       }},
      // The rest
      {"reorder-zero-point-permuted", always, never,
       [](S s) {
         return s.is(reorder, "jit") && (s.recipe().integer("zero_point") != 0 ||
                                         (s.has(Role::zero_points) && s.input().layout != s.output().layout));
       }},
      {"reorder-direct-copy-tail", "3.0", never,
       [](S s) {
         return s.is(reorder, "direct_copy") && s.is_padded() && s.output().layout->span() % 16 != 0;
       }},
      {"reorder-s32-no-saturation", always, "3.0",
       [](S s) {
         return s.output().dtype == DType::s32 &&
                (s.is(sum) || ((s.is(reorder) || s.is(concat)) && s.reads_floats()));
       }},
      {"reorder-bf16-int8-no-saturation", always, never,
       [](S s) {
         return (s.is(reorder, "jit:uni") || s.is(concat, "ref") || s.is(sum, "ref")) &&
                s.reads(DType::bf16) && is_int8(s.output().dtype);
       }},
      {"concat-many-inputs", "3.10", never, [](S s) { return s.problem.inputs.size() > 512; }},
      {"shuffle-bf16-overrun", always, "3.0",
       [](S s) { return s.is(shuffle, "jit") && s.output().dtype == DType::bf16; }},
      {"softmax-binary-post-op-layout", "3.0", never,
       [](S s) { return s.is(softmax) && s.posts("binary") > 0 && !s.is_row_major(); }},
      {"softmax-unit-inner-post-op", "3.0", never,
       [](S s) {
         return s.is(softmax, "jit") && s.has_broadcast_post() &&
                s.recipe().integer("axis") + 1 != std::ssize(s.output().dims);
       }},
      {"softmax-gradient-clears-too-much", always, never,
       [](S s) {
         return s.is(softmax_grad, "ref") && s.is_padded() && s.input(1).dtype != s.output().dtype;
       }},
      {"softmax-int8-blocks-jit-fails", "3.0", never,
       [](S s) { return s.is(softmax, "jit") && s.is_blocked() && is_int8(s.output().dtype); }},
      {"reorder-sum-sse41-unaligned", always, never,
       [](S s) { return s.is(reorder, "jit") && s.posts() > 0 && s.output().dtype == DType::s32; }},
      {"batch-norm-dirty-padding", always, never,
       [](S s) {
         return s.recipe().kind->name.starts_with("batch_norm") && s.is_padded() &&
                s.recipe().real("epsilon") == 0;
       }},
      {"batch-norm-leaky-illegal-instruction", always, never,
       [](S s) { return s.runs("bnorm_s8_jit:sse41") && s.posts() > 0 && s.problem.posts[0].alpha != 0; }},
      {"batch-norm-int8-leaky-tail", "3.0", never,
       [](S s) {
         return s.runs("bnorm_s8_jit:avx512") && s.posts() > 0 && s.problem.posts[0].alpha != 0 &&
                s.channels_out() % 16 != 0;
       }},
      {"group-norm-rank-2", "3.0", never, [](S s) { return s.is(group_norm) && s.rank() == 2; }},
      {"gemm-int8-rounds-each-block", always, never,
       [](S s) {
         return s.recipe().is("gemm") && s.output().dtype == DType::s32 && s.has(Role::scales) &&
                s.input().dims[1] > 256;
       }},
  };
}

}  // namespace layoutfuzz::core
