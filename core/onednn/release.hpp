#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/onednn/desc.hpp"
#include "core/problem/attributes.hpp"

namespace layoutfuzz::core::onednn::release {
// Everything that differs between oneDNN 2.6 and 3.x. release2.cpp or release3.cpp defines it, but for
// the table of creators.cpp, which serves both.

// Each of these gives null where oneDNN refuses.
Md md_by_tag(const Shape& dims, dnnl_data_type_t type, dnnl_format_tag_t tag);
Md md_by_strides(const Shape& dims, dnnl_data_type_t type, const Shape& strides);
Md md_derived(const Md& parent, const Derivation& derivation);
Md md_compensated(const Md& plain, const Compensation& compensation);

/// A copy of a descriptor that a query gave. Null for the empty one.
Md md_copy(Md::element_type* md);

/// Nothing for an opaque format.
std::optional<Layout> layout_of(const Md& md);
Index offset_of(const Md& md);
dnnl_data_type_t type_of(const Md& md);

/// Appends a sum or an eltwise post-op.
dnnl_status_t append(dnnl_post_ops_t posts, const Post& post);
dnnl_status_t append_select(dnnl_post_ops_t posts, const Md& other, const Md& condition);

/// Appends a depthwise convolution in f32.
dnnl_status_t append_depthwise(dnnl_post_ops_t posts, bool has_bias, Index kernel, Index stride, Index pad);

/// Four bytes that a primitive wants as an argument each time it runs.
struct Constant {
  int argument;
  DType dtype;
  double value;
};

/// Makes a reorder compute `(x - zero_point) * scale`.
std::vector<Constant> set_quantization(dnnl_primitive_attr_t attributes, float scale,
                                       std::int32_t zero_point);

/// Announces an operand that holds scales or zero points. `constants` are their values, if it is told those
/// now.
dnnl_status_t set_attribute(dnnl_primitive_attr_t attributes, const ReleaseAttribute& told,
                            dnnl_data_type_t type, std::span<const float> constants);

/// A memory object that holds one number by value, and the call that copies a number into it. From 3.10.
dnnl_status_t make_host_scalar(dnnl_memory_t* memory, dnnl_data_type_t type);
void set_host_scalar(dnnl_memory_t memory, const void* number);

/// Under which DNNL_ARG_* a run is given that operand.
int macro_of(const ReleaseAttribute& told);

/// With `decompresses`, a primitive may convert integer weights to floats.
dnnl_status_t set_arithmetic(dnnl_primitive_attr_t attributes, std::string_view fpmath, bool decompresses,
                             std::string_view accumulation);

/// A problem in the terms of oneDNN's C API.
struct Creation {
  using Pointer = Md::element_type*;

  const Problem& problem;
  std::span<const Md> mds;  ///< of its inputs, then of its outputs
  const_dnnl_primitive_attr_t attributes;
  const_dnnl_primitive_desc_t hint;  ///< the forward primitive descriptor of a gradient
  dnnl_primitive_desc_t* result;
  std::vector<std::string>& passed;  ///< gets the kernel of each implementation that is passed over

  /// All the descriptors that an argument has, and the first of them or null.
  std::vector<Pointer> all(Argument argument) const;
  Pointer operator[](Argument argument) const;

  dnnl_alg_kind_t algorithm() const;
  dnnl_prop_kind_t direction() const;
  unsigned flags() const;
  int axis() const { return static_cast<int>(integer("axis")); }
  Index integer(std::string_view name) const { return problem.recipe.integer(name); }
  float real(std::string_view name) const { return problem.recipe.real(name); }
  const Index* dims(std::string_view name) const { return problem.recipe.dims(name).data(); }
};

/// How the release makes the primitive descriptor of each kind that it has.
using Creators = std::map<std::string_view, dnnl_status_t (*)(const Creation&)>;
const Creators& creators();

}  // namespace layoutfuzz::core::onednn::release
