#include "core/operators/sliding.hpp"

#include <algorithm>

namespace layoutfuzz::core {

Slider::Slider(std::string_view name, const Shape& kernel, const Window& window) : name_(name) {
  const auto filled = [&](const char* what, const Shape& given, const Shape& otherwise, Index least) {
    const Shape& dims = given.empty() ? otherwise : given;
    if (dims.size() != kernel.size() ||
        std::any_of(dims.begin(), dims.end(), [&](Index dim) { return dim < least || dim > 1 << 27; })) {
      throw Error(name, std::string(what) + " " + to_string(dims) + " needs " +
                            std::to_string(kernel.size()) + " dims from " + std::to_string(least) +
                            " to 2^27");
    }
    return dims;
  };
  const Shape ones(kernel.size(), 1);
  sliding_.kernel = filled("kernel", kernel, {}, 1);
  sliding_.stride = filled("stride", window.stride, ones, 1);
  sliding_.dilation = filled("dilation", window.dilation, ones, 1);
  for (Index& gap : sliding_.dilation) --gap;
  sliding_.pad = filled("pad", window.pad, Shape(kernel.size(), 0), 0);
  sliding_.pad_end = filled("pad_end", window.pad_end, sliding_.pad, 0);
}

Recipe Slider::recipe(std::string_view kind, const char* algorithm) const {
  const auto& [kernel, stride, dilation, pad, pad_end] = sliding_;
  Recipe made(kind, algorithm,
              {{"stride", stride}, {"dilation", dilation}, {"pad", pad}, {"pad_end", pad_end}});
  if (made.has("kernel")) made.set("kernel", kernel);
  return made;
}

Shape Slider::result_shape(const Shape& image, Index channels) const {
  check_rank(name_, image, sliding_.kernel.size() + 2, sliding_.kernel.size() + 2);
  Shape result{image[0], channels};
  for (std::size_t axis = 0; axis < sliding_.kernel.size(); ++axis) {
    const Index room = image[axis + 2] + sliding_.pad[axis] + sliding_.pad_end[axis] - extent(axis);
    if (room < 0 || image[axis + 2] == 0)
      throw Error(name_, "kernel " + to_string(sliding_.kernel) + " does not fit image " + to_string(image));
    result.push_back(room / sliding_.stride[axis] + 1);
  }
  return result;
}

Shape Slider::image_shape(const Shape& result, Index channels) const {
  check_rank(name_, result, sliding_.kernel.size() + 2, sliding_.kernel.size() + 2);
  Shape image{result[0], channels};
  for (std::size_t axis = 0; axis < sliding_.kernel.size(); ++axis) {
    image.push_back((result[axis + 2] - 1) * sliding_.stride[axis] + extent(axis) - sliding_.pad[axis] -
                    sliding_.pad_end[axis]);
    if (image.back() < 1 || result[axis + 2] == 0)
      throw Error(name_, "the padding leaves nothing of " + to_string(result));
  }
  return image;
}

std::vector<Slider::Tap> Slider::taps(const Shape& image, const Shape& result, Index position) const {
  std::vector<Tap> found{{0, 0}};
  for (std::size_t axis = 0; axis < sliding_.kernel.size(); ++axis) {
    const Index here = position / count_from(result, static_cast<Index>(axis) + 3) % result[axis + 2];
    std::vector<Tap> longer;
    for (const Tap& outer : found) {
      for (Index tap = 0; tap < sliding_.kernel[axis]; ++tap) {
        const Index at = element(axis, here, tap);
        if (at >= 0 && at < image[axis + 2])
          longer.push_back(
              {outer.element * image[axis + 2] + at, outer.weight * sliding_.kernel[axis] + tap});
      }
    }
    found = std::move(longer);
  }
  return found;
}

bool Slider::has_empty_window(const Shape& image, const Shape& result) const {
  for (std::size_t axis = 0; axis < sliding_.kernel.size(); ++axis) {
    for (Index position = 0; position < result[axis + 2]; ++position) {
      Index tap = 0;
      while (tap < sliding_.kernel[axis] && element(axis, position, tap) < 0) ++tap;
      if (tap == sliding_.kernel[axis] || element(axis, position, tap) >= image[axis + 2]) return true;
    }
  }
  return false;
}

}  // namespace layoutfuzz::core
