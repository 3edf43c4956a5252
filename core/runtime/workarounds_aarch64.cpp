#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {

std::span<const Workaround> aarch64_workarounds() {
  using onednn::Argument;
  using onednn::kind_named;
  using Role = onednn::Attribute::Role;
  using S = const Suspect&;
  static const onednn::Kind &binary = kind_named("binary"),
                            &conv_grad_weights = kind_named("conv_grad_weights"),
                            &matmul = kind_named("matmul"), &pool = kind_named("pool"),
                            &reorder = kind_named("reorder"), &resample = kind_named("resample");
  // Only 3.12.1 was tried.
  static const std::vector<Workaround> table{
      {"leaky-relu-steep", always, never,
       [](S s) {
         const auto is_steep = [](const onednn::Post& x) {
           return x.algorithm == "eltwise_relu" && x.alpha > 1;
         };
         return s.is_under("asimd") && !s.runs("ref") &&
                ((s.recipe().algorithm == "eltwise_relu" && s.recipe().real("alpha") > 1) ||
                 std::ranges::any_of(s.problem.posts, is_steep));
       }},
      {"matmul-reads-past-weights", always, never,
       [](S s) { return s.is(matmul, "brg:sve") && s.rank() > 2 && !s.is_row_major(); }},
      {"arm-binary-log-post-op-tail", always, never,
       [](S s) {
         return s.is(binary, "jit") &&
                s.posts("eltwise_log") + s.posts("eltwise_soft_relu") > s.posts("eltwise_logistic");
       }},
      {"arm-swish-far-below-zero", always, never,
       [](S s) { return s.posts("eltwise_swish") > 0 && !s.runs("ref"); }},
      {"arm-kernel-for-shorter-vectors", always, never,
       [](S s) {
         return (s.runs("sve_128") && !s.is_under("sve_128")) || (s.runs("sve_256") && s.is_under("sve_512"));
       }},
      {"arm-bf16-illegal-instruction", always, never,
       [](S s) { return s.is_under("sve_512") && s.runs("jit:sve") && s.reads(DType::bf16); }},
      {"arm-conv-int8-depthwise-scales", always, never,
       [](S s) { return s.runs("brdgmm_dw") && s.mask(Argument::weights, Role::scales) > 0; }},
      {"arm-deconv-int8-jit-fails", always, never,
       [](S s) { return s.runs("jit_deconvolution:sve") && s.channels_out() % 16 != 0; }},
      {"arm-deconv-int8-stride-gap", always, never,
       [](S s) { return s.runs("jit_deconvolution:sve") && s.is_strided(); }},
      {"arm-matmul-bf16-illegal-instruction", always, never,
       [](S s) { return s.is_under("sve_512") && s.is(matmul, "jit:bf16"); }},
      {"arm-select-post-op-ignored", always, never,
       [](S s) { return s.is(pool, "jit") && s.posts("binary_select") > 0; }},
      {"arm-reorder-padded-blocks", always, never,
       [](S s) {
         const auto has_padded_levels = [](const onednn::Desc& x) {
           return x.layout && x.layout->blocks.size() > 1 && x.layout->is_padded();
         };
         return s.is(reorder, "jit:uni") && (has_padded_levels(s.input()) || has_padded_levels(s.output()));
       }},
      {"arm-resample-ambiguous-layout", always, never,
       [](S s) { return s.is(resample, "simple") && s.input().layout->tag != s.output().layout->tag; }},
      {"arm-matmul-int8-zero-point-type", always, never,
       [](S s) {
         return s.is(matmul, "jit:int8") &&
                std::ranges::any_of(s.problem.inputs, [](const onednn::Operand& x) {
                  return x.attribute && x.attribute->role == Role::zero_points && x.desc.dtype != DType::s32;
                });
       }},
      {"arm-matmul-int8-zero-point-mask", always, never,
       [](S s) {
         return s.is(matmul, "jit:int8") &&
                s.varies_before_the_last_axis(Argument::weights, Role::zero_points);
       }},
      {"conv-weight-gradient-dilated-padding", always, never,
       [](S s) { return s.is(conv_grad_weights, "jit:sve") && s.has_wide_or_dilated_padding(); }},
      {"conv-weight-gradient-depth-padding", always, never,
       [](S s) {
         return s.is(conv_grad_weights, "jit:sve") && s.input().dims.size() == 5 && s.has_padding();
       }},
      {"arm-matmul-int8-eltwise-post-op", always, never,
       [](S s) { return s.is(matmul, "jit:int8") && s.posts("eltwise") > 0; }},
      {"arm-pool-softplus-post-op", always, never,
       [](S s) { return s.is(pool, "jit:sve") && s.posts("eltwise") > 0; }},
      {"arm-matmul-unit-row-batch", always, never,
       [](S s) { return s.is(matmul, "gemm:jit") && s.rank() > 2 && s.is_permuted(); }},
  };
  return table;
}

}  // namespace layoutfuzz::core
