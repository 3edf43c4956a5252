#include "core/onednn/names.hpp"
#include "core/onednn/release.hpp"

#if DNNL_VERSION_MAJOR < 3

namespace layoutfuzz::core::onednn::release {
namespace {

template <class Init, class... Parameters>
Md made(Init init, Parameters... parameters) {
  auto md = std::make_shared<dnnl_memory_desc_t>();
  return init(md.get(), parameters...) == dnnl_success ? md : nullptr;
}

int rank(const Shape& dims) { return static_cast<int>(dims.size()); }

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

dnnl_status_t append_depthwise(dnnl_post_ops_t posts, bool has_bias, Index kernel, Index stride, Index pad) {
  return dnnl_post_ops_append_dw(posts, dnnl_f32, has_bias ? dnnl_f32 : dnnl_data_type_undef, dnnl_f32,
                                 kernel, stride, pad, 0, 0, nullptr);
}

std::vector<Constant> set_quantization(dnnl_primitive_attr_t attributes, float scale,
                                       std::int32_t zero_point) {
  if (scale != 1) dnnl_primitive_attr_set_output_scales(attributes, 1, 0, &scale);
  if (zero_point != 0) dnnl_primitive_attr_set_zero_points(attributes, DNNL_ARG_SRC, 1, 0, &zero_point);
  return {};
}

dnnl_status_t set_attribute(dnnl_primitive_attr_t attributes, const ReleaseAttribute& told,
                            dnnl_data_type_t /*type*/, std::span<const float> constants) {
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

dnnl_status_t make_host_scalar(dnnl_memory_t* /*memory*/, dnnl_data_type_t /*type*/) {
  return dnnl_unimplemented;
}

void set_host_scalar(dnnl_memory_t /*memory*/, const void* /*number*/) {}

int macro_of(const ReleaseAttribute& told) {
  const Attribute::Role role = told.attribute.role;
  if (role == Attribute::Role::output_scales) return DNNL_ARG_ATTR_OUTPUT_SCALES;
  return onednn::macro_of(told.argument) |
         (role == Attribute::Role::scales ? DNNL_ARG_ATTR_INPUT_SCALES : DNNL_ARG_ATTR_ZERO_POINTS);
}

dnnl_status_t set_arithmetic(dnnl_primitive_attr_t attributes, std::string_view fpmath, bool /*decompresses*/,
                             std::string_view /*accumulation*/) {
  return dnnl_primitive_attr_set_fpmath_mode(attributes, value_of(fpmath_names(), fpmath));
}

}  // namespace layoutfuzz::core::onednn::release

#endif
