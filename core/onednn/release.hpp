#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn::release {
// Everything that differs between oneDNN 2.6 and 3.x. The build takes release2.cpp or release3.cpp.

// Each of these gives null where oneDNN refuses.
Md md_by_tag(const Shape& dims, dnnl_data_type_t type, dnnl_format_tag_t tag);
Md md_by_strides(const Shape& dims, dnnl_data_type_t type, const Shape& strides);
Md md_derived(const Md& parent, const Derivation& derivation);

/// A copy of a descriptor that a query gave. Null for the empty one.
Md md_copy(Md::element_type* md);

/// Nothing for an opaque format.
std::optional<Layout> layout_of(const Md& md);
Index offset_of(const Md& md);
dnnl_data_type_t type_of(const Md& md);

/// Appends a sum or an eltwise post-op.
dnnl_status_t append(dnnl_post_ops_t posts, const Fused& post);

/// Four bytes that a primitive wants as an argument each time it runs.
struct Constant {
  int argument;
  DType dtype;
  double value;
};

/// Makes a reorder compute `(x - zero_point) * scale`.
std::vector<Constant> set_quantization(dnnl_primitive_attr_t attributes, float scale,
                                       std::int32_t zero_point);

/// The descriptors of a problem, by DNNL_ARG_*.
struct Arguments {
  std::map<int, Md> mds;

  /// Null if absent.
  Md::element_type* operator[](int argument) const {
    const auto found = mds.find(argument);
    return found == mds.end() ? nullptr : found->second.get();
  }

  /// The sources of a sum or a concat.
  std::vector<Md::element_type*> sources() const {
    std::vector<Md::element_type*> all;
    while (auto* md = (*this)[DNNL_ARG_MULTIPLE_SRC + static_cast<int>(all.size())]) all.push_back(md);
    return all;
  }
};

/// `hint` is the forward primitive descriptor of a gradient.
dnnl_status_t create(dnnl_primitive_desc_t* result, const Recipe& recipe, const Arguments& arguments,
                     const_dnnl_primitive_attr_t attributes, const_dnnl_primitive_desc_t hint);

}  // namespace layoutfuzz::core::onednn::release
