#include "harness/language/attributes.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

namespace layoutfuzz {
namespace {

using Role = Attribute::Role;

bool is_allowed(const Attribute& attribute, const Operator& op) {
  return attribute.target == Attribute::of_result
             ? op.traits.quantized_result
             : static_cast<std::size_t>(attribute.target) < op.traits.quantized_inputs;
}

[[noreturn]] void fail(const Step& step, const Attribute& attribute, const std::string& cause,
                       std::optional<Misfit> misfit = {}) {
  throw InvalidProgram(step.line, key_of(attribute, *step.op) + ": " + cause, std::move(misfit));
}

void check_blocks(const Step& step, const Attribute& attribute, const Shape& target) {
  const auto& [role, input, name, mask, groups] = attribute;
  const std::size_t rank = target.size();
  if (mask >> rank != 0)
    fail(step, attribute,
         fmt::format("mask {} has a bit for an axis that shape {} lacks", mask, print(target)));
  if (groups.empty()) return;
  if (rank < 2 || mask >> (rank - 2) != 3)
    fail(step, attribute,
         fmt::format("groups need a mask with the last two axes of shape {}, which {} is not", print(target),
                     mask));
  if (target[rank - 2] % groups[0] != 0 || target[rank - 1] % groups[1] != 0)
    fail(step, attribute,
         fmt::format("groups of {} do not divide the last two dims of shape {}", print(groups),
                     print(target)));
}

void check_written(const Step& step, const Attribute& attribute, const ArrayInfo& array, DType result_type) {
  if ((array.dtype != DType::e8m0 && array.dtype != DType::f8_e4m3) || is_integer(result_type) ||
      limits_of(result_type).low >= 0 || size_of(result_type) > 1) {
    fail(
        step, attribute,
        fmt::format("they must be e8m0 or f8_e4m3, and the result f8_e4m3, f8_e5m2 or f4_e2m1, not {} and {}",
                    name_of(array.dtype), name_of(result_type)));
  }
  if (step.attribute(Role::scales, Attribute::of_result) != nullptr ||
      step.attribute(Role::zero_points, Attribute::of_result) != nullptr)
    fail(step, attribute, "they cannot go with dst_scales= or dst_zero_points=");
}

}  // namespace

std::string key_of(const Attribute& attribute, const Operator& op) {
  if (attribute.role == Role::output_scales) return "output_scales";
  if (attribute.role == Role::mx_scales) return "mx_scales";
  const int target = attribute.target;
  const std::string owner = target == Attribute::of_result ? "dst"
                            : target == 0                  ? "src"
                            : op.traits.is_product         ? "weights"
                                                           : "src" + std::to_string(target);
  return owner + (attribute.role == Role::scales ? "_scales" : "_zero_points");
}

std::optional<Attribute> attribute_named(std::string_view key, const Operator& op) {
  int number = 1;
  if (key.starts_with("src")) std::from_chars(key.begin() + 3, key.end(), number);
  for (const int target : {Attribute::of_result, 0, std::max(number, 0)}) {
    for (const Role role : {Role::scales, Role::zero_points, Role::output_scales, Role::mx_scales}) {
      const Attribute attribute{role, target};
      const bool exists = target == Attribute::of_result || role <= Role::zero_points;
      if (exists && is_allowed(attribute, op) && key_of(attribute, op) == key) return attribute;
    }
  }
  return std::nullopt;
}

std::vector<Attribute> in_order(std::vector<Attribute> attributes) {
  const auto place = [](const Attribute& one) {
    return std::pair(static_cast<unsigned>(one.target), one.role);
  };
  std::sort(attributes.begin(), attributes.end(),
            [&](const Attribute& a, const Attribute& b) { return place(a) < place(b); });
  return attributes;
}

Shape shape_for(const Attribute& attribute, const Shape& target) {
  const Shape counts = blocks_of(attribute).counts(target);
  Shape shape;
  for (std::size_t axis = 0; axis < counts.size(); ++axis) {
    if ((attribute.mask >> axis & 1) != 0) shape.push_back(counts[axis]);
  }
  return shape.empty() ? Shape{1} : shape;
}

void check_attributes(const Call& call, const Shape& result, DType result_type) {
  const Step& step = call.step;
  for (std::size_t i = 0; i < step.attributes.size(); ++i) {
    const Attribute& attribute = step.attributes[i];
    const ArrayInfo& array = *call.attribute_operands[i];
    const bool of_result = attribute.target == Attribute::of_result;
    if (!is_allowed(attribute, *step.op) || attribute.target >= std::ssize(call.inputs))
      fail(step, attribute, "the step has no operand that takes them");
    if (step.attribute(attribute.role, attribute.target) != &attribute)
      fail(step, attribute, "they are given twice");
    if (of_result && attribute.role != Role::output_scales && step.request == Request::add)
      fail(step, attribute, "they cannot go with req=add; post=sum adds before them");
    if (attribute.is_written()) check_written(step, attribute, array, result_type);
    if (is_integer(array.dtype) != (attribute.role == Role::zero_points)) {
      fail(step, attribute,
           fmt::format("'{}' is {}, but they must be {}", array.name, name_of(array.dtype),
                       is_integer(array.dtype) ? "floats" : "integers"));
    }
    const Shape& target = of_result ? result : call.inputs[attribute.target]->shape();
    check_blocks(step, attribute, target);
    const Shape wanted = shape_for(attribute, target);
    if (count(array.shape()) == count(wanted)) continue;
    fail(step, attribute,
         fmt::format("'{}' has {} elements, but mask {}{} needs {} for shape {}", array.name,
                     count(array.shape()), attribute.mask,
                     attribute.groups.empty() ? "" : " in groups of " + print(attribute.groups),
                     count(wanted), print(target)),
         Misfit{array.name, wanted});
  }
}

}  // namespace layoutfuzz
