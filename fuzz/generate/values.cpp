#include "fuzz/generate/values.hpp"

#include <algorithm>

namespace layoutfuzz {

void draw_unusual_values(Random& random, DType dtype, Step& step) {
  // Far enough to saturate a byte, or with fractions to round.
  if (is_integer(dtype) || random.percent(40)) {
    const auto limits = limits_of(dtype);
    step.set("range", {static_cast<Index>(std::max(limits.low, -300.0)),
                       static_cast<Index>(std::min(limits.high, 300.0))});
  } else {
    const double unit = random.pick({4, 10});
    for (Index i = random.pick({5, 7, 11}); i > 0; --i)
      step.keys["values"].numbers.push_back(static_cast<double>(random.between(-40, 40)) / unit);
  }
}

}  // namespace layoutfuzz
