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

std::optional<std::size_t> saturating_input(const Primitive& primitive,
                                            const std::function<std::vector<double>(std::size_t)>& values) {
  const auto runs = [&](const char* part) { return primitive.kernel().find(part) != std::string::npos; };
  if (!is_int8(primitive.input(1).dtype) || runs("vnni") || runs("amx")) return std::nullopt;
  const DType source = primitive.input(0).dtype;
  if (!survive(values(1), source)) return 1;
  // GEMM may put a signed source in the weights' place.
  if (source == DType::s8 && runs("gemm") && !survive(values(0), DType::u8)) return 0;
  return std::nullopt;
}

}  // namespace layoutfuzz::core::onednn
