#include <cstring>
#include <utility>

#include "core/onednn/names.hpp"
#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"

#if DNNL_VERSION_MAJOR >= 3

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

using C = const Creation&;

template <class Function, class... Given>
dnnl_status_t forward(C c, Function function, Given... given) {
  dnnl_status_t status = function(c.result, engine(), given..., c.attributes);
  for (int i = 0; status == dnnl_success && i < c.problem.recipe.passed_over(); ++i) {
    c.passed.push_back(kernel_name(*c.result));
    status = dnnl_primitive_desc_next_impl(*c.result);
    if (status != dnnl_success) dnnl_primitive_desc_destroy(*c.result);
  }
  return status;
}

template <class Function, class... Given>
dnnl_status_t backward(C c, Function function, Given... given) {
  return forward(c, function, given..., c.hint);
}

std::pair<float, float> alpha_and_beta(C c) {
  return eltwise_parameters(c.problem.recipe.algorithm, c.real("alpha"), c.real("beta"));
}

dnnl_status_t layer_normalization(C c, unsigned flags) {
  using enum Argument;
#if DNNL_VERSION_MINOR >= 4
  const dnnl_data_type_t type =
      c[scale] != nullptr ? query<dnnl_data_type_t>(c[scale], dnnl_query_data_type) : dnnl_f32;
  return forward(c, dnnl_layer_normalization_forward_primitive_desc_create_v2, c.direction(), c[src], c[dst],
                 nullptr, type, c.real("epsilon"), flags);
#else
  return forward(c, dnnl_layer_normalization_forward_primitive_desc_create, c.direction(), c[src], c[dst],
                 nullptr, c.real("epsilon"), flags);
#endif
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

// Only a primitive hands out such a descriptor, and only in the layout that it likes on this processor. So
// the flags and masks go into a serialized copy. They lie near its end, at the last place where they change
// the size.
Md md_compensated([[maybe_unused]] const Md& plain, [[maybe_unused]] const Compensation& compensation) {
#if DNNL_VERSION_MINOR >= 5
  const struct {
    std::uint64_t flags;
    int for_signed_source;
    float scale;
    int for_zero_point;
  } extra{(compensation.for_signed_source != 0 ? 1U : 0U) | (compensation.for_zero_point != 0 ? 8U : 0U),
          compensation.for_signed_source, 0, compensation.for_zero_point};
  constexpr std::size_t written = 20, farthest = 160;
  std::size_t size = 0;
  dnnl_memory_desc_get_blob(nullptr, &size, plain.get());
  for (std::size_t back = sizeof extra; back <= farthest; back += alignof(std::uint64_t)) {
    std::vector<std::uint8_t> blob(size);
    dnnl_memory_desc_get_blob(blob.data(), &size, plain.get());
    std::memcpy(&blob[size - back], &extra, written);
    Md md = made(dnnl_memory_desc_create_with_blob, blob.data());
    if (md && dnnl_memory_desc_get_size(md.get()) != dnnl_memory_desc_get_size(plain.get())) return md;
  }
#endif
  return nullptr;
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

dnnl_status_t append(dnnl_post_ops_t posts, const Post& post) {
  if (post.is_sum())
    return dnnl_post_ops_append_sum(
        posts, post.alpha, static_cast<std::int32_t>(post.beta),
        value_of(type_names(), post.old_type ? core::name_of(*post.old_type) : ""));
  const auto [alpha, beta] = eltwise_parameters(post.algorithm, post.alpha, post.beta);
  return dnnl_post_ops_append_eltwise(posts, value_of(algorithm_names(), post.algorithm), alpha, beta);
}

dnnl_status_t append_select([[maybe_unused]] dnnl_post_ops_t posts, [[maybe_unused]] const Md& other,
                            [[maybe_unused]] const Md& condition) {
#if DNNL_VERSION_MINOR >= 9
  return dnnl_post_ops_append_binary_v2(posts, dnnl_binary_select, other.get(), condition.get());
#else
  return dnnl_unimplemented;
#endif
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

dnnl_status_t set_attribute(dnnl_primitive_attr_t attributes, const Told& told,
                            [[maybe_unused]] dnnl_data_type_t type, std::span<const float> /*constants*/) {
  const auto& [role, mask, groups, source] = told.attribute;
  const int argument = onednn::macro_of(told.argument) + source;
  const bool scales = role == Attribute::Role::scales;
#if DNNL_VERSION_MINOR >= 11
  if (role == Attribute::Role::mx_scales)
    return dnnl_primitive_attr_set_scales_v3(attributes, argument, mask, rank(groups), groups.data(), type, 0,
                                             dnnl_quantization_mode_dynamic_mx);
#endif
#if DNNL_VERSION_MINOR >= 10
  if (role == Attribute::Role::reductions)
    return dnnl_primitive_attr_set_precomputed_reductions(attributes, argument, mask, rank(groups),
                                                          groups.data(), type);
#endif
#if DNNL_VERSION_MINOR >= 5
  return (scales ? dnnl_primitive_attr_set_scales : dnnl_primitive_attr_set_zero_points)(
      attributes, argument, mask, rank(groups), groups.data(), type);
#else
  return (scales ? dnnl_primitive_attr_set_scales_mask : dnnl_primitive_attr_set_zero_points_mask)(
      attributes, argument, mask);
#endif
}

int macro_of(const Told& told) {
  const int argument = onednn::macro_of(told.argument) + told.attribute.source;
#if DNNL_VERSION_MINOR >= 10
  if (told.attribute.role == Attribute::Role::reductions)
    return argument | DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS;
#endif
  return argument | (told.attribute.role == Attribute::Role::zero_points ? DNNL_ARG_ATTR_ZERO_POINTS
                                                                         : DNNL_ARG_ATTR_SCALES);
}

dnnl_status_t set_arithmetic(dnnl_primitive_attr_t attributes, std::string_view fpmath,
                             [[maybe_unused]] bool decompresses,
                             [[maybe_unused]] std::string_view accumulation) {
#if DNNL_VERSION_MINOR >= 4
  static const Names<dnnl_accumulation_mode_t> modes{{"relaxed", dnnl_accumulation_mode_relaxed},
                                                     {"any", dnnl_accumulation_mode_any},
                                                     {"f32", dnnl_accumulation_mode_f32},
                                                     {"f16", dnnl_accumulation_mode_f16},
                                                     {"s32", dnnl_accumulation_mode_s32}};
  dnnl_primitive_attr_set_accumulation_mode(attributes, value_of(modes, accumulation));
  return dnnl_primitive_attr_set_fpmath_mode_v2(attributes, value_of(fpmath_names(), fpmath),
                                                decompresses ? 1 : 0);
#else
  return dnnl_primitive_attr_set_fpmath_mode(attributes, value_of(fpmath_names(), fpmath));
#endif
}

const Creators& creators() {
  using enum Argument;
  static const Creators table {
    {"reorder",
     [](C c) {
       return dnnl_reorder_primitive_desc_create(c.result, c[src], engine(), c[dst], engine(), c.attributes);
     }},
        {"sum",
         [](C c) {
           const auto all = c.all(multiple_src);
           return forward(c, dnnl_sum_primitive_desc_create, c[dst], static_cast<int>(all.size()),
                          c.problem.recipe.reals("scales").data(), all.data());
         }},
        {"concat",
         [](C c) {
           const auto all = c.all(multiple_src);
           return forward(c, dnnl_concat_primitive_desc_create, c[dst], static_cast<int>(all.size()),
                          c.axis(), all.data());
         }},
        {"binary",
         [](C c) {
           return forward(c, dnnl_binary_primitive_desc_create, c.algorithm(), c[src], c[src_1], c[dst]);
         }},
        {"eltwise",
         [](C c) {
           const auto [alpha, beta] = alpha_and_beta(c);
           return forward(c, dnnl_eltwise_forward_primitive_desc_create, c.direction(), c.algorithm(), c[src],
                          c[dst], alpha, beta);
         }},
        {"eltwise_grad",
         [](C c) {
           const auto [alpha, beta] = alpha_and_beta(c);
           return backward(c, dnnl_eltwise_backward_primitive_desc_create, c.algorithm(), c[diff_src],
                           c[diff_dst], c[src], alpha, beta);
         }},
        {"conv",
         [](C c) {
           return forward(c, dnnl_convolution_forward_primitive_desc_create, c.direction(), c.algorithm(),
                          c[src], c[weights], c[bias], c[dst], c.dims("stride"), c.dims("dilation"),
                          c.dims("pad"), c.dims("pad_end"));
         }},
        {"conv_grad_data",
         [](C c) {
           return backward(c, dnnl_convolution_backward_data_primitive_desc_create, c.algorithm(),
                           c[diff_src], c[weights], c[diff_dst], c.dims("stride"), c.dims("dilation"),
                           c.dims("pad"), c.dims("pad_end"));
         }},
        {"conv_grad_weights",
         [](C c) {
           return backward(c, dnnl_convolution_backward_weights_primitive_desc_create, c.algorithm(), c[src],
                           c[diff_weights], nullptr, c[diff_dst], c.dims("stride"), c.dims("dilation"),
                           c.dims("pad"), c.dims("pad_end"));
         }},
        {"deconv",
         [](C c) {
           return forward(c, dnnl_deconvolution_forward_primitive_desc_create, c.direction(), c.algorithm(),
                          c[src], c[weights], c[bias], c[dst], c.dims("stride"), c.dims("dilation"),
                          c.dims("pad"), c.dims("pad_end"));
         }},
        {"dense",
         [](C c) {
           return forward(c, dnnl_inner_product_forward_primitive_desc_create, c.direction(), c[src],
                          c[weights], c[bias], c[dst]);
         }},
        {"dense_grad_data",
         [](C c) {
           return backward(c, dnnl_inner_product_backward_data_primitive_desc_create, c[diff_src], c[weights],
                           c[diff_dst]);
         }},
        {"dense_grad_weights",
         [](C c) {
           return backward(c, dnnl_inner_product_backward_weights_primitive_desc_create, c[src],
                           c[diff_weights], nullptr, c[diff_dst]);
         }},
        {"matmul",
         [](C c) {
           return forward(c, dnnl_matmul_primitive_desc_create, c[src], c[weights], c[bias], c[dst]);
         }},
        {"pool",
         [](C c) {
           return forward(c, dnnl_pooling_forward_primitive_desc_create, c.direction(), c.algorithm(), c[src],
                          c[dst], c.dims("stride"), c.dims("kernel"), c.dims("dilation"), c.dims("pad"),
                          c.dims("pad_end"));
         }},
        {"pool_grad",
         [](C c) {
           return backward(c, dnnl_pooling_backward_primitive_desc_create, c.algorithm(), c[diff_src],
                           c[diff_dst], c.dims("stride"), c.dims("kernel"), c.dims("dilation"), c.dims("pad"),
                           c.dims("pad_end"));
         }},
        {"softmax",
         [](C c) {
           return forward(c, dnnl_softmax_forward_primitive_desc_create, c.direction(), c.algorithm(), c[src],
                          c[dst], c.axis());
         }},
        {"softmax_grad",
         [](C c) {
           return backward(c, dnnl_softmax_backward_primitive_desc_create, c.algorithm(), c[diff_src],
                           c[diff_dst], c[dst], c.axis());
         }},
        {"reduction",
         [](C c) {
           return forward(c, dnnl_reduction_primitive_desc_create, c.algorithm(), c[src], c[dst], 0.F, 0.F);
         }},
        {"batch_norm",
         [](C c) {
           return forward(c, dnnl_batch_normalization_forward_primitive_desc_create, c.direction(), c[src],
                          c[dst], c.real("epsilon"), c.flags());
         }},
        {"batch_norm_grad",
         [](C c) {
           return backward(c, dnnl_batch_normalization_backward_primitive_desc_create, dnnl_backward,
                           c[diff_src] != nullptr ? c[diff_src] : c[diff_dst], c[diff_dst], c[src],
                           c.real("epsilon"), c.flags());
         }},
        {"layer_norm", [](C c) { return layer_normalization(c, c.flags()); }},
#if DNNL_VERSION_MINOR >= 3
        {"group_norm",
         [](C c) {
           return forward(c, dnnl_group_normalization_forward_primitive_desc_create, c.direction(), c[src],
                          c[dst], c.integer("groups"), c.real("epsilon"), c.flags());
         }},
#endif
#if DNNL_VERSION_MINOR >= 7
        {"select",
         [](C c) {
           return forward(c, dnnl_binary_primitive_desc_create_v2, c.algorithm(), c[src], c[src_1], c[src_2],
                          c[dst]);
         }},
#endif
#if DNNL_VERSION_MINOR >= 9
        {"rms_norm", [](C c) { return layer_normalization(c, c.flags() | dnnl_rms_norm); }},
#endif
        {"lrn",
         [](C c) {
           return forward(c, dnnl_lrn_forward_primitive_desc_create, c.direction(), c.algorithm(), c[src],
                          c[dst], c.integer("size"), c.real("alpha"), c.real("beta"), c.real("k"));
         }},
        {"prelu",
         [](C c) {
           return forward(c, dnnl_prelu_forward_primitive_desc_create, c.direction(), c[src], c[weights],
                          c[dst]);
         }},
        {"resample",
         [](C c) {
           return forward(c, dnnl_resampling_forward_primitive_desc_create, c.direction(), c.algorithm(),
                          nullptr, c[src], c[dst]);
         }},
        {"shuffle", [](C c) {
           return forward(c, dnnl_shuffle_forward_primitive_desc_create, c.direction(), c[src], c[dst],
                          c.axis(), c.integer("group_size"));
         }},
  };
  return table;
}

}  // namespace layoutfuzz::core::onednn::release

#endif
