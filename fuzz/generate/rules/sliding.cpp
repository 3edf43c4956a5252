#include "fuzz/generate/rules/sliding.hpp"

#include <algorithm>

#include "fuzz/generate/keys.hpp"

namespace layoutfuzz {
namespace {

// Windows that overlap, that tile the image, or that cover it. The last one may hang over the edge.
Shape pick_even_window(Builder& builder, const Shape& image, bool transposed) {
  Random& random = builder.random();
  const Index longest = *std::max_element(image.begin() + 2, image.end());
  const Index taps = transposed ? random.between(1, 4)
                                : random.pick<Index>({1, 2, 2, 3, 3, 3, random.between(4, 9),
                                                      random.between(4, 9), longest, longest});
  const Index step = random.pick<Index>({1, 2, taps});
  const bool padded = random.percent(40), hangs_over = !transposed && random.percent(25);
  Shape kernel, pad, pad_end;
  for (std::size_t axis = 2; axis < image.size(); ++axis) {
    const Index own =
        kernel.emplace_back(transposed || (padded && taps < 4) ? taps : std::min(taps, image[axis]));
    pad.push_back(padded ? (transposed ? own - 1 : own) / 2 : 0);
    pad_end.push_back(hangs_over ? std::min(pad.back() + step - 1, own - 1) : pad.back());
  }
  const std::size_t axes = kernel.size();
  builder.step()
      .set("stride", Shape(axes, step))
      .set("dilation", Shape(axes, 1))
      .set("pad", pad)
      .set("pad_end", pad_end);
  return kernel;
}

}  // namespace

Shape pick_window(Builder& builder, const Shape& image, bool transposed, bool wide) {
  Random& random = builder.random();
  if (happens(random, builder.profile().shapes.even_window))
    return pick_even_window(builder, image, transposed);
  const bool pointwise = random.percent(25), strided = random.percent(45), dilated = random.percent(20);
  const bool padded = random.percent(pointwise ? 25 : 60), uneven = random.percent(40);
  const bool is_far = random.percent(3 * builder.profile().shapes.long_tail);
  const std::size_t far_axis = is_far ? random.between(2, std::ssize(image) - 1) : 0;
  wide = wide && random.percent(pointwise || is_far ? 100 : 25);
  Shape kernel, stride, dilation, pad, pad_end;
  for (std::size_t axis = 2; axis < image.size(); ++axis) {
    // One axis at most has numbers from the long tail, so that the result stays small.
    const auto or_far = [&](Index usual, Index low, Index high) {
      return axis == far_axis && random.percent(40) ? long_tail(random, low, high) : usual;
    };
    Index taps = pointwise ? 1 : or_far(random.pick({1, 2, 2, 3, 3, 3, 4, 5, 7}), 8, 33);
    if (count(kernel) * taps > 36) taps = 1;
    const Index step = or_far(strided ? random.pick({1, 2, 2, 2, 3, 4}) : 1, 5, 32),
                gap = dilated ? or_far(random.between(1, 3), 4, 24) : 1, span = (taps - 1) * gap + 1;
    const Index usual = !padded ? 0 : wide ? span + random.pick({0, 1, 3, 8, 16}) : span - 1;
    const Index most = wide ? or_far(usual, 24, 300) : usual;
    Index before = random.between(0, most), after = uneven ? random.between(0, most) : before;
    if (transposed) {
      const Index spare = (image[axis] - 1) * step + span - 1;
      before = std::min(before, spare);
      after = std::min(after, spare - before);
    } else {
      taps = std::min(taps, (image[axis] + before + after - 1) / gap + 1);
    }
    kernel.push_back(taps);
    stride.push_back(step);
    dilation.push_back(gap);
    pad.push_back(wide ? before : std::min(before, (taps - 1) * gap));
    pad_end.push_back(wide ? after : std::min(after, (taps - 1) * gap));
  }
  builder.step().set("stride", stride).set("dilation", dilation).set("pad", pad).set("pad_end", pad_end);
  return kernel;
}

}  // namespace layoutfuzz
