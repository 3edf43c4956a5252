#include <utility>

#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core::onednn::release {
namespace {

template <class Create, class... Parameters>
Md made(Create create, Parameters... parameters) {
  dnnl_memory_desc_t md = nullptr;
  return create(&md, parameters...) == dnnl_success ? Md(md, dnnl_memory_desc_destroy) : nullptr;
}

template <class T>
T query(const_dnnl_memory_desc_t md, dnnl_query_t what) {
  T value{};
  dnnl_memory_desc_query(md, what, &value);
  return value;
}

Shape query_dims(const Md& md, dnnl_query_t what, dnnl_query_t length) {
  const int size = query<int>(md.get(), length);
  if (size == 0) return {};
  const auto& dims = *query<const dnnl_dims_t*>(md.get(), what);
  return {dims, dims + size};
}

int rank(const Shape& dims) { return static_cast<int>(dims.size()); }

// Two functions that have fixed formulas in 2.6 take parameters here.
std::pair<float, float> parameters(dnnl_alg_kind_t algorithm, float alpha, float beta) {
  if (algorithm == dnnl_eltwise_soft_relu) return {1.F, 0.F};
  if (algorithm == dnnl_eltwise_hardswish) return {1.F / 6, 0.5F};
  return {alpha, beta};
}

}  // namespace

Md md_by_tag(const Shape& dims, dnnl_data_type_t type, dnnl_format_tag_t tag) {
  return made(dnnl_memory_desc_create_with_tag, rank(dims), dims.data(), type, tag);
}

Md md_by_strides(const Shape& dims, dnnl_data_type_t type, const Shape& strides) {
  return made(dnnl_memory_desc_create_with_strides, rank(dims), dims.data(), type, strides.data());
}

Md md_derived(const Md& parent, const Derivation& derivation) {
  const auto& [kind, dims, arguments] = derivation;
  if (kind == Derivation::Kind::submemory)
    return made(dnnl_memory_desc_create_submemory, parent.get(), dims.data(), arguments.data());
  if (kind == Derivation::Kind::reshape)
    return made(dnnl_memory_desc_reshape, parent.get(), rank(dims), dims.data());
  const std::vector<int> places(arguments.begin(), arguments.end());
  return made(dnnl_memory_desc_permute_axes, parent.get(), places.data());
}

Md md_copy(const_dnnl_memory_desc_t md) {
  return md == nullptr || query<int>(md, dnnl_query_ndims_s32) == 0 ? nullptr
                                                                    : made(dnnl_memory_desc_clone, md);
}

std::optional<Layout> layout_of(const Md& md) {
  if (query<dnnl_format_kind_t>(md.get(), dnnl_query_format_kind) != dnnl_blocked) return std::nullopt;
  Layout layout{query_dims(md, dnnl_query_dims, dnnl_query_ndims_s32),
                query_dims(md, dnnl_query_strides, dnnl_query_ndims_s32)};
  const Shape sizes = query_dims(md, dnnl_query_inner_blks, dnnl_query_inner_nblks_s32);
  const Shape axes = query_dims(md, dnnl_query_inner_idxs, dnnl_query_inner_nblks_s32);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 1) layout.blocks.push_back({static_cast<int>(axes[i]), sizes[i]});
  }
  return layout;
}

Index offset_of(const Md& md) { return query<dnnl_dim_t>(md.get(), dnnl_query_submemory_offset_s64); }

dnnl_data_type_t type_of(const Md& md) { return query<dnnl_data_type_t>(md.get(), dnnl_query_data_type); }

dnnl_status_t append(dnnl_post_ops_t posts, const Fused& post) {
  if (post.kind == dnnl_sum) return dnnl_post_ops_append_sum(posts, post.alpha, 0, dnnl_data_type_undef);
  const auto [alpha, beta] = parameters(post.algorithm, post.alpha, post.beta);
  return dnnl_post_ops_append_eltwise(posts, post.algorithm, alpha, beta);
}

std::vector<Constant> set_quantization(dnnl_primitive_attr_t attributes, float scale,
                                       std::int32_t zero_point) {
  std::vector<Constant> constants;
  if (scale != 1) {
    dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_SRC, 0);
    constants.push_back({DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, DType::f32, scale});
  }
  if (zero_point != 0) {
    dnnl_primitive_attr_set_zero_points_mask(attributes, DNNL_ARG_SRC, 0);
    constants.push_back(
        {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, DType::s32, static_cast<double>(zero_point)});
  }
  return constants;
}

dnnl_status_t create(dnnl_primitive_desc_t* result, const Recipe& recipe, const Arguments& arguments,
                     const_dnnl_primitive_attr_t attributes, const_dnnl_primitive_desc_t hint) {
  const auto forward = [&](auto function, auto... given) {
    return function(result, engine(), given..., attributes);
  };
  const auto backward = [&](auto function, auto... given) { return forward(function, given..., hint); };
  const auto *x = arguments[DNNL_ARG_SRC], *w = arguments[DNNL_ARG_WEIGHTS], *bias = arguments[DNNL_ARG_BIAS],
             *y = arguments[DNNL_ARG_DST];
  const auto *dx = arguments[DNNL_ARG_DIFF_SRC], *dw = arguments[DNNL_ARG_DIFF_WEIGHTS],
             *dy = arguments[DNNL_ARG_DIFF_DST];
  const auto *kernel = recipe.window.kernel.data(), *stride = recipe.window.stride.data(),
             *dilation = recipe.window.dilation.data();
  const auto *pad = recipe.window.pad.data(), *pad_end = recipe.window.pad_end.data();
  const auto algorithm = recipe.algorithm;
  const auto [alpha, beta] = parameters(algorithm, recipe.alpha, recipe.beta);
  const auto direction = recipe.training ? dnnl_forward_training : dnnl_forward_inference;
  const auto sources = arguments.sources();
  const auto n = static_cast<int>(sources.size());

  switch (recipe.kind) {
    case Kind::reorder:
      return dnnl_reorder_primitive_desc_create(result, x, engine(), y, engine(), attributes);
    case Kind::sum:
      return forward(dnnl_sum_primitive_desc_create, y, n, recipe.scales.data(), sources.data());
    case Kind::concat:
      return forward(dnnl_concat_primitive_desc_create, y, n, recipe.axis, sources.data());
    case Kind::binary:
      return forward(dnnl_binary_primitive_desc_create, algorithm, x, arguments[DNNL_ARG_SRC_1], y);
    case Kind::eltwise:
      return forward(dnnl_eltwise_forward_primitive_desc_create, direction, algorithm, x, y, alpha, beta);
    case Kind::eltwise_grad:
      return backward(dnnl_eltwise_backward_primitive_desc_create, algorithm, dx, dy, x, alpha, beta);
    case Kind::conv:
      return forward(dnnl_convolution_forward_primitive_desc_create, direction, algorithm, x, w, bias, y,
                     stride, dilation, pad, pad_end);
    case Kind::conv_grad_data:
      return backward(dnnl_convolution_backward_data_primitive_desc_create, algorithm, dx, w, dy, stride,
                      dilation, pad, pad_end);
    case Kind::conv_grad_weights:
      return backward(dnnl_convolution_backward_weights_primitive_desc_create, algorithm, x, dw, nullptr, dy,
                      stride, dilation, pad, pad_end);
    case Kind::deconv:
      return forward(dnnl_deconvolution_forward_primitive_desc_create, direction, algorithm, x, w, bias, y,
                     stride, dilation, pad, pad_end);
    case Kind::dense:
      return forward(dnnl_inner_product_forward_primitive_desc_create, direction, x, w, bias, y);
    case Kind::dense_grad_data:
      return backward(dnnl_inner_product_backward_data_primitive_desc_create, dx, w, dy);
    case Kind::dense_grad_weights:
      return backward(dnnl_inner_product_backward_weights_primitive_desc_create, x, dw, nullptr, dy);
    case Kind::matmul:
      return forward(dnnl_matmul_primitive_desc_create, x, w, bias, y);
    case Kind::pool:
      return forward(dnnl_pooling_forward_primitive_desc_create, direction, algorithm, x, y, stride, kernel,
                     dilation, pad, pad_end);
    case Kind::pool_grad:
      return backward(dnnl_pooling_backward_primitive_desc_create, algorithm, dx, dy, stride, kernel,
                      dilation, pad, pad_end);
    case Kind::softmax:
      return forward(dnnl_softmax_forward_primitive_desc_create, direction, algorithm, x, y, recipe.axis);
    case Kind::softmax_grad:
      return backward(dnnl_softmax_backward_primitive_desc_create, algorithm, dx, dy, y, recipe.axis);
    case Kind::reduction:
      return forward(dnnl_reduction_primitive_desc_create, algorithm, x, y, 0.F, 0.F);
    case Kind::batch_norm:
      return forward(dnnl_batch_normalization_forward_primitive_desc_create, direction, x, y, alpha,
                     recipe.flags);
    case Kind::batch_norm_grad:
      return backward(dnnl_batch_normalization_backward_primitive_desc_create, dnnl_backward,
                      dx != nullptr ? dx : dy, dy, x, alpha, recipe.flags);
    case Kind::layer_norm:
      return forward(dnnl_layer_normalization_forward_primitive_desc_create, direction, x, y, nullptr, alpha,
                     recipe.flags);
    case Kind::lrn:
      return forward(dnnl_lrn_forward_primitive_desc_create, direction, algorithm, x, y, recipe.size, alpha,
                     beta, recipe.k);
    case Kind::prelu:
      return forward(dnnl_prelu_forward_primitive_desc_create, direction, x, w, y);
    case Kind::resample:
      return forward(dnnl_resampling_forward_primitive_desc_create, direction, algorithm, nullptr, x, y);
    case Kind::shuffle:
      break;
  }
  return forward(dnnl_shuffle_forward_primitive_desc_create, direction, x, y, recipe.axis, recipe.size);
}

}  // namespace layoutfuzz::core::onednn::release
