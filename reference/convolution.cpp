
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

// Filters each group's channels. `add(image, filter, y)` adds the terms of one channel to one plane.
template <class Add>
Result filtered(const Tensor& x, const Tensor& w, const Tensor* bias, Index groups, const Shape& shape,
                Add add) {
  const Planes images{x}, filters{w};
  const Index inputs = w.shape[1];
  return by_planes(shape, inputs * filters.area, bias, [&](Index n, Index o, std::vector<Sum>& y) {
    const Index group = o / (shape[1] / groups);
    for (Index c = 0; c < inputs; ++c) add(images(n, group * inputs + c), filters(o, c), y);
  });
}

}  // namespace

Result conv(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
            const Shape& shape) {
  const Shape from = spatial(x.shape), to = spatial(shape);
  return filtered(
      x, w, bias, groups, shape, [&](const double* image, const double* filter, std::vector<Sum>& y) {
        window.for_each_tap(
            from, to, [&](Index in, Index tap, Index out) { y[out].add_product(image[in], filter[tap]); });
      });
}

Result deconv(const Tensor& x, const Tensor& w, const Tensor* bias, const Window& window, Index groups,
              const Shape& shape) {
  const Shape from = spatial(x.shape), to = spatial(shape);
  return filtered(
      x, w, bias, groups, shape, [&](const double* image, const double* filter, std::vector<Sum>& y) {
        window.for_each_tap(
            to, from, [&](Index out, Index tap, Index in) { y[out].add_product(image[in], filter[tap]); });
      });
}

Result conv_grad_data(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                      const Shape& shape) {
  const Index outputs = w.shape[0] / groups, inputs = w.shape[1];
  const Shape from = spatial(shape), to = spatial(dy.shape);
  const Planes gradients{dy}, filters{w};
  return by_planes(shape, outputs * count(window.kernel), nullptr,
                   [&](Index n, Index c, std::vector<Sum>& dx) {
                     const Index group = c / inputs;
                     for (Index o = group * outputs; o < (group + 1) * outputs; ++o) {
                       const double *gradient = gradients(n, o), *filter = filters(o, c % inputs);
                       window.for_each_tap(from, to, [&](Index in, Index tap, Index out) {
                         dx[in].add_product(gradient[out], filter[tap]);
                       });
                     }
                   });
}

Result conv_grad_weights(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                         const Shape& shape) {
  const Shape from = spatial(x.shape), to = spatial(dy.shape);
  const Planes images{x}, gradients{dy};
  return by_planes(shape, x.shape[0] * count(to), nullptr, [&](Index o, Index c, std::vector<Sum>& dw) {
    const Index group = o / (shape[0] / groups);
    for (Index n = 0; n < x.shape[0]; ++n) {
      const double *image = images(n, group * shape[1] + c), *gradient = gradients(n, o);
      window.for_each_tap(
          from, to, [&](Index in, Index tap, Index out) { dw[tap].add_product(image[in], gradient[out]); });
    }
  });
}

Result deconv_grad_data(const Tensor& dy, const Tensor& w, const Window& window, Index groups,
                        const Shape& shape) {
  const Index outputs = w.shape[0] / groups, inputs = w.shape[1];
  const Shape from = spatial(shape), to = spatial(dy.shape);
  const Planes gradients{dy}, filters{w};
  return by_planes(shape, outputs * count(window.kernel), nullptr,
                   [&](Index n, Index c, std::vector<Sum>& dx) {
                     const Index group = c / inputs;
                     for (Index o = group * outputs; o < (group + 1) * outputs; ++o) {
                       const double *gradient = gradients(n, o), *filter = filters(o, c % inputs);
                       window.for_each_tap(to, from, [&](Index out, Index tap, Index in) {
                         dx[in].add_product(gradient[out], filter[tap]);
                       });
                     }
                   });
}

Result deconv_grad_weights(const Tensor& x, const Tensor& dy, const Window& window, Index groups,
                           const Shape& shape) {
  const Shape from = spatial(x.shape), to = spatial(dy.shape);
  const Planes images{x}, gradients{dy};
  return by_planes(shape, x.shape[0] * count(to), nullptr, [&](Index o, Index c, std::vector<Sum>& dw) {
    const Index group = o / (shape[0] / groups);
    for (Index n = 0; n < x.shape[0]; ++n) {
      const double *image = images(n, group * shape[1] + c), *gradient = gradients(n, o);
      window.for_each_tap(
          to, from, [&](Index out, Index tap, Index in) { dw[tap].add_product(image[in], gradient[out]); });
    }
  });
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
