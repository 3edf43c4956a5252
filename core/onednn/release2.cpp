#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core::onednn::release {
namespace {

template <class Init, class... Parameters>
Md made(Init init, Parameters... parameters) {
  auto md = std::make_shared<dnnl_memory_desc_t>();
  return init(md.get(), parameters...) == dnnl_success ? md : nullptr;
}

int rank(const Shape& dims) { return static_cast<int>(dims.size()); }

// Fills an operation descriptor, and makes a primitive descriptor of it.
struct Maker {
  dnnl_primitive_desc_t* result;
  const_dnnl_primitive_attr_t attributes;
  const_dnnl_primitive_desc_t hint;

  template <class Operation, class... Parameters, class... Given>
  dnnl_status_t operator()(dnnl_status_t (*init)(Operation*, Parameters...), Given... given) const {
    Operation operation{};
    const dnnl_status_t status = init(&operation, given...);
    return status == dnnl_success ? dnnl_primitive_desc_create(result, &operation, attributes, engine(), hint)
                                  : status;
  }
};

}  // namespace

Md md_by_tag(const Shape& dims, dnnl_data_type_t type, dnnl_format_tag_t tag) {
  return made(dnnl_memory_desc_init_by_tag, rank(dims), dims.data(), type, tag);
}

Md md_by_strides(const Shape& dims, dnnl_data_type_t type, const Shape& strides) {
  return made(dnnl_memory_desc_init_by_strides, rank(dims), dims.data(), type, strides.data());
}

Md md_derived(const Md& parent, const Derivation& derivation) {
  const auto& [kind, dims, arguments] = derivation;
  if (kind == Derivation::Kind::submemory)
    return made(dnnl_memory_desc_init_submemory, parent.get(), dims.data(), arguments.data());
  if (kind == Derivation::Kind::reshape)
    return made(dnnl_memory_desc_reshape, parent.get(), rank(dims), dims.data());
  const std::vector<int> places(arguments.begin(), arguments.end());
  return made(dnnl_memory_desc_permute_axes, parent.get(), places.data());
}

Md md_copy(const dnnl_memory_desc_t* md) {
  return md == nullptr || md->ndims == 0 ? nullptr : std::make_shared<dnnl_memory_desc_t>(*md);
}

std::optional<Layout> layout_of(const Md& md) {
  if (md->format_kind != dnnl_blocked) return std::nullopt;
  const dnnl_blocking_desc_t& blocking = md->format_desc.blocking;
  Layout layout{{md->dims, md->dims + md->ndims}, {blocking.strides, blocking.strides + md->ndims}};
  for (int i = 0; i < blocking.inner_nblks; ++i) {
    if (blocking.inner_blks[i] > 1)
      layout.blocks.push_back({static_cast<int>(blocking.inner_idxs[i]), blocking.inner_blks[i]});
  }
  return layout;
}

Index offset_of(const Md& md) { return md->offset0; }

dnnl_data_type_t type_of(const Md& md) { return md->data_type; }

dnnl_status_t append(dnnl_post_ops_t posts, const Fused& post) {
  if (post.kind == dnnl_sum) return dnnl_post_ops_append_sum(posts, post.alpha);
  return dnnl_post_ops_append_eltwise(posts, 1, post.algorithm, post.alpha, post.beta);
}

std::vector<Constant> set_quantization(dnnl_primitive_attr_t attributes, float scale,
                                       std::int32_t zero_point) {
  if (scale != 1) dnnl_primitive_attr_set_output_scales(attributes, 1, 0, &scale);
  if (zero_point != 0) dnnl_primitive_attr_set_zero_points(attributes, DNNL_ARG_SRC, 1, 0, &zero_point);
  return {};
}

// Where 2.6 has one descriptor for a source and its result, the caller notices if the result's differs.
dnnl_status_t create(dnnl_primitive_desc_t* result, const Recipe& recipe, const Arguments& arguments,
                     const_dnnl_primitive_attr_t attributes, const_dnnl_primitive_desc_t hint) {
  const Maker make{result, attributes, hint};
  const auto *x = arguments[DNNL_ARG_SRC], *w = arguments[DNNL_ARG_WEIGHTS], *bias = arguments[DNNL_ARG_BIAS],
             *y = arguments[DNNL_ARG_DST];
  const auto *dx = arguments[DNNL_ARG_DIFF_SRC], *dw = arguments[DNNL_ARG_DIFF_WEIGHTS],
             *dy = arguments[DNNL_ARG_DIFF_DST];
  const auto *kernel = recipe.window.kernel.data(), *stride = recipe.window.stride.data(),
             *dilation = recipe.window.dilation.data();
  const auto *pad = recipe.window.pad.data(), *pad_end = recipe.window.pad_end.data();
  const auto algorithm = recipe.algorithm;
  const float alpha = recipe.alpha, beta = recipe.beta;
  const auto direction = recipe.training ? dnnl_forward_training : dnnl_forward_inference;
  std::vector<dnnl_memory_desc_t> sources;
  for (const auto* source : arguments.sources()) sources.push_back(*source);
  const auto n = static_cast<int>(sources.size());

  switch (recipe.kind) {
    case Kind::reorder:
      return dnnl_reorder_primitive_desc_create(result, x, engine(), y, engine(), attributes);
    case Kind::sum:
      return dnnl_sum_primitive_desc_create(result, y, n, recipe.scales.data(), sources.data(), attributes,
                                            engine());
    case Kind::concat:
      return dnnl_concat_primitive_desc_create(result, y, n, recipe.axis, sources.data(), attributes,
                                               engine());
    case Kind::binary:
      return make(dnnl_binary_desc_init, algorithm, x, arguments[DNNL_ARG_SRC_1], y);
    case Kind::eltwise:
      return make(dnnl_eltwise_forward_desc_init, direction, algorithm, x, alpha, beta);
    case Kind::eltwise_grad:
      return make(dnnl_eltwise_backward_desc_init, algorithm, dy, x, alpha, beta);
    case Kind::conv:
      return make(dnnl_dilated_convolution_forward_desc_init, direction, algorithm, x, w, bias, y, stride,
                  dilation, pad, pad_end);
    case Kind::conv_grad_data:
      return make(dnnl_dilated_convolution_backward_data_desc_init, algorithm, dx, w, dy, stride, dilation,
                  pad, pad_end);
    case Kind::conv_grad_weights:
      return make(dnnl_dilated_convolution_backward_weights_desc_init, algorithm, x, dw, nullptr, dy, stride,
                  dilation, pad, pad_end);
    case Kind::deconv:
      return make(dnnl_dilated_deconvolution_forward_desc_init, direction, algorithm, x, w, bias, y, stride,
                  dilation, pad, pad_end);
    case Kind::dense:
      return make(dnnl_inner_product_forward_desc_init, direction, x, w, bias, y);
    case Kind::dense_grad_data:
      return make(dnnl_inner_product_backward_data_desc_init, dx, w, dy);
    case Kind::dense_grad_weights:
      return make(dnnl_inner_product_backward_weights_desc_init, x, dw, nullptr, dy);
    case Kind::matmul:
      return make(dnnl_matmul_desc_init, x, w, bias, y);
    case Kind::pool:
      return make(dnnl_pooling_v2_forward_desc_init, direction, algorithm, x, y, stride, kernel, dilation,
                  pad, pad_end);
    case Kind::pool_grad:
      return make(dnnl_pooling_v2_backward_desc_init, algorithm, dx, dy, stride, kernel, dilation, pad,
                  pad_end);
    case Kind::softmax:
      return make(dnnl_softmax_v2_forward_desc_init, direction, algorithm, x, y, recipe.axis);
    case Kind::softmax_grad:
      return make(dnnl_softmax_v2_backward_desc_init, algorithm, dx, dy, y, recipe.axis);
    case Kind::reduction:
      return make(dnnl_reduction_desc_init, algorithm, x, y, 0.F, 0.F);
    case Kind::batch_norm:
      return make(dnnl_batch_normalization_forward_desc_init, direction, x, alpha, recipe.flags);
    case Kind::batch_norm_grad:
      return make(dnnl_batch_normalization_backward_desc_init, dnnl_backward, dy, x, alpha, recipe.flags);
    case Kind::layer_norm:
      return make(dnnl_layer_normalization_forward_desc_init, direction, x, nullptr, alpha, recipe.flags);
    case Kind::lrn:
      return make(dnnl_lrn_forward_desc_init, direction, algorithm, x, recipe.size, alpha, beta, recipe.k);
    case Kind::prelu:
      return make(dnnl_prelu_forward_desc_init, direction, x, w);
    case Kind::resample:
      return make(dnnl_resampling_forward_desc_init, direction, algorithm, nullptr, x, y);
    case Kind::shuffle:
      break;
  }
  return make(dnnl_shuffle_forward_desc_init, direction, x, recipe.axis, recipe.size);
}

}  // namespace layoutfuzz::core::onednn::release
