#include "core/problem/saturation.hpp"

#include <algorithm>
#include <cmath>

namespace layoutfuzz::core::onednn {
namespace {

bool survive(const std::vector<double>& weights, DType source) {
  return std::all_of(weights.begin(), weights.end(), [&](double weight) {
    return std::fabs(weight) <= 64 && (source == DType::u8 || std::fmod(weight, 2) == 0);
  });
}

}  // namespace

std::optional<std::size_t> saturating_input(const Problem& problem, std::string_view kernel,
                                            const std::function<std::vector<double>(std::size_t)>& values) {
  const auto runs = [&](const char* part) { return kernel.find(part) != std::string::npos; };
  const DType source = problem.inputs[0].desc.dtype;
  if (!is_int8(source) || !is_int8(problem.inputs[1].desc.dtype) || runs("vnni") || runs("amx"))
    return std::nullopt;
  if (!survive(values(1), source)) return 1;
  // GEMM may put a signed source in the weights' place.
  if (source == DType::s8 && runs("gemm") && !survive(values(0), DType::u8)) return 0;
  return std::nullopt;
}

bool may_overflow(const Problem& problem, const std::function<std::vector<double>(std::size_t)>& values) {
  const Recipe& recipe = problem.recipe;
  if (!recipe.is("pool") || recipe.algorithm == "pooling_max" || problem.inputs[0].desc.dtype != DType::s32)
    return false;
  const auto taps = static_cast<double>(count(recipe.dims("kernel")));
  const std::vector<double> source = values(0);
  return std::any_of(source.begin(), source.end(),
                     [&](double value) { return std::fabs(value) * taps >= 0x1p31; });
}

}  // namespace layoutfuzz::core::onednn
