#pragma once

#include <utility>
#include <vector>

#include "core/operators/support.hpp"

namespace layoutfuzz::core {

/// A window over an image, checked, with its defaults filled in.
class Slider {
 public:
  /// `kernel` gives the number of spatial dims.
  Slider(std::string_view name, const Shape& kernel, const Window& window);

  const Shape& kernel() const { return sliding_.kernel; }

  /// With the window among its parameters.
  Recipe recipe(std::string_view kind, const char* algorithm) const;

  /// The shape of `channels` results over `image`, and the least image that gives `result`.
  Shape result_shape(const Shape& image, Index channels) const;
  Shape image_shape(const Shape& result, Index channels) const;

  struct Tap {
    Index element;  ///< in one plane of the image
    Index weight;   ///< in the kernel
  };

  /// What the window at one position of a result plane covers. Both shapes are whole, not planes.
  std::vector<Tap> taps(const Shape& image, const Shape& result, Index position) const;

  /// Whether some window covers nothing.
  bool has_empty_window(const Shape& image, const Shape& result) const;

 private:
  Index extent(std::size_t axis) const {
    return (sliding_.kernel[axis] - 1) * (sliding_.dilation[axis] + 1) + 1;
  }
  Index element(std::size_t axis, Index position, Index tap) const {
    return position * sliding_.stride[axis] - sliding_.pad[axis] + tap * (sliding_.dilation[axis] + 1);
  }

  std::string name_;
  struct {
    Shape kernel;
    Shape stride;
    Shape dilation;  // in oneDNN's terms, where 0 is dense
    Shape pad;
    Shape pad_end;
  } sliding_;
};

}  // namespace layoutfuzz::core
