#include <algorithm>

#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// For each position of one result plane, the positions of the image that its window covers.
std::vector<Shape> covered(const Window& window, const Shape& image, const Shape& result) {
  std::vector<Shape> windows(count(result));
  window.for_each_tap(image, result, [&](Index in, Index /*tap*/, Index out) { windows[out].push_back(in); });
  return windows;
}

double divisor(Pooling mode, const Window& window, const Shape& taps) {
  return static_cast<double>(mode == Pooling::avg ? std::ssize(taps) : count(window.kernel));
}

Number largest(const Tensor& x, Index plane, const Shape& taps) {
  Number found = x[plane + taps[0]];
  for (const Index in : taps) found = max(found, x[plane + in]);
  // oneDNN means to give the lowest finite number for a window that has only minus infinity.
  return found.value == -infinity ? Number::unspecified() : found;
}

// oneDNN documents that an average from bf16 to bf16 accumulates in bf16, and every other in 32 bits.
double accumulation_error(const Sum& sum, const Tensor& terms) {
  return terms.shared_type == DType::bf16 ? sum.error_with(format_of(DType::bf16).digits) : 0;
}

// A kernel may divide each element or the total, which may overflow.
Number average(const Tensor& x, Index plane, const Shape& taps, double divisor) {
  Sum shares, whole;
  for (const Index in : taps) {
    shares.add(ratio(x[plane + in], divisor));
    whole.add(x[plane + in]);
  }
  const Number mean = shares.total().plus_error(accumulation_error(whole, x) / divisor);
  return whole.total().specified() ? mean : mean.or_overflow();
}

}  // namespace

Result pool(const Tensor& x, Pooling mode, const Window& window, const Shape& shape) {
  Result y(shape);
  const std::vector<Shape> windows = covered(window, spatial(x.shape), spatial(shape));
  const Index area = count(spatial(x.shape));
  Index next = 0;
  for (Index plane = 0; plane < shape[0] * shape[1]; ++plane) {
    for (const Shape& taps : windows) {
      y[next++] = mode == Pooling::max ? largest(x, plane * area, taps)
                                       : average(x, plane * area, taps, divisor(mode, window, taps));
    }
  }
  return y;
}

Result adaptive_pool(const Tensor& x, Pooling mode, const Shape& shape) {
  Result y(shape);
  const Shape from = spatial(x.shape), to = spatial(shape);
  for (Index i = 0; i < count(to); ++i) {
    const Shape out = coordinates(i, to);
    View window = View::whole(from);
    for (Index axis = 0; axis < std::ssize(from); ++axis) {
      window = window.slice(axis, out[axis] * from[axis] / to[axis],
                            ((out[axis] + 1) * from[axis] + to[axis] - 1) / to[axis], 1);
    }
    Shape taps;
    window.for_each([&](Index in) { taps.push_back(in); });
    for (Index plane = 0; plane < shape[0] * shape[1]; ++plane) {
      const Index first = plane * count(from);
      y[plane * count(to) + i] = mode == Pooling::max
                                     ? largest(x, first, taps)
                                     : average(x, first, taps, static_cast<double>(taps.size()));
    }
  }
  return y;
}

Result pool_grad(const Tensor& x, const Tensor& dy, Pooling mode, const Window& window) {
  Result dx(x.shape, count(window.kernel));
  std::vector<Sum> sums(x.values.size());
  const std::vector<Shape> windows = covered(window, spatial(x.shape), spatial(dy.shape));
  const Index area = count(spatial(x.shape));
  Index next = 0;
  for (Index plane = 0; plane < x.shape[0] * x.shape[1]; ++plane) {
    const Index first = plane * area;
    for (const Shape& taps : windows) {
      const Number gradient = dy[next++];
      if (mode != Pooling::max) {
        for (const Index in : taps) sums[first + in].add(ratio(gradient, divisor(mode, window, taps)));
        continue;
      }
      // Any element that may be the maximum may receive the gradient, or a share of it.
      const auto doubt = [&](Index in) { return x.bounds.empty() ? 0.0 : x.bounds[first + in]; };
      double top = -infinity;
      for (const Index in : taps) top = std::max(top, x.values[first + in] - doubt(in));
      const auto wins = [&](Index in) { return x.values[first + in] + doubt(in) >= top; };
      const bool tied = std::count_if(taps.begin(), taps.end(), wins) > 1;
      dx.has_ties = dx.has_ties || tied;
      for (const Index in : taps) {
        if (wins(in)) sums[first + in].add(tied ? gradient * Number::within(0.5, 0.5) : gradient);
      }
    }
  }
  for (Index i = 0; i < std::ssize(sums); ++i)
    dx[i] = sums[i].total().plus_error(mode == Pooling::max ? 0 : accumulation_error(sums[i], dy));
  return dx;
}

}  // namespace layoutfuzz::reference
