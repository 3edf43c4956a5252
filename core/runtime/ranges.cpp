#include "core/runtime/ranges.hpp"

#include <algorithm>
#include <cmath>

#include "core/problem/saturation.hpp"

namespace layoutfuzz::core {
namespace {

bool has_int8_weights(const Definition& definition) {
  return std::any_of(definition.inputs.begin(), definition.inputs.end(), [](const Operand& input) {
    return input.role == Role::weights && is_int8(input.array.dtype());
  });
}

// corpus/known/lrn-cube-overflows.lf: the power of 3/4 is taken as the fourth root of a cube.
bool cubes_its_base(const onednn::Recipe& recipe) { return recipe.is("lrn") && recipe.real("beta") == 0.75F; }

bool has_finite_cube(const onednn::Recipe& lrn, const Array& x) {
  constexpr double largest_base = 1e12;
  const double k = std::fabs(lrn.real("k")), alpha = std::fabs(lrn.real("alpha"));
  const std::vector<double> values = x.read();
  return std::all_of(values.begin(), values.end(),
                     [&](double value) { return k + alpha * value * value < largest_base; });
}

}  // namespace

bool has_limited_range(const Definition& definition) {
  return has_int8_weights(definition) || cubes_its_base(*definition.recipe);
}

bool is_in_range(const Definition& definition, const onednn::Primitive& primitive) {
  const std::vector<Operand>& inputs = definition.inputs;
  if (cubes_its_base(*definition.recipe)) return has_finite_cube(*definition.recipe, inputs[0].array);
  return !has_int8_weights(definition) ||
         !onednn::saturating_input(primitive.problem(), primitive.kernel(),
                                   [&](std::size_t i) { return inputs[i].array.read(); });
}

}  // namespace layoutfuzz::core
