#pragma once

#include <layoutfuzz/harness/checker.hpp>
#include <layoutfuzz/reference/quantization.hpp>

namespace layoutfuzz {

/// The attribute of that operator which has that key, still without an array.
std::optional<Attribute> attribute_named(std::string_view key, const Operator& op);

/// In the order of the canonical form: by target, with the result last.
std::vector<Attribute> in_order(std::vector<Attribute> attributes);

inline reference::Blocks blocks_of(const Attribute& attribute) { return {attribute.mask, attribute.groups}; }

/// The usual shape of its array, for a target of that shape: the blocks along each axis of the mask.
Shape shape_for(const Attribute& attribute, const Shape& target);

/// Throws `InvalidProgram` unless the attributes of a step fit it. The result may not have been made yet.
void check_attributes(const Call& call, const Shape& result, DType result_type);

}  // namespace layoutfuzz
