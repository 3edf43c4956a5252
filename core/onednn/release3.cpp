#include <cstring>

#include "core/onednn/names.hpp"
#include "core/onednn/release.hpp"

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

dnnl_status_t append_depthwise(dnnl_post_ops_t posts, bool has_bias, Index kernel, Index stride, Index pad) {
  return dnnl_post_ops_append_dw(posts, dnnl_f32, has_bias ? dnnl_f32 : dnnl_data_type_undef, dnnl_f32,
                                 kernel, stride, pad);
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

dnnl_status_t set_attribute(dnnl_primitive_attr_t attributes, const ReleaseAttribute& told,
                            [[maybe_unused]] dnnl_data_type_t type, std::span<const float> /*constants*/) {
  const auto& [role, mask, groups, source] = told.attribute;
  const int argument = onednn::macro_of(told.argument) + source;
  const bool scales = role == Attribute::Role::scales;
#if DNNL_VERSION_MINOR >= 11
  if (role == Attribute::Role::mx_scales)
    return dnnl_primitive_attr_set_scales_v3(
        attributes, argument, mask, rank(groups), groups.data(), type, 0,
        type == dnnl_e8m0 ? dnnl_quantization_mode_dynamic_mx : dnnl_quantization_mode_dynamic_fp);
#endif
#if DNNL_VERSION_MINOR >= 10
  if (told.is_on_host)
    return (scales ? dnnl_primitive_attr_set_scales_v2 : dnnl_primitive_attr_set_zero_points_v2)(
        attributes, argument, 0, 0, groups.data(), type, 1);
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

dnnl_status_t make_host_scalar([[maybe_unused]] dnnl_memory_t* memory,
                               [[maybe_unused]] dnnl_data_type_t type) {
#if DNNL_VERSION_MINOR >= 10
  double zero = 0;
  return dnnl_memory_create_host_scalar(memory, made(dnnl_memory_desc_create_host_scalar, type).get(), &zero);
#else
  return dnnl_unimplemented;
#endif
}

void set_host_scalar([[maybe_unused]] dnnl_memory_t memory, [[maybe_unused]] const void* number) {
#if DNNL_VERSION_MINOR >= 10
  dnnl_memory_set_host_scalar_value(memory, number);
#endif
}

int macro_of(const ReleaseAttribute& told) {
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

}  // namespace layoutfuzz::core::onednn::release

#endif
