#include "core/runtime/quantization.hpp"

#include <algorithm>
#include <cmath>

#include <layoutfuzz/core/operators.hpp>

namespace layoutfuzz::core {
namespace {

using Sort = Quantization::Role;

Index group_along(const Quantization& quantization, std::size_t axis, std::size_t rank) {
  return quantization.groups.empty() || axis + 2 < rank ? 1 : quantization.groups[axis + 2 - rank];
}

// The target's shape, with 1 along the axes that all share.
Shape varying(const Quantization& quantization, Shape shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = (quantization.mask >> axis & 1) != 0 ? shape[axis] : 1;
  return shape;
}

// For each element of `shape`, which is the target's or `varying`, the number of its block.
Shape blocks_in(const Quantization& quantization, const Shape& shape) {
  Shape blocks{0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Index group =
        (quantization.mask >> axis & 1) != 0 ? group_along(quantization, axis, shape.size()) : shape[axis];
    Shape longer;
    longer.reserve(blocks.size() * shape[axis]);
    for (const Index outer : blocks) {
      for (Index i = 0; i < shape[axis]; ++i) longer.push_back(outer * (shape[axis] / group) + i / group);
    }
    blocks = std::move(longer);
  }
  return blocks;
}

// An array that broadcasts to the target, and has a value for each of its elements.
Array spread(const Quantization& quantization, const Shape& target, DType type) {
  const Shape shape = varying(quantization, target);
  const std::vector<double> given = quantization.values.read();
  std::vector<double> values;
  for (const Index block : blocks_in(quantization, shape)) values.push_back(given[block]);
  return Array::from(values, shape, type);
}

double greatest_of(DType type) { return type == DType::f4_e2m1 ? 6 : type == DType::f8_e4m3 ? 448 : 57344; }

void run_with_own_scales(const Definition& plain, const Quantization& dynamic, Output& output) {
  Output wide(plain.shape, DType::f32, std::nullopt);
  if (plain.reads_output()) wide = {copy(*output.array()).result(DType::f32), Request::write};
  run(plain, wide);
  std::vector<double> values = wide.array()->read(), scales(dynamic.values.size());
  const Shape blocks = blocks_in(dynamic, plain.shape);
  for (std::size_t i = 0; i < values.size(); ++i)
    scales[blocks[i]] = std::max(scales[blocks[i]], std::fabs(values[i]));
  const double greatest = greatest_of(output.dtype());
  const DType type = dynamic.values.dtype();
  for (double& scale : scales)
    scale = type == DType::e8m0 ? std::exp2(std::clamp(std::logb(scale) - std::logb(greatest), -127.0, 127.0))
                                : std::clamp(scale / greatest, 0x1p-9, greatest_of(type));
  scales = Array::from(scales, dynamic.values.shape(), type).read();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::clamp(values[i] / scales[blocks[i]], -greatest, greatest);
  copy(Array::from(scales, dynamic.values.shape())).through_fallback().into(dynamic.values);
  run(copy(Array::from(values, plain.shape)).through_fallback().definition(), output);
}

}  // namespace

void check(const Quantization& quantization, const Definition& definition) {
  const auto& [role, target, values, mask, groups] = quantization;
  const auto fail = [&](const std::string& cause) {
    throw Error(definition.name, "scales or zero points " + cause);
  };
  const bool of_result = target == Quantization::of_result;
  if (!of_result && (target < 0 || target >= std::ssize(definition.inputs) || role > Sort::zero_points))
    fail("of that role cannot belong to input " + std::to_string(target));
  for (const Quantization& other : definition.quantization) {
    const bool is_dynamic = of_result && other.target == target &&
                            std::max(role, other.role) == Sort::mx_scales &&
                            std::min(role, other.role) != Sort::output_scales;
    if (is_dynamic || (other.role == role && other.target == target)) fail("are given twice");
  }
  if (is_integer(values.dtype()) != (role == Sort::zero_points))
    fail("cannot be " + std::string(name_of(values.dtype())));
  const Shape& shape = of_result ? definition.shape : definition.inputs[target].array.shape();
  const std::size_t rank = shape.size();
  if (mask < 0 || mask >> rank != 0) fail("have a mask that does not fit shape " + to_string(shape));
  if (!groups.empty() &&
      (groups.size() != 2 || rank < 2 || mask >> (rank - 2) != 3 || std::min(groups[0], groups[1]) < 1 ||
       shape[rank - 2] % groups[0] != 0 || shape[rank - 1] % groups[1] != 0))
    fail("have groups that do not fit their mask, or the last two dims of " + to_string(shape));
  const Index blocks = count(varying(quantization, shape)) / count(groups);
  if (values.size() != blocks)
    fail("are " + std::to_string(values.size()) + ", not " + std::to_string(blocks));
}

void check_output(const Definition& definition, const Output& output) {
  const DType type = output.dtype();
  for (const PostOp& post : definition.posts) {
    const std::optional<DType> as = post.fused.old_type;
    if (as && as != type && !(is_int8(*as) && is_int8(type)))
      throw Error(definition.name,
                  "a post-op cannot read " + std::string(name_of(type)) + " as " + std::string(name_of(*as)));
  }
  for (const Quantization& one : definition.quantization) {
    if (one.target == Quantization::of_result && one.role != Sort::output_scales &&
        output.request() == Request::add)
      throw Error(definition.name,
                  "a quantized result cannot be added to the output; a post-op can add the output to it");
    if (one.role == Sort::mx_scales &&
        ((one.values.dtype() != DType::e8m0 && one.values.dtype() != DType::f8_e4m3) || !is_tiny(type) ||
         is_integer(type) || type == DType::e8m0))
      throw Error(
          definition.name,
          "scales that it computes must be e8m0 or f8_e4m3, and its output a float of eight or four bits");
  }
}

void run_dequantized(const Definition& definition, Output& output) {
  const DType type = output.dtype() == DType::f64 ? DType::f64 : DType::f32;
  Definition plain = definition;
  plain.quantization.clear();
  const Quantization* dynamic = nullptr;
  const auto apply = [&](Sort role, bool of_result, Binary function) {
    for (const Quantization& one : definition.quantization) {
      if (one.role == Sort::mx_scales) dynamic = &one;
      if (one.role != role || (one.target == Quantization::of_result) != of_result) continue;
      if (of_result) {
        plain.posts.insert(role == Sort::output_scales ? plain.posts.begin() : plain.posts.end(),
                           {{algorithm_of(function)}, {spread(one, plain.shape, type)}, {}, function});
        continue;
      }
      Array& x = plain.inputs[one.target].array;
      Operation step = binary(function, x, spread(one, x.shape(), type));
      x = (definition.avoids_onednn ? step.through_fallback() : step).result(type);
    }
  };
  apply(Sort::zero_points, false, Binary::sub);
  apply(Sort::scales, false, Binary::mul);
  apply(Sort::output_scales, true, Binary::mul);
  apply(Sort::scales, true, Binary::div);
  apply(Sort::zero_points, true, Binary::add);
  return dynamic != nullptr ? run_with_own_scales(plain, *dynamic, output) : run(plain, output);
}

}  // namespace layoutfuzz::core
