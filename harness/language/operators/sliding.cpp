#include "harness/language/operators/sliding.hpp"

#include <fmt/core.h>

namespace layoutfuzz {

std::vector<Key> with_window_keys(std::vector<Key> first) {
  Key pad_end = Key::dims("pad_end", std::nullopt, 0);
  pad_end.defaults_to = "pad";
  first.insert(first.end(),
               {Key::dims("stride", 1, 1), Key::dims("dilation", 1, 1), Key::dims("pad", 0, 0), pad_end});
  return first;
}

Shape spatial_key(const Step& step, std::string_view key, std::size_t rank) {
  Shape dims = step.integers(key);
  if (dims.size() == 1) dims.resize(rank, dims[0]);
  if (dims.size() != rank) Signature{step}.fail(fmt::format("{}={} needs {} dims", key, print(dims), rank));
  for (const Index dim : dims) {
    if (dim > 1 << 20)
      Signature{step}.fail(fmt::format("{}={} is above the limit of 2^20", key, print(dims)));
  }
  return dims;
}

reference::Window window_of(const Step& step, const Shape& kernel) {
  const auto key = [&](std::string_view name) { return spatial_key(step, name, kernel.size()); };
  return {kernel, key("stride"), key("dilation"), key("pad")};
}

Shape slid_shape(const Signature& s, const Shape& image, const Shape& kernel, Index channels,
                 bool transposed) {
  const reference::Window window = window_of(s.step, kernel);
  const Shape pad_end = spatial_key(s.step, "pad_end", kernel.size());
  Shape shape{image[0], channels};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const Index length = image[axis + 2];
    const Index overhang = (kernel[axis] - 1) * window.dilation[axis] + 1 - window.pad[axis] - pad_end[axis];
    const Index result = transposed ? (length - 1) * window.stride[axis] + overhang
                                    : (length - overhang) / window.stride[axis] + 1;
    if (length == 0 || kernel[axis] == 0 || result < 1 || (!transposed && length < overhang)) {
      s.fail(fmt::format("kernel {} with this padding gives no result on {}", print(kernel), print(image)));
    }
    shape.push_back(result);
  }
  return shape;
}

}  // namespace layoutfuzz
