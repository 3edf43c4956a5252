// Scales, zero points and run-time dims, as each release is told of them.
#pragma once

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// The same attribute of an array of shape `from`, for a primitive that knows the array by the dims `to`.
/// Nothing if no mask says that.
std::optional<Attribute> seen_under(Attribute attribute, const Shape& from, const Shape& to);

/// An attribute in the terms of one release, which has `output_scales` only before 3.0.
struct ReleaseAttribute {
  Argument argument = Argument::src;
  Attribute attribute;
  bool is_constant = false;  ///< the fast kernels want its values when the primitive is made
  bool is_on_host = false;   ///< it is one number, which oneDNN takes by value
};

/// Nothing if that release has no attribute that means the same.
std::optional<ReleaseAttribute> attribute_for_release(Release release, const Problem& problem,
                                                      const Operand& attribute);

/// The first release that has every type, attribute, mode and post-op of a problem, and its kind.
Release first_release(const Problem& problem);

/// Of its kind and its algorithm alone.
Release first_release(const Recipe& recipe);

/// The dims of a matmul's operand that only a run is told, as a mask.
int runtime_mask(const Problem& problem, const Operand& operand);

/// The bytes from the start of compensated weights to their sums, and those sums, from the elements at
/// `data`.
std::size_t start_of_compensation(const Desc& desc);
std::vector<std::int32_t> compensation_of(const Desc& desc, const std::byte* data);

}  // namespace layoutfuzz::core::onednn
