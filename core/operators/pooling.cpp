#include <array>
#include <utility>

#include "core/operators/sliding.hpp"

namespace layoutfuzz::core {
namespace {

constexpr std::array<Mode<Pooling>, 3> poolings{
    {{Pooling::max, "max", "pooling_max"},
     {Pooling::avg, "avg", "pooling_avg_exclude_padding"},
     {Pooling::avg_padded, "avg_padded", "pooling_avg_include_padding"}}};

class Pool {
 public:
  Pool(const char* name, const Shape& image, Pooling mode, const Shape& kernel, const Window& window)
      : image_(image), mode_(mode), slider_(name, kernel, window) {
    check_rank(name, image, 3, 5);
    result_ = slider_.result_shape(image, image[1]);
    if (mode != Pooling::avg_padded && slider_.has_empty_window(image, result_)) {
      throw Error(name, "a window of kernel " + to_string(kernel) + " covers nothing of " + to_string(image));
    }
  }

  const Shape& result() const { return result_; }

  Recipe recipe(std::string_view kind) const {
    return slider_.recipe(kind, row_of(poolings, mode_).algorithm);
  }

  // Pooling is a weighted sum. Calls `visit(in, out, divisor)` for each element of `x` that has a part in it.
  template <class Visit>
  void for_each_share(const PlainInput& x, Visit visit) const {
    const Index image_area = count_from(image_, 2), result_area = count_from(result_, 2);
    for (Index position = 0; position < result_area; ++position) {
      const auto taps = slider_.taps(image_, result_, position);
      const auto divisor =
          static_cast<double>(mode_ == Pooling::avg ? std::ssize(taps) : count(slider_.kernel()));
      for (Index plane = 0; plane < image_[0] * image_[1]; ++plane) {
        const Index out = plane * result_area + position;
        Index best = -1;
        for (const Slider::Tap& tap : taps) {
          const Index in = plane * image_area + tap.element;
          if (mode_ != Pooling::max) visit(in, out, divisor);
          if (best < 0 || x[in] > x[best]) best = in;
        }
        if (mode_ == Pooling::max) visit(best, out, 1.0);
      }
    }
  }

 private:
  Shape image_;
  Shape result_;
  Pooling mode_;
  Slider slider_;
};

// The first and the last index of window `i`, where an axis goes from `before` to `length`.
std::pair<Index, Index> adaptive_window(Index i, Index before, Index length) {
  return {i * before / length, ((i + 1) * before - 1) / length};
}

// The positions in `image` of the window of one element of `result`.
Shape adaptive_window(Index position, const Shape& image, const Shape& result) {
  Shape window{position / count_from(result, 2)};
  for (Index axis = 2; axis < std::ssize(image); ++axis) {
    const auto [first, last] =
        adaptive_window(position / count_from(result, axis + 1) % result[axis], image[axis], result[axis]);
    for (const Index outer : std::exchange(window, {})) {
      for (Index i = first; i <= last; ++i) window.push_back(outer * image[axis] + i);
    }
  }
  return window;
}

Operation adaptive_pool_grad(const Array& x, const Array& dy, Pooling mode) {
  const auto plain = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& dx) {
      for (Index o = 0, size = count(in[1].shape); o < size; ++o) {
        Shape window = adaptive_window(o, out.shape, in[1].shape);
        if (mode == Pooling::max) window = {std::ranges::max(window, {}, [&](Index i) { return in[0][i]; })};
        for (const Index i : window) dx[i] += in[1][o] / static_cast<double>(window.size());
      }
    });
  };
  return Operation({"adaptive_pool_grad", {{x}, {dy}}, x.shape(), plain});
}

// Pools one axis of row-major `values`, whose shape becomes the new one.
std::vector<double> pool_axis(const std::vector<double>& values, Shape& shape, Index axis, Index length,
                              Pooling mode) {
  const Index before = std::exchange(shape[axis], length), inner = count_from(shape, axis + 1);
  std::vector<double> result(count(shape));
  for_each_line(shape, axis, [&](Line line) {
    const Line source{line.first / (inner * length) * inner * before + line.first % inner, inner, before};
    for (Index i = 0; i < length; ++i) {
      const auto [first, last] = adaptive_window(i, before, length);
      double y = values[source[first]];
      for (Index j = first + 1; j <= last; ++j)
        y = mode == Pooling::max ? std::max(y, values[source[j]]) : y + values[source[j]];
      result[line[i]] = mode == Pooling::max ? y : y / static_cast<double>(last - first + 1);
    }
  });
  return result;
}

}  // namespace

Operation pool(const Array& x, Pooling mode, const Shape& kernel, const Window& window) {
  const Pool pooling("pool", x.shape(), mode, kernel, window);
  const auto plain = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& y) {
      pooling.for_each_share(in[0], [&](Index i, Index o, double divisor) { y[o] += in[0][i] / divisor; });
    });
  };
  return differentiable({"pool", {{x}}, pooling.result(), plain, pooling.recipe("pool")},
                        [=](Backward& b) { b.give(0, pool_grad(b.in(0), b.dy(), mode, kernel, window)); });
}

Operation pool_grad(const Array& x, const Array& dy, Pooling mode, const Shape& kernel,
                    const Window& window) {
  const Pool pooling("pool_grad", x.shape(), mode, kernel, window);
  check_equal("pool_grad", "dy", dy.shape(), pooling.result());
  const auto plain = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& dx) {
      pooling.for_each_share(in[0], [&](Index i, Index o, double divisor) { dx[i] += in[1][o] / divisor; });
    });
  };
  return Operation({"pool_grad", {{x}, {dy}}, x.shape(), plain, pooling.recipe("pool_grad")});
}

Operation adaptive_pool(const Array& x, const Shape& shape, Pooling mode) {
  check_resized("adaptive_pool", x.shape(), shape);
  // oneDNN has only windows of one size.
  Shape even;
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis] > 0 && x.shape()[axis] % shape[axis] == 0) even.push_back(x.shape()[axis] / shape[axis]);
  }
  if (even.size() + 2 == shape.size()) return pool(x, mode, even, {.stride = even});
  const auto plain = [=](Inputs in, const PlainOutput& out) {
    Shape current = in[0].shape;
    std::vector<double> values(count(current));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = in[0][i];
    // The axes that shrink come first, so that nothing on the way is larger than both ends.
    for (const bool shrinks : {true, false}) {
      for (Index axis = 2; axis < std::ssize(current); ++axis) {
        if ((out.shape[axis] < in[0].shape[axis]) == shrinks)
          values = pool_axis(values, current, axis, out.shape[axis], mode);
      }
    }
    for (Index i = 0; i < std::ssize(values); ++i) out.put(i, values[i]);
  };
  return differentiable({"adaptive_pool", {{x}}, shape, plain},
                        [=](Backward& b) { b.give(0, adaptive_pool_grad(b.in(0), b.dy(), mode)); });
}

void add_pooling(Registry& registry) {
  registry["adaptive_pool"] = [](const Given& g) {
    return adaptive_pool(g.in[0], g.shape, function_named(poolings, g.word("mode")));
  };
  registry["pool"] = [](const Given& g) {
    return pool(g.in[0], function_named(poolings, g.word("mode")), g.spatial("kernel"), g.window());
  };
  registry["pool_grad"] = [](const Given& g) {
    return pool_grad(g.in[0], g.in[1], function_named(poolings, g.word("mode")), g.spatial("kernel"),
                     g.window());
  };
}

}  // namespace layoutfuzz::core
