#pragma once

#include <array>

#include <layoutfuzz/reference/view.hpp>

namespace layoutfuzz::reference {

/// A kernel sliding over one to three spatial dims. Each member has one entry for each.
struct Window {
  Shape kernel;
  Shape stride;
  Shape dilation;  ///< 1 is dense
  Shape pad;       ///< before the first element; the padding after the last follows from the output's size

  /// Calls `visit(in, tap, out)` wherever tap `tap` of the window at `out` lies on element `in` of the
  /// image. All three are row-major positions, in `image`, `kernel` and `result`.
  template <class Visit>
  void for_each_tap(const Shape& image, const Shape& result, Visit visit) const {
    const auto in3 = [](const Shape& dims, Index missing) {
      std::array<Index, 3> all{missing, missing, missing};
      for (std::size_t axis = 0; axis < dims.size(); ++axis) all[3 - dims.size() + axis] = dims[axis];
      return all;
    };
    const auto I = in3(image, 1), O = in3(result, 1), K = in3(kernel, 1);
    const auto S = in3(stride, 1), D = in3(dilation, 1), P = in3(pad, 0);
    for (Index tap = 0; tap < K[0] * K[1] * K[2]; ++tap) {
      const Index kd = tap / (K[1] * K[2]), kh = tap / K[2] % K[1], kw = tap % K[2];
      for (Index od = 0; od < O[0]; ++od) {
        const Index d = od * S[0] + kd * D[0] - P[0];
        if (d < 0 || d >= I[0]) continue;
        for (Index oh = 0; oh < O[1]; ++oh) {
          const Index h = oh * S[1] + kh * D[1] - P[1];
          if (h < 0 || h >= I[1]) continue;
          for (Index ow = 0; ow < O[2]; ++ow) {
            const Index w = ow * S[2] + kw * D[2] - P[2];
            if (w >= 0 && w < I[2]) visit((d * I[1] + h) * I[2] + w, tap, (od * O[1] + oh) * O[2] + ow);
          }
        }
      }
    }
  }
};

}  // namespace layoutfuzz::reference
