#include "core/onednn/names.hpp"
#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"

#if DNNL_VERSION_MAJOR < 3

namespace layoutfuzz::core::onednn::release {
namespace {

template <class Init, class... Parameters>
Md made(Init init, Parameters... parameters) {
  auto md = std::make_shared<dnnl_memory_desc_t>();
  return init(md.get(), parameters...) == dnnl_success ? md : nullptr;
}

int rank(const Shape& dims) { return static_cast<int>(dims.size()); }

using C = const Creation&;

// Fills an operation descriptor, and makes a primitive descriptor of it.
template <class Operation, class... Parameters, class... Given>
dnnl_status_t make(C c, dnnl_status_t (*init)(Operation*, Parameters...), Given... given) {
  Operation operation{};
  dnnl_status_t status = init(&operation, given...);
  if (status != dnnl_success) return status;
  dnnl_primitive_desc_iterator_t raw = nullptr;
  status = dnnl_primitive_desc_iterator_create(&raw, &operation, c.attributes, engine(), c.hint);
  const std::unique_ptr<dnnl_primitive_desc_iterator, dnnl_status_t (*)(dnnl_primitive_desc_iterator_t)>
      iterator(raw, dnnl_primitive_desc_iterator_destroy);
  for (int i = 0; status == dnnl_success && i < c.problem.recipe.passed_over(); ++i) {
    dnnl_primitive_desc_t passed = dnnl_primitive_desc_iterator_fetch(raw);
    c.passed.push_back(kernel_name(passed));
    dnnl_primitive_desc_destroy(passed);
    status = dnnl_primitive_desc_iterator_next(raw);
  }
  if (status == dnnl_success) *c.result = dnnl_primitive_desc_iterator_fetch(raw);
  return status;
}

template <class Init, class... Given>
dnnl_status_t make_convolution(C c, Init init, Given... given) {
  return make(c, init, given..., c.dims("stride"), c.dims("dilation"), c.dims("pad"), c.dims("pad_end"));
}

template <class Init, class... Given>
dnnl_status_t make_pooling(C c, Init init, Given... given) {
  return make(c, init, given..., c.dims("stride"), c.dims("kernel"), c.dims("dilation"), c.dims("pad"),
              c.dims("pad_end"));
}

std::vector<dnnl_memory_desc_t> sources(C c) {
  std::vector<dnnl_memory_desc_t> all;
  for (const auto* source : c.all(Argument::multiple_src)) all.push_back(*source);
  return all;
}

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

Md md_compensated(const Md& plain, const Compensation& compensation) {
  auto md = std::make_shared<dnnl_memory_desc_t>(*plain);
  md->extra.compensation_mask = compensation.for_signed_source;
  md->extra.asymm_compensation_mask = compensation.for_zero_point;
  if (compensation.for_signed_source != 0) md->extra.flags |= dnnl_memory_extra_flag_compensation_conv_s8s8;
  if (compensation.for_zero_point != 0)
    md->extra.flags |= dnnl_memory_extra_flag_compensation_conv_asymmetric_src;
  return md;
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

dnnl_status_t append(dnnl_post_ops_t posts, const Post& post) {
  if (post.is_sum())
    return dnnl_post_ops_append_sum_v3(
        posts, post.alpha, static_cast<std::int32_t>(post.beta),
        value_of(type_names(), post.old_type ? core::name_of(*post.old_type) : ""));
  return dnnl_post_ops_append_eltwise(posts, 1, value_of(algorithm_names(), post.algorithm), post.alpha,
                                      post.beta);
}

dnnl_status_t append_select(dnnl_post_ops_t /*posts*/, const Md& /*other*/, const Md& /*condition*/) {
  return dnnl_unimplemented;
}

std::vector<Constant> set_quantization(dnnl_primitive_attr_t attributes, float scale,
                                       std::int32_t zero_point) {
  if (scale != 1) dnnl_primitive_attr_set_output_scales(attributes, 1, 0, &scale);
  if (zero_point != 0) dnnl_primitive_attr_set_zero_points(attributes, DNNL_ARG_SRC, 1, 0, &zero_point);
  return {};
}

dnnl_status_t set_attribute(dnnl_primitive_attr_t attributes, const Told& told, dnnl_data_type_t /*type*/,
                            std::span<const float> constants) {
  const int argument = onednn::macro_of(told.argument), mask = told.attribute.mask;
  const float later = DNNL_RUNTIME_F32_VAL;
  const std::int32_t later_integer = DNNL_RUNTIME_S32_VAL;
  if (told.attribute.role == Attribute::Role::zero_points)
    return dnnl_primitive_attr_set_zero_points(attributes, argument, 1, mask, &later_integer);
  if (told.attribute.role == Attribute::Role::scales)
    return dnnl_primitive_attr_set_scales(attributes, argument, 1, mask, &later);
  if (!told.is_constant) constants = {&later, 1};
  return dnnl_primitive_attr_set_output_scales(attributes, std::ssize(constants), mask, constants.data());
}

int macro_of(const Told& told) {
  const Attribute::Role role = told.attribute.role;
  if (role == Attribute::Role::output_scales) return DNNL_ARG_ATTR_OUTPUT_SCALES;
  return onednn::macro_of(told.argument) |
         (role == Attribute::Role::scales ? DNNL_ARG_ATTR_INPUT_SCALES : DNNL_ARG_ATTR_ZERO_POINTS);
}

dnnl_status_t set_arithmetic(dnnl_primitive_attr_t attributes, std::string_view fpmath, bool /*decompresses*/,
                             std::string_view /*accumulation*/) {
  return dnnl_primitive_attr_set_fpmath_mode(attributes, value_of(fpmath_names(), fpmath));
}

// Where 2.6 has one descriptor for a source and its result, the caller notices if the result's differs.
const Creators& creators() {
  using enum Argument;
  static const Creators table{
      {"reorder",
       [](C c) {
         return dnnl_reorder_primitive_desc_create(c.result, c[src], engine(), c[dst], engine(),
                                                   c.attributes);
       }},
      {"sum",
       [](C c) {
         const auto all = sources(c);
         return dnnl_sum_primitive_desc_create(c.result, c[dst], static_cast<int>(all.size()),
                                               c.problem.recipe.reals("scales").data(), all.data(),
                                               c.attributes, engine());
       }},
      {"concat",
       [](C c) {
         const auto all = sources(c);
         return dnnl_concat_primitive_desc_create(c.result, c[dst], static_cast<int>(all.size()), c.axis(),
                                                  all.data(), c.attributes, engine());
       }},
      {"binary", [](C c) { return make(c, dnnl_binary_desc_init, c.algorithm(), c[src], c[src_1], c[dst]); }},
      {"eltwise",
       [](C c) {
         return make(c, dnnl_eltwise_forward_desc_init, c.direction(), c.algorithm(), c[src], c.real("alpha"),
                     c.real("beta"));
       }},
      {"eltwise_grad",
       [](C c) {
         return make(c, dnnl_eltwise_backward_desc_init, c.algorithm(), c[diff_dst], c[src], c.real("alpha"),
                     c.real("beta"));
       }},
      {"conv",
       [](C c) {
         return make_convolution(c, dnnl_dilated_convolution_forward_desc_init, c.direction(), c.algorithm(),
                                 c[src], c[weights], c[bias], c[dst]);
       }},
      {"conv_grad_data",
       [](C c) {
         return make_convolution(c, dnnl_dilated_convolution_backward_data_desc_init, c.algorithm(),
                                 c[diff_src], c[weights], c[diff_dst]);
       }},
      {"conv_grad_weights",
       [](C c) {
         return make_convolution(c, dnnl_dilated_convolution_backward_weights_desc_init, c.algorithm(),
                                 c[src], c[diff_weights], nullptr, c[diff_dst]);
       }},
      {"deconv",
       [](C c) {
         return make_convolution(c, dnnl_dilated_deconvolution_forward_desc_init, c.direction(),
                                 c.algorithm(), c[src], c[weights], c[bias], c[dst]);
       }},
      {"dense",
       [](C c) {
         return make(c, dnnl_inner_product_forward_desc_init, c.direction(), c[src], c[weights], c[bias],
                     c[dst]);
       }},
      {"dense_grad_data",
       [](C c) {
         return make(c, dnnl_inner_product_backward_data_desc_init, c[diff_src], c[weights], c[diff_dst]);
       }},
      {"dense_grad_weights",
       [](C c) {
         return make(c, dnnl_inner_product_backward_weights_desc_init, c[src], c[diff_weights], nullptr,
                     c[diff_dst]);
       }},
      {"matmul", [](C c) { return make(c, dnnl_matmul_desc_init, c[src], c[weights], c[bias], c[dst]); }},
      {"pool",
       [](C c) {
         return make_pooling(c, dnnl_pooling_v2_forward_desc_init, c.direction(), c.algorithm(), c[src],
                             c[dst]);
       }},
      {"pool_grad",
       [](C c) {
         return make_pooling(c, dnnl_pooling_v2_backward_desc_init, c.algorithm(), c[diff_src], c[diff_dst]);
       }},
      {"softmax",
       [](C c) {
         return make(c, dnnl_softmax_v2_forward_desc_init, c.direction(), c.algorithm(), c[src], c[dst],
                     c.axis());
       }},
      {"softmax_grad",
       [](C c) {
         return make(c, dnnl_softmax_v2_backward_desc_init, c.algorithm(), c[diff_src], c[diff_dst], c[dst],
                     c.axis());
       }},
      {"reduction",
       [](C c) { return make(c, dnnl_reduction_desc_init, c.algorithm(), c[src], c[dst], 0.F, 0.F); }},
      {"batch_norm",
       [](C c) {
         return make(c, dnnl_batch_normalization_forward_desc_init, c.direction(), c[src], c.real("epsilon"),
                     c.flags());
       }},
      {"batch_norm_grad",
       [](C c) {
         return make(c, dnnl_batch_normalization_backward_desc_init, dnnl_backward, c[diff_dst], c[src],
                     c.real("epsilon"), c.flags());
       }},
      {"layer_norm",
       [](C c) {
         return make(c, dnnl_layer_normalization_forward_desc_init, c.direction(), c[src], nullptr,
                     c.real("epsilon"), c.flags());
       }},
      {"lrn",
       [](C c) {
         return make(c, dnnl_lrn_forward_desc_init, c.direction(), c.algorithm(), c[src], c.integer("size"),
                     c.real("alpha"), c.real("beta"), c.real("k"));
       }},
      {"prelu", [](C c) { return make(c, dnnl_prelu_forward_desc_init, c.direction(), c[src], c[weights]); }},
      {"resample",
       [](C c) {
         return make(c, dnnl_resampling_forward_desc_init, c.direction(), c.algorithm(), nullptr, c[src],
                     c[dst]);
       }},
      {"shuffle",
       [](C c) {
         return make(c, dnnl_shuffle_forward_desc_init, c.direction(), c[src], c.axis(),
                     c.integer("group_size"));
       }},
  };
  return table;
}

}  // namespace layoutfuzz::core::onednn::release

#endif
