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

/// What the operator's formula gives; with `arithmetic`, what `reference::product` makes of that.
reference::Result evaluate(const Call& call, Factor a, Factor b, const reference::Tensor* bias,
                           const reference::Arithmetic* arithmetic);

/// `expect`, with another `least_work`: 0 for the tight loop wherever it can, and infinity for never.
std::optional<Expectation> expect(const Call& call, const std::vector<Expected>& storages, bool infinities,
                                  double least);

}  // namespace layoutfuzz::tight
