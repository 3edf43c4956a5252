#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// A tensor as planes: the row-major elements of one channel of one image, or of one filter.
struct Planes {
  const Tensor& x;
  Index area = count(spatial(x.shape));

  const double* operator()(Index first, Index second) const {
    return x.values.data() + (first * x.shape[1] + second) * area;
  }
};

// Builds a result plane by plane: `fill(first, second, sums)` adds each plane's terms.
template <class Fill>
Result by_planes(const Shape& shape, Index terms, const Tensor* bias, Fill fill) {
  Result y(shape, terms + 1);
  const Index area = count(spatial(shape));
  std::vector<Sum> sums;
  Index next = 0;
  for (Index first = 0; first < shape[0]; ++first) {
    for (Index second = 0; second < shape[1]; ++second) {
      sums.assign(area, {});
      fill(first, second, sums);
      for (Sum& total : sums) {
        if (bias != nullptr) total.add((*bias)[second]);
        y[next++] = total.total();
      }
    }
  }
  return y;
}

// A convolution's window slides over its input, and a deconvolution's over its result.
template <bool Transposed>
struct Taps {
  const Window& window;
  Shape input;
  Shape result;

  // Calls `visit(in, tap, out)` with the positions that each tap joins.
  template <class Visit>
  void for_each(Visit visit) const {
    if constexpr (Transposed) {
      window.for_each_tap(result, input, [&](Index out, Index tap, Index in) { visit(in, tap, out); });
    } else {
      window.for_each_tap(input, result, visit);
    }
  }
};

template <bool Transposed>
Result filtered(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
                const Shape& shape) {
  const Taps<Transposed> taps{window, spatial(x.shape), spatial(shape)};
  const Planes images{x}, filters{w};
  const Index inputs = w.shape[1];
  return by_planes(shape, inputs * filters.area, bias, [&](Index n, Index o, std::vector<Sum>& y) {
    const Index group = o / (shape[1] / groups);
    for (Index c = 0; c < inputs; ++c) {
      const double *image = images(n, group * inputs + c), *filter = filters(o, c);
      taps.for_each([&](Index in, Index tap, Index out) { y[out].add_product(image[in], filter[tap]); });
    }
  });
}

template <bool Transposed>
Result data_gradient(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                     const Shape& shape) {
  const Taps<Transposed> taps{window, spatial(shape), spatial(dy.shape)};
  const Planes gradients{dy}, filters{w};
  const Index outputs = w.shape[0] / groups, inputs = w.shape[1];
  return by_planes(shape, outputs * filters.area, nullptr, [&](Index n, Index c, std::vector<Sum>& dx) {
    const Index group = c / inputs;
    for (Index o = group * outputs; o < (group + 1) * outputs; ++o) {
      const double *gradient = gradients(n, o), *filter = filters(o, c % inputs);
      taps.for_each([&](Index in, Index tap, Index out) { dx[in].add_product(gradient[out], filter[tap]); });
    }
  });
}

template <bool Transposed>
Result weight_gradient(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                       const Shape& shape) {
  const Taps<Transposed> taps{window, spatial(x.shape), spatial(dy.shape)};
  const Planes images{x}, gradients{dy};
  return by_planes(shape, x.shape[0] * gradients.area, nullptr, [&](Index o, Index c, std::vector<Sum>& dw) {
    const Index group = o / (shape[0] / groups);
    for (Index n = 0; n < x.shape[0]; ++n) {
      const double *image = images(n, group * shape[1] + c), *gradient = gradients(n, o);
      taps.for_each([&](Index in, Index tap, Index out) { dw[tap].add_product(image[in], gradient[out]); });
    }
  });
}

}  // namespace

Result conv(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
            const Shape& shape) {
  return filtered<false>(x, w, bias, window, groups, shape);
}

Result conv_grad_data(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                      const Shape& shape) {
  return data_gradient<false>(dy, w, window, groups, shape);
}

Result conv_grad_weights(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                         const Shape& shape) {
  return weight_gradient<false>(x, dy, window, groups, shape);
}

Result deconv(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
              const Shape& shape) {
  return filtered<true>(x, w, bias, window, groups, shape);
}

Result deconv_grad_data(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                        const Shape& shape) {
  return data_gradient<true>(dy, w, window, groups, shape);
}

Result deconv_grad_weights(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                           const Shape& shape) {
  return weight_gradient<true>(x, dy, window, groups, shape);
}

Result bias_grad(const Tensor& dy) {
  Result db({dy.shape[1]}, dy.shape[0] * count(spatial(dy.shape)));
  for (Index c = 0; c < dy.shape[1]; ++c) {
    Sum total;
    View::whole(dy.shape).at(1, c).for_each([&](Index i) { total.add(dy[i]); });
    db[c] = total.total();
  }
  return db;
}

}  // namespace layoutfuzz::reference
