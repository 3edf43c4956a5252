#pragma once

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {

/// Picks a kernel for images of that shape and sets the step's stride, dilation and padding, so that there
/// is a result. Unless `wide`, the padding is narrower than the kernel.
Shape pick_window(Builder& builder, const Shape& image, bool transposed, bool wide);

}  // namespace layoutfuzz
