// The tight loop: for a large sum of products, the very numbers and bounds of the naive reference, in a small
// part of its time and memory.
#pragma once

#include "harness/oracle/factor.hpp"

namespace layoutfuzz::tight {

/// With fewer multiply-adds than this, the naive reference takes milliseconds.
inline constexpr double least_work = 1e6;

/// So many of its multiply-adds take about as long as one of the naive reference.
inline constexpr double speedup = 16;

/// Whether it is for this step, whose result has that shape. `least` stands for `least_work`.
bool takes(const Call& call, const Shape& shape, double least = least_work);

/// The bytes that it needs beside the result, at most.
double memory_for(const Call& call, const Shape& shape);

enum class Bounds {
  none,  ///< each sum counts as exact, which is quicker. A result that passes so passes the reference too
  all,
};

/// What the operator's formula gives; with `arithmetic`, what `reference::product` makes of that.
reference::Result evaluate(const Call& call, Factor a, Factor b, const reference::Tensor* bias,
                           const reference::Arithmetic* arithmetic, Bounds bounds);

/// `expect`, with a choice of bounds for the tight loop. It takes what it can if `least` is 0, and nothing if
/// that is infinite.
std::optional<Expectation> expect(const Call& call, const std::vector<Expected>& storages, bool infinities,
                                  Bounds bounds, double least = least_work);

}  // namespace layoutfuzz::tight
