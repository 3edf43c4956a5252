#include "fuzz/generate/rules/sliding.hpp"

#include <algorithm>

namespace layoutfuzz {

Shape pick_window(Builder& builder, const Shape& image, bool transposed, bool wide) {
  Random& random = builder.random();
  const bool pointwise = random.percent(25), strided = random.percent(45), dilated = random.percent(20);
  const bool padded = random.percent(pointwise ? 25 : 60), uneven = random.percent(40);
  wide = wide && random.percent(pointwise ? 100 : 25);
  Shape kernel, stride, dilation, pad, pad_end;
  for (std::size_t axis = 2; axis < image.size(); ++axis) {
    Index taps = pointwise ? 1 : random.pick({1, 2, 2, 3, 3, 3, 4, 5, 7});
    if (count(kernel) * taps > 36) taps = 1;
    const Index step = strided ? random.pick({1, 2, 2, 2, 3, 4}) : 1,
                gap = dilated ? random.between(1, 3) : 1;
    const Index span = (taps - 1) * gap + 1, most = !padded ? 0
                                                    : wide  ? span + random.pick({0, 1, 3, 8, 16})
                                                            : span - 1;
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
