#pragma once

#include <numeric>
#include <string>
#include <vector>

#include <layoutfuzz/core/array.hpp>

#include "core/onednn/observer.hpp"

namespace layoutfuzz::core::test {

using Values = std::vector<double>;

inline Array array_of(const Values& values, const Shape& shape, DType dtype = DType::f32,
                      std::string_view layout = {}) {
  return Array::from(values, shape, dtype, layout);
}

/// `size` values that count up from `first`.
inline Values counting(Index size, double first = 0) {
  Values values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// An f32 array whose elements are their own row-major positions.
inline Array numbered(const Shape& shape, std::string_view layout = {}) {
  return array_of(counting(count(shape)), shape, DType::f32, layout);
}

inline Array filled(double value, const Shape& shape, std::string_view layout = {}) {
  return array_of(Values(count(shape), value), shape, DType::f32, layout);
}

/// Records the kernels that this thread runs while it lives.
struct Launches {
  std::vector<std::string> kernels;  ///< the operators' own
  int staging = 0;

  Launches() {
    observer = [this](const Launch& launch) {
      staging += launch.staging ? 1 : 0;
      if (!launch.staging) kernels.emplace_back(launch.kernel);
    };
  }
  Launches(const Launches&) = delete;
  ~Launches() { observer = nullptr; }
};

}  // namespace layoutfuzz::core::test
