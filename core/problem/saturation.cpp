#include "core/problem/saturation.hpp"

#include <algorithm>
#include <cmath>

namespace layoutfuzz::core::onednn {
namespace {

double largest_of(const std::vector<double>& values, double shift = 0) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::fabs(value + shift));
  return largest;
}

// Two products of such factors fit 16 bits.
bool fits_in_pairs(double a, double b) { return 2 * a * b <= 32767; }

}  // namespace

std::optional<std::size_t> saturating_input(const Problem& problem, std::string_view kernel,
                                            const std::function<std::vector<double>(std::size_t)>& values) {
  const auto runs = [&](const char* part) { return kernel.find(part) != std::string::npos; };
  const DType source = problem.inputs[0].desc.dtype;
  // The reference kernel of recurrent networks calls GEMM.
  const bool is_recurrent = problem.recipe.has("cell"), is_naive = runs("ref") && !runs("+") && !is_recurrent;
  if (!is_int8(source) || !is_int8(problem.inputs[1].desc.dtype) || runs("vnni") || runs("amx") || is_naive)
    return std::nullopt;
  for (std::size_t i = 1; is_recurrent && i < problem.inputs.size(); ++i) {
    const Operand& x = problem.inputs[i];
    if (x.desc.dtype == DType::s8 && x.argument != Argument::src_iter &&
        !fits_in_pairs(largest_of(values(i)), 255))
      return 1;
  }
  if (is_recurrent) return std::nullopt;
  const std::vector<double> weights = values(1);
  const bool is_signed = source == DType::s8;
  const auto is_odd = [](double weight) { return (static_cast<int>(weight) & 1) != 0; };
  if (is_signed && std::any_of(weights.begin(), weights.end(), is_odd)) return 1;
  // A signed source is shifted to an unsigned one.
  const double largest = largest_of(weights);
  if (!fits_in_pairs(largest, 255) && !fits_in_pairs(largest, largest_of(values(0), is_signed ? 128 : 0)))
    return 1;
  // GEMM may shift the weights instead.
  if (is_signed && runs("gemm") && !fits_in_pairs(largest_of(values(0)), largest_of(weights, 128))) return 0;
  return std::nullopt;
}

bool may_overflow(const Problem& problem, const std::function<std::vector<double>(std::size_t)>& values) {
  const Recipe& recipe = problem.recipe;
  if (recipe.is("gemm") && problem.output().dtype == DType::s32) {
    const double offset = problem.find(Argument::bias) != nullptr ? largest_of(values(2)) : 0;
    const double old = problem.posts.empty() ? 0
                                             : largest_of(values(problem.inputs.size())) *
                                                   std::max(std::fabs(problem.posts[0].alpha), 1.F);
    return offset + old >= 0x1p30;
  }
  if (const Desc& source = problem.inputs[0].desc;
      recipe.algorithm == "reduction_mul" && is_integer(source.dtype) && count(source.dims) > 0)
    return std::pow(largest_of(values(0)), count(source.dims) / count(problem.output().dims)) >= 0x1p31;
  if (!recipe.is("pool") || recipe.algorithm == "pooling_max" || problem.inputs[0].desc.dtype != DType::s32)
    return false;
  const auto taps = static_cast<double>(count(recipe.dims("kernel")));
  const std::vector<double> source = values(0);
  return std::any_of(source.begin(), source.end(),
                     [&](double value) { return std::fabs(value) * taps >= 0x1p31; });
}

bool may_round(const Problem& problem, std::string_view kernel, Release release,
               const std::function<std::vector<double>(std::size_t)>& values) {
  const Recipe& recipe = problem.recipe;
  if (!recipe.is("pool_grad") || recipe.algorithm != "pooling_max" || problem.output().dtype != DType::bf16)
    return false;
  if (release >= "3.8" && kernel.starts_with("jit:avx")) return false;
  // The most windows that cover one element.
  double windows = 1;
  const Shape &taps = recipe.dims("kernel"), &stride = recipe.dims("stride"), &gaps = recipe.dims("dilation");
  for (std::size_t axis = 0; axis < taps.size(); ++axis) {
    const Index reach = (taps[axis] - 1) * (gaps[axis] + 1);
    windows *= static_cast<double>(
        std::min({taps[axis], reach / stride[axis] + 1, problem.inputs[1].desc.dims[axis + 2]}));
  }
  // bf16 holds each whole number up to 256.
  return windows > 1 && std::ranges::any_of(values(1), [&](double value) {
           return value != std::floor(value) || std::fabs(value) * windows > 256;
         });
}

}  // namespace layoutfuzz::core::onednn
