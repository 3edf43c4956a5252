#pragma once

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// Throws `InvalidProgram` unless the keys of an `array` step give contents that fit its type.
void check_fill(const Step& step, DType dtype);

/// The contents that an `array` step gives, in row-major order.
std::vector<double> fill(const Step& step, DType dtype, Index size);

/// The step's `fill=`, which by default comes from the array's name.
Index fill_seed(const Step& step);

}  // namespace layoutfuzz
