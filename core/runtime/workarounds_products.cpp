// Bugs of convolutions and matrix products, and of scales and zero points.
#include <algorithm>
#include <array>

#include "core/onednn/runtime.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {
namespace {

// How many terms of a matmul's sums share one scale or zero point. 0 if all do.
Index depth_group(const Suspect& s, onednn::Argument argument, onednn::Attribute::Role role) {
  const onednn::Operand* found = s.problem.find(argument, role);
  const std::size_t axis = argument == onednn::Argument::src ? 1 : 0;  // of the last two
  if (found == nullptr || (found->attribute->mask >> (s.rank() - 2 + axis) & 1) == 0) return 0;
  return found->attribute->groups.empty() ? 1 : found->attribute->groups[axis];
}

// The reference kernel scales its sums in pieces as long as the shortest group.
bool cuts_a_group_of_scales(const Suspect& s) {
  using Role = onednn::Attribute::Role;
  const std::array arguments{onednn::Argument::src, onednn::Argument::weights};
  Index piece = s.input().dims.back();
  for (const onednn::Argument argument : arguments) {
    for (const Role role : {Role::scales, Role::zero_points, Role::reductions}) {
      if (const Index group = depth_group(s, argument, role); group > 1) piece = std::min(piece, group);
    }
  }
  return piece > 0 && std::ranges::any_of(arguments, [&](onednn::Argument argument) {
           const Index group = depth_group(s, argument, Role::scales);
           return group > 1 && group % piece != 0;
         });
}

}  // namespace

std::vector<Workaround> workarounds_of_products() {
  using onednn::kind_named;
  static const onednn::Kind &conv = kind_named("conv"), &conv_grad_weights = kind_named("conv_grad_weights"),
                            &deconv = kind_named("deconv"),
                            &deconv_grad_data = kind_named("deconv_grad_data"), &dense = kind_named("dense"),
                            &dense_grad_data = kind_named("dense_grad_data"), &matmul = kind_named("matmul"),
                            &reorder = kind_named("reorder");
  using S = const Suspect&;
  using onednn::Argument;
  using Role = onednn::Attribute::Role;
  constexpr auto has_amx_zero_point_in_padding = [](S s) {
    return s.runs("jit:") && s.runs("amx") && s.has_source_zero_points() && s.has_padding() && s.is_cramped();
  };
  return {
      // Convolution
      {"conv-sum-post-op-in-padding", always, "3.0",
       [](S s) { return s.runs("brg") && s.may_miss_the_image(); }},
      {"conv-block-in-padding", "3.0", "3.13", [](S s) { return s.runs("brg") && s.may_miss_the_image(); }},
      {"conv-int8-bf16-bias", always, never,
       [](S s) { return s.runs("gemm_s8") && s.has_bias(DType::bf16); }},
      {"conv-3d-padding-unwritten", "3.0", never,
       [](S s) {
         if (!s.runs("brg_conv") || s.kernel_ends_with("avx2")) return false;
         return s.may_miss_the_image() ||
                (s.rank() == 5 && s.has_padding() && (s.may_be_lowered() || s.is_cramped()));
       }},
      {"conv-many-channels-reads-past", "3.0", never,
       [](S s) {
         return s.runs("brg") && s.recipe().has("stride") && s.channels_in() > 256 &&
                s.channels_in() % 16 != 0;
       }},
      {"conv-int8-signed-depthwise", always, "3.0",
       [](S s) { return (s.is(conv) || s.is(deconv)) && s.input().dtype == DType::s8 && s.has_groups(); }},
      {"conv-weight-gradient-bf16-padding", always, never,
       [](S s) {
         return s.is(conv_grad_weights, "jit_bf16") && s.has_padding() && !s.is_ordinary_weight_gradient();
       }},
      {"conv-weight-gradient-bf16-stride", always, never,
       [](S s) {
         return s.is(conv_grad_weights, "jit_bf16") && s.is_strided() && !s.is_ordinary_weight_gradient();
       }},
      {"conv-weight-gradient-dilated-padding", always, never,
       [](S s) { return s.is(conv_grad_weights, "jit:avx512") && s.has_wide_or_dilated_padding(); }},
      {"conv-weight-gradient-amx-padding", always, never,
       [](S s) {
         return s.is(conv_grad_weights, "amx") && s.has_padding() && s.is_strided() && s.is_cramped();
       }},
      {"conv-weight-gradient-amx-dilated", always, never,
       [](S s) {
         return s.is(conv_grad_weights, "jit:") && s.runs("amx") && s.channels_in() > 32 &&
                s.any_axis([](Suspect::Axis a) { return a.dilation > 1; });
       }},
      {"conv-int8-1x1-tail", always, "3.0",
       [](S s) { return s.runs("jit_int8_1x1") && (s.input().dtype == DType::s8 || !s.runs("vnni")); }},
      {"conv-int8-1x1-five-blocks", "3.0", never,
       [](S s) { return s.kernel_ends_with("jit_int8_1x1:avx512_core") && s.channels_out() > 64; }},
      {"conv-int8-depthwise-post-op-tail", always, "3.0",
       [](S s) { return s.runs("jit_uni_int8") && s.posts("binary") > 0; }},
      {"conv-weight-gradient-scratchpad", always, never,
       [](S s) {
         // The scratchpad has room for the channels that there are, and the kernel fills a whole block.
         return s.is(conv_grad_weights, "1x1") && s.is_strided() &&
                (s.runs("avx2") ? s.channels_in() < 8 : s.channels_in() % 16 != 0);
       }},
      {"conv-weight-gradient-depth-padding", always, never,
       [](S s) { return s.is(conv_grad_weights, "jit:avx512") && s.is_shallow_and_padded(); }},
      {"deconv-many-channels-reads-past", always, never,
       [](S s) {
         return (s.is(deconv) || s.recipe().is("conv_grad_data")) && s.kernel_ends_with("jit:avx512_core") &&
                s.channels_in() > 256 && s.channels_in() % 16 != 0;
       }},
      {"deconv-int8-stride-gap", always, "3.0", [](S s) { return s.is(deconv, "deconv") && s.is_strided(); }},
      {"deconv-int8-reads-past-source", "3.0", never,
       [](S s) {
         return s.is(deconv) && is_int8(s.input().dtype) &&
                s.any_axis([](Suspect::Axis a) { return a.stride > a.kernel; });
       }},
      {"deconv-int8-strided-doubles", "3.12.2", never,
       [](S s) { return s.is(deconv, "brgconv_strided") && s.input().dtype == DType::s8; }},
      {"deconv-amx-gaps-lose-bias", "3.12.2", never,
       [](S s) {
         return s.is(deconv, "brgconv_strided") && s.runs("amx") &&
                s.any_axis([](Suspect::Axis a) { return a.stride > a.kernel; });
       }},
      {"deconv-strided-post-op-reads-past", "3.12.2", never,
       [](S s) {
         return s.runs("brgconv_strided") && s.has_array_post() &&
                s.output().dims.back() < s.recipe().dims("stride").back();
       }},
      {"conv-strided-one-column", "3.0", "3.13",
       [](S s) {
         if (s.runs("brg_conv_fwd") && s.has_wide_vectors() && s.is_strided() && s.output().dims.back() == 1)
           return true;
         return s.runs("brg_conv_fwd") && s.any_axis([](Suspect::Axis a) { return a.stride > a.extent; }) &&
                onednn::thread_count() > 1;
       }},
      {"conv-unused-columns", "3.0", never,
       [](S s) {
         if (!s.is(conv, "brg_conv_fwd") || !s.has_wide_vectors() || s.input().dtype == DType::f32)
           return false;
         return s.unused_columns() > 0 && (s.recipe().dims("pad").back() > 0 || s.may_be_lowered()) &&
                onednn::thread_count() > 1;
       }},
      {"conv-sum-unused-columns", always, never,
       [](S s) {
         return s.is(conv, "brg") && s.posts("sum") > 0 && s.unused_columns() > 1 &&
                s.recipe().dims("pad").back() > 1;
       }},
      {"conv-gradient-bf16-1x1", always, never,
       [](S s) { return s.runs("jit_bf16_1x1") && (s.recipe().is("conv_grad_data") || s.is(deconv)); }},
      {"conv-bf16-1x1-emulated", always, never,
       [](S s) { return s.is(conv, "jit_bf16_1x1") && !s.runs("core_bf16"); }},
      {"conv-int8-depthwise-row-in-padding", "3.0", never,
       [](S s) { return s.runs("brdgmm") && s.is_compensated() && s.may_miss_the_image(); }},
      {"conv-int8-depthwise-bf16-emulated", always, never,
       [](S s) {
         return s.is(conv, "jit_int8:") && s.has_groups() && s.output().dtype == DType::bf16 &&
                s.emulates_bf16();
       }},
      {"conv-int8-1x1-groups-jit-fails", always, "3.0",
       [](S s) {
         return s.runs("jit_int8") && s.has_groups() && s.input(1).dims[2] > 1 &&
                s.input(1).dims[2] % 16 != 0 && s.posts("eltwise") > 0;
       }},
      {"conv-bf16-groups-jit-fails", always, "3.0",
       [](S s) {
         return s.runs("jit_bf16:") && s.has_groups() && s.is_blocked() && !s.has_block(16) &&
                s.posts("eltwise") > 0;
       }},
      {"conv-int8-groups-reads-past-sums", "3.0", never,
       [](S s) {
         return s.runs("brg_conv_fwd") && s.has_wide_vectors() && is_int8(s.input().dtype) &&
                s.has_groups() && s.may_be_lowered() && s.input(1).dims[1] > 32;
       }},
      {"conv-groups-post-op-reads-past", always, never,
       [](S s) {
         return s.is(conv, "jit:avx512") && s.has_groups() && s.is_blocked() && !s.has_block(16) &&
                s.has_array_post();
       }},
      {"conv-int8-groups-threads", "3.0", never,
       [](S s) {
         return s.runs("brg_conv_fwd") && s.has_wide_vectors() && s.is_compensated() && s.has_groups() &&
                s.may_be_lowered() && s.has_padding() && onednn::thread_count() > 1;
       }},
      {"conv-sum-sse41-unaligned", always, never,
       [](S s) { return s.is(conv, "sse41") && s.posts("sum") > 0; }},
      {"conv-gemm-post-op-index", always, "3.0",
       [](S s) { return (s.is(conv, "gemm") || s.is(deconv, "gemm")) && s.posts("binary") > 0; }},
      {"conv-int8-1x1-strided-reads-past", always, never,
       [](S s) {
         // The copy that drops the skipped pixels moves 16 channels at a time.
         return s.runs("int8_1x1") && s.is_strided() && s.channels_in() % 16 != 0;
       }},
      {"conv-gradient-huge-volume", always, "3.13.1",
       [](S s) {
         return s.is(conv_grad_weights, "1x1") &&
                bytes_for(s.input(1).dtype, s.input(1).layout->span()) >> 31 != 0;
       }},
      // Products
      {"matmul-broadcast-reads-past", "3.0", "3.13",
       [](S s) {
         const Shape &a = s.input().dims, &b = s.input(1).dims;
         return s.runs("brg_matmul") && s.rank() > 3 && !std::equal(a.begin(), a.end() - 2, b.begin());
       }},
      {"matmul-amx-int8-stale-scratchpad", "3.0", never,
       [](S s) {
         const Index terms = s.input().dims.back();
         const std::optional<Layout>& weights = s.input(1).layout;
         return s.runs("brg_matmul") && s.runs("amx") && is_int8(s.input().dtype) && terms > 64 &&
                terms % 64 != 0 && (!weights || weights->blocks.empty());
       }},
      {"matmul-amx-tail-crash", always, "3.0",
       [](S s) {
         const Index row_bytes = s.input().dims.back() * size_of(s.input().dtype);
         return s.is(matmul, "amx") && row_bytes > 124 && row_bytes < 128;
       }},
      {"matmul-permuted-batch", "3.0", never,
       [](S s) {
         const std::optional<Layout>& source = s.input().layout;
         if (!s.is(matmul) || s.rank() < 3 || !source || source->is_row_major()) return false;
         // Attention's transposes are right, unless a dim of 1 lets oneDNN take them for another.
         const bool is_usual = source->tag == "acb" || source->tag == "acbd" || source->tag == "abdc";
         return !is_usual || std::count(source->dims.begin() + 1, source->dims.end(), 1) > 0;
       }},
      {"matmul-batched-post-op-index", "3.12.2", never,
       [](S s) {
         return s.is(matmul, "brg") && s.rank() > 2 && s.has_array_post() && s.has_one_row_or_column();
       }},
      {"matmul-permuted-post-op-operand", "3.0", never,
       [](S s) {
         return s.runs("brg_matmul") && std::ranges::any_of(s.problem.inputs, [](const onednn::Operand& x) {
                  return x.argument == Argument::post && !x.desc.layout->is_row_major();
                });
       }},
      {"dense-spatial-weights", "3.0", never,
       [](S s) {
         return s.is(dense) && s.input().dims.size() > 2 && (s.channels_out() == 1 || s.runs("gemm:jit"));
       }},
      {"conv-as-dense-one-channel", "3.0", never,
       [](S s) { return (s.is(conv, "ip:") || s.is(deconv_grad_data, "ip:")) && s.channels_out() == 1; }},
      {"dense-gradient-threads-crash", always, "3.0",
       [](S s) {
         return s.is(dense_grad_data, "brgemm") && s.channels_in() > 256 && onednn::thread_count() > 1;
       }},
      {"matmul-gemm-post-op-split-row", always, "3.0",
       [](S s) { return s.is(matmul, "gemm:jit") && s.has_array_post() && onednn::thread_count() > 1; }},
      {"matmul-long-row-scratchpad", "3.0", "3.13",
       [](S s) {
         return s.runs("brg_matmul") && s.posts("sum") > 0 && s.input().dims.back() > 1024 &&
                s.has_one_row_or_column();
       }},
      {"matmul-runtime-rows-post-op-crash", always, never,
       [](S s) { return s.is(matmul) && s.recipe().mode("runtime") != "none" && s.has_array_post(); }},
      {"matmul-runtime-k-scratchpad", always, "3.0",
       [](S s) { return s.is(matmul, "gemm") && s.recipe().mode("runtime") == "k" && s.rank() > 2; }},
      // Scales, zero points and tiny types
      {"matmul-decompress-drops-src-scale", "3.0", "3.13",
       [](S s) { return s.decompresses() && s.mask(Argument::src, Role::scales) >= 0; }},
      {"matmul-zero-points-illegal-instruction", "3.0", never,
       [](S s) { return s.decompresses() && s.runs("brg") && s.has(Role::zero_points); }},
      {"matmul-int4-odd-count", "3.0", never,
       [](S s) {
         return s.runs("brg_matmul") && is_tiny(s.input(1).dtype) &&
                (s.input().dims.back() % 2 != 0 || s.output().dims.back() % 2 != 0);
       }},
      {"matmul-dst-scales-per-channel", "3.0", never,
       [](S s) { return s.is(matmul) && s.mask(Argument::dst, Role::scales) > 0; }},
      {"matmul-scales-along-k", "3.0", never,
       [](S s) {
         return s.is(matmul) && !s.decompresses() && (is_int8(s.input().dtype) || !s.runs("ref")) &&
                s.varies_before_the_last_axis(Argument::weights, Role::scales);
       }},
      {"matmul-int8-int4-writes-integers", "3.12.2", never,
       [](S s) { return s.runs("brg_matmul") && is_int8(s.input().dtype) && is_tiny(s.input(1).dtype); }},
      {"reorder-dst-scale-skips-sum", "3.0", never,
       [](S s) { return s.is(reorder) && s.posts("sum") > 0 && s.mask(Argument::dst, Role::scales) >= 0; }},
      {"reorder-4-bit-ignores-attributes", "3.0", never,
       [](S s) { return s.is(reorder) && (is_tiny(s.input().dtype) || is_tiny(s.output().dtype)); }},
      {"reorder-scales-mask-gap", always, never,
       [](S s) {
         // Adding its lowest bit clears a mask of adjacent axes.
         const auto has_gap = [](int mask) { return mask > 0 && (mask & (mask + (mask & -mask))) != 0; };
         return s.is(reorder) && std::ranges::any_of(s.problem.inputs, [&](const onednn::Operand& x) {
                  return x.attribute && has_gap(x.attribute->mask);
                });
       }},
      {"matmul-output-scales-mask", always, "3.0",
       [](S s) { return s.is(matmul) && s.varies_before_the_last_axis(Argument::dst, Role::output_scales); }},
      {"conv-1x1-s32-drops-zero-point", "3.0", never,
       [](S s) {
         return s.runs("brgconv_1x1") && s.output().dtype == DType::s32 &&
                s.mask(Argument::dst, Role::zero_points) >= 0;
       }},
      {"matmul-batched-zero-point-mask", always, "3.0",
       [](S s) {
         return s.is(matmul) && s.rank() > 2 &&
                std::max(s.mask(Argument::src, Role::zero_points), s.mask(Argument::dst, Role::zero_points)) >
                    0;
       }},
      {"conv-one-channel-zero-point", "3.0", never,
       [](S s) {
         return s.runs("brg_conv_fwd") && s.input().dtype == DType::s8 && s.channels_in() == 1 &&
                s.has_source_zero_points();
       }},
      {"dense-bf16-prelu-post-op", always, never,
       [](S s) { return s.is(dense, "gemm") && s.reads(DType::bf16) && s.posts("binary_prelu") > 0; }},
      {"matmul-src-scales-groups-of-rows", "3.0", never,
       [](S s) {
         return s.is(matmul) && std::ranges::any_of(s.problem.inputs, [](const onednn::Operand& x) {
                  return x.argument == Argument::src && x.attribute &&
                         x.attribute->role != Role::reductions && !x.attribute->groups.empty() &&
                         x.attribute->groups[0] > 1;
                });
       }},
      {"conv-1x1-groups-zero-point", "3.0", never,
       [](S s) {
         return s.kernel_ends_with("jit_int8_1x1:avx512_core") && s.input().dtype == DType::s8 &&
                s.has_source_zero_points();
       }},
      {"deconv-strided-zero-point", "3.12.2", never,
       [](S s) { return s.is(deconv, "brgconv_strided") && s.has_source_zero_points(); }},
      {"conv-output-scales-mask", always, "3.0",
       [](S s) {
         return (s.runs("amx") || s.runs("brdgmm")) && s.recipe().has("stride") &&
                (std::max(s.mask(Argument::dst, Role::output_scales), 0) & ~2) != 0;
       }},
      {"conv-amx-zero-point-padding", "3.0", never, has_amx_zero_point_in_padding},
      {"conv-amx-zero-point-window", always, "3.0", has_amx_zero_point_in_padding},
      {"deconv-src-zero-point-mask", always, "3.0",
       [](S s) {
         return (s.is(deconv, "gemm") || s.is(deconv, "ref_int8")) &&
                s.mask(Argument::src, Role::zero_points) > 0;
       }},
      {"matmul-decompress-scales-along-k", "3.0", never,
       [](S s) {
         const int mask = s.mask(Argument::weights, Role::scales);
         return s.decompresses() && s.runs("brg") && mask > 0 && (mask >> (s.rank() - 1) & 1) == 0;
       }},
      {"matmul-scales-skip-a-batch-axis", "3.12.2", never,
       [](S s) {
         return s.runs("brg_matmul") &&
                (s.skips_a_batch_axis(Role::scales) || s.skips_a_batch_axis(Role::zero_points));
       }},
      {"matmul-int8-src-scale-for-each-column", "3.0", never,
       [](S s) { return s.is(matmul, "ref_int8") && depth_group(s, Argument::src, Role::scales) == 1; }},
      {"matmul-int8-groups-do-not-nest", "3.0", never,
       [](S s) { return s.is(matmul, "ref_int8") && cuts_a_group_of_scales(s); }},
      {"reorder-zero-point-mask", always, never,
       [](S s) {
         return (s.is(reorder, onednn::linked_release() < "3.0" ? "" : "jit") &&
                 s.mask(Argument::src, Role::zero_points) > 0) ||
                (s.is(reorder) && s.mask(Argument::dst, Role::zero_points) > 0);
       }},
  };
}

}  // namespace layoutfuzz::core
