#pragma once

#include "harness/lowering/describe.hpp"

namespace layoutfuzz::lowering {

/// What the memory of a problem held when it ran.
struct Held {
  /// In row-major order, for each input and then each output. One that is empty or missing gets the usual.
  std::vector<std::vector<double>> values;
  bool in_place = false;
};

/// A valid program whose last step is that problem on the bare subject. Throws `Unrunnable` if the language
/// cannot state it.
Program to_program(const dnn::Problem& problem, const Held& held = {});

}  // namespace layoutfuzz::lowering
