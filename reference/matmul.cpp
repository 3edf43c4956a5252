
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz::reference {
namespace {

// A matrix inside a tensor, or its transpose.
struct Matrix {
  const double* first;
  Index row_stride;
  Index column_stride;

  double at(Index row, Index column) const { return first[row * row_stride + column * column_stride]; }
};

// Writes the M x N product of `a` (M x K) and `b` (K x N), plus `bias`, from `y` on.
void multiply(Matrix a, Matrix b, const Matrix& bias, Index M, Index K, Index N, Number* y) {
  for (Index m = 0; m < M; ++m) {
    for (Index n = 0; n < N; ++n) {
      Sum total;
      for (Index k = 0; k < K; ++k) total.add_product(a.at(m, k), b.at(k, n));
      total.add(bias.at(m, n));
      y[m * N + n] = total.total();
    }
  }
}

constexpr double zero = 0;
constexpr Matrix no_bias{&zero, 0, 0};

Index features(const Shape& shape) { return count({shape.begin() + 1, shape.end()}); }

}  // namespace

Result matmul(const Tensor& a, const Tensor& b, const Tensor* bias, const Shape& shape) {
  const Index M = shape[shape.size() - 2], N = shape.back(), K = a.shape.back();
  const Shape batch(shape.begin(), shape.end() - 2);
  const auto batched = [&](const Tensor& x, Index rows, Index columns) {
    Shape full = batch;
    full.insert(full.end(), {rows, columns});
    return broadcast(x, full).values;
  };
  const auto left = batched(a, M, K), right = batched(b, K, N);
  const auto added = batched(bias != nullptr ? *bias : Tensor{{}, {0}}, M, N);
  Result y(shape, K + 1);
  for (Index i = 0; i < count(batch); ++i) {
    multiply({left.data() + i * M * K, K, 1}, {right.data() + i * K * N, N, 1},
             {added.data() + i * M * N, N, 1}, M, K, N, y.numbers.data() + i * M * N);
  }
  return y;
}

Result dense(const Tensor& x, const Tensor& w, const Tensor* bias) {
  const Index N = x.shape[0], I = features(x.shape), O = w.shape[0];
  Result y({N, O}, I + 1);
  multiply({x.values.data(), I, 1}, {w.values.data(), 1, I},
           bias != nullptr ? Matrix{bias->values.data(), 0, 1} : no_bias, N, I, O, y.numbers.data());
  return y;
}

Result dense_grad_data(const Tensor& dy, const Tensor& w, const Shape& shape) {
  const Index N = shape[0], I = features(shape), O = w.shape[0];
  Result dx(shape, O);
  multiply({dy.values.data(), O, 1}, {w.values.data(), I, 1}, no_bias, N, O, I, dx.numbers.data());
  return dx;
}

Result dense_grad_weights(const Tensor& x, const Tensor& dy, const Shape& shape) {
  const Index N = x.shape[0], I = features(shape), O = shape[0];
  Result dw(shape, N);
  multiply({dy.values.data(), 1, O}, {x.values.data(), I, 1}, no_bias, O, N, I, dw.numbers.data());
  return dw;
}

}  // namespace layoutfuzz::reference
