#include "reference/recurrent_cell.hpp"

#include <algorithm>

namespace layoutfuzz::reference::recurrent {
namespace {

using Cell = Recurrence::Cell;
using Activation = Recurrence::Activation;

// A range of the columns of a row-major matrix that has `width` of them.
struct Columns {
  Index width;
  Index begin;
  Index end;
};

// sums[j] += x[i] * matrix[i][j]
void add_product(std::vector<Dot>& sums, const Row& x, const Row& matrix, Columns columns) {
  for (Index i = 0; i < std::ssize(x); ++i) {
    for (Index j = columns.begin; j < columns.end; ++j) sums[j].add(x[i], matrix[i * columns.width + j]);
  }
}

// The gradients of that: dx[i] += dy[j] * matrix[i][j], and dmatrix[i][j] += x[i] * dy[j]
void add_gradients(std::vector<Dot>& dx, std::vector<Dot>& dmatrix, const Row& x, const Row& matrix,
                   const Row& dy, Columns columns) {
  for (Index i = 0; i < std::ssize(x); ++i) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      dx[i].add(dy[j], matrix[i * columns.width + j]);
      dmatrix[i * columns.width + j].add(x[i], dy[j]);
    }
  }
}

Row totals_of(const std::vector<Dot>& sums) {
  Row totals(sums.size());
  std::ranges::transform(sums, totals.begin(), &Dot::total);
  return totals;
}

// The part of a parameter that one direction of one layer has.
Row part_of(const Tensor* all, Index index) {
  if (all == nullptr) return {};
  Row part(std::ssize(all->values) / (all->shape[0] * all->shape[1]));
  for (Index i = 0; i < std::ssize(part); ++i) part[i] = (*all)[index * std::ssize(part) + i];
  return part;
}

void divide_columns(Row& matrix, Index width, const std::vector<double>& scales) {
  for (Index i = 0; i < std::ssize(matrix); ++i)
    matrix[i] = ratio(matrix[i], scales[i % width % std::ssize(scales)]);
}

Number sigmoid_slope(Number y) { return y * (1 - y); }
Number tanh_slope(Number y) { return 1 - y * y; }

}  // namespace

Number Dot::total() const {
  const double reach = (size_ + std::fabs(total_)) / 2 + inherited_;
  if (!(reach < overflow / 2)) return Number::unspecified();
  return Number::within(total_, inherited_ + static_cast<double>(terms_ + 2) * (ulp * reach + underflow));
}

Layer::Layer(const Recurrence& net, Index index)
    : net_(net),
      channels_(net.w->shape[4]),
      columns_(net.w->shape[3] * channels_),
      given_{part_of(net.w, index), part_of(net.u, index), part_of(net.bias, index),
             part_of(net.peephole, index), part_of(net.projection, index)} {
  if (net.codes.scale == 0) return;
  divide_columns(given_.w, columns_, net.codes.of_gates);
  divide_columns(given_.u, columns_, net.codes.of_gates);
  if (net.projection != nullptr)
    divide_columns(given_.projection, net.projection->shape[3], net.codes.of_projection);
}

Number Layer::held(Number number) const {
  if (net_.x->type != DType::bf16 && net_.x->type != DType::f16) return number;
  const Format& format = format_of(net_.x->type);
  const double size = std::fabs(number.value) + number.bound;
  if (!(size <= format.limits.high)) return Number::unspecified();
  return number.plus_error(std::ldexp(size, -format.digits) + std::ldexp(1, format.least_exponent));
}

// A code may be either neighbour. Kernels take the shift out of a sum afterwards, where it cancels.
Number Layer::stored(Number h) const {
  const double scale = net_.codes.scale, shift = net_.codes.shift;
  if (scale == 0 || !h.specified()) return held(h);
  const Number code = h * scale + shift;
  const Interval limits = limits_of(net_.x->type == DType::s8 ? DType::s8 : DType::u8);
  const double low = std::clamp(std::floor(code.value - code.bound), limits.low, limits.high),
               high = std::clamp(std::ceil(code.value + code.bound), limits.low, limits.high);
  return Number::within(((low + high) / 2 - shift) / scale,
                        ((high - low) / 2 + 4 * ulp * (255 + std::fabs(shift))) / scale);
}

void Layer::forward(Moment& now) const {
  std::vector<Dot> sums(columns_);
  for (Index j = 0; j < columns_; ++j) sums[j].add(given_.bias[j]);
  add_product(sums, now.x, given_.w, {columns_, 0, columns_});
  // The reset gate stands between the state and the last gate of a GRU.
  const bool resets = net_.cell == Cell::gru || net_.cell == Cell::lbr_gru;
  add_product(sums, now.before.h, given_.u, {columns_, 0, resets ? 2 * channels_ : columns_});
  now.gates.resize(columns_);
  now.inner.resize(channels_);
  now.after.h.resize(channels_);
  if (net_.cell == Cell::vanilla) vanilla(now, sums);
  if (net_.cell == Cell::lstm) lstm(now, sums);
  if (resets) gru(now, sums);
}

void Layer::vanilla(Moment& now, std::vector<Dot>& sums) const {
  for (Index j = 0; j < channels_; ++j) {
    const Number a = now.inner[j] = sums[j].total();
    now.after.h[j] = stored(net_.activation == Activation::tanh      ? tanh(a)
                            : net_.activation == Activation::sigmoid ? sigmoid(a)
                                                                     : max(a, 0) + net_.alpha * min(a, 0));
  }
}

void Layer::lstm(Moment& now, std::vector<Dot>& sums) const {
  const Index H = channels_;
  now.after.c.resize(H);
  for (Index j = 0; j < H; ++j) {
    const auto gate = [&](Index place, Index peephole, Number c) {
      if (!given_.peephole.empty()) sums[place * H + j].add(given_.peephole[peephole * H + j], c);
      return now.gates[place * H + j] = held(sigmoid(sums[place * H + j].total()));
    };
    const Number old = now.before.c[j], i = gate(0, 0, old), f = gate(1, 1, old);
    const Number g = now.gates[2 * H + j] = held(tanh(sums[2 * H + j].total()));
    const Number c = now.after.c[j] = held(f * old + i * g);
    now.after.h[j] = now.inner[j] = stored(gate(3, 2, c) * tanh(c));
  }
  if (net_.projection == nullptr) return;
  const Index P = net_.projection->shape[3];
  std::vector<Dot> projected(P);
  add_product(projected, now.inner, given_.projection, {P, 0, P});
  now.after.h = totals_of(projected);
  for (Number& h : now.after.h) h = stored(h);
}

void Layer::gru(Moment& now, std::vector<Dot>& sums) const {
  const Index H = channels_;
  const Columns last{columns_, 2 * H, 3 * H};
  for (Index j = 0; j < 2 * H; ++j) now.gates[j] = held(sigmoid(sums[j].total()));
  if (net_.cell == Cell::gru) {
    for (Index j = 0; j < H; ++j) now.inner[j] = stored(now.gates[H + j] * now.before.h[j]);
    add_product(sums, now.inner, given_.u, last);
  } else {
    std::vector<Dot> linear(columns_);
    add_product(linear, now.before.h, given_.u, last);
    for (Index j = 0; j < H; ++j) {
      linear[2 * H + j].add(given_.bias[3 * H + j]);
      now.inner[j] = held(linear[2 * H + j].total());
      sums[2 * H + j].add(now.gates[H + j], now.inner[j]);
    }
  }
  for (Index j = 0; j < H; ++j) {
    const Number update = (1 - now.attention) * now.gates[j];
    const Number o = now.gates[2 * H + j] = held(tanh(sums[2 * H + j].total()));
    now.after.h[j] = stored(update * now.before.h[j] + (1 - update) * o);
  }
}

Gradients Layer::backward(const Moment& now, const State& after) {
  if (sums_.w.empty()) {
    const auto like = [](const Row& given) { return std::vector<Dot>(given.size()); };
    sums_ = {like(given_.w), like(given_.u), like(given_.bias), like(given_.peephole),
             like(given_.projection)};
  }
  Gradients out;
  std::vector<Dot> dx(now.x.size()), dh(now.before.h.size());
  const bool resets = net_.cell == Cell::gru || net_.cell == Cell::lbr_gru;
  // Of what each gate's function took.
  const Row gates = resets                    ? gru_backward(now, after.h, dh, out.attention)
                    : net_.cell == Cell::lstm ? lstm_backward(now, after, out.before.c)
                                              : vanilla_backward(now, after.h);
  for (Index j = 0; j < columns_; ++j) sums_.bias[j].add(gates[j]);
  add_gradients(dx, sums_.w, now.x, given_.w, gates, {columns_, 0, columns_});
  add_gradients(dh, sums_.u, now.before.h, given_.u, gates, {columns_, 0, resets ? 2 * channels_ : columns_});
  out.x = totals_of(dx);
  out.before.h = totals_of(dh);
  return out;
}

Row Layer::vanilla_backward(const Moment& now, const Row& dh) const {
  Row gates(channels_);
  for (Index j = 0; j < channels_; ++j) {
    const Number a = now.inner[j], h = now.after.h[j];
    Number slope = net_.activation == Activation::tanh ? tanh_slope(h) : sigmoid_slope(h);
    if (net_.activation == Activation::relu) {
      // At the kink either side's will do.
      slope = std::fabs(a.value) <= a.bound
                  ? Number::within((1 + net_.alpha) / 2, std::fabs(1 - net_.alpha) / 2)
                  : compare(a, 0, net_.alpha, net_.alpha, 1);
    }
    gates[j] = held(dh[j] * slope);
  }
  return gates;
}

Row Layer::lstm_backward(const Moment& now, const State& after, Row& dc) {
  const Index H = channels_, P = std::ssize(after.h);
  Row dh = after.h, gates(columns_);
  if (net_.projection != nullptr) {
    std::vector<Dot> inner(H);
    add_gradients(inner, sums_.projection, now.inner, given_.projection, after.h, {P, 0, P});
    dh = totals_of(inner);
  }
  dc.resize(H);
  for (Index j = 0; j < H; ++j) {
    // Gives what flows through a peephole into the cell state `c`.
    const auto peep = [&](Index place, Index peephole, Number c) -> Number {
      if (given_.peephole.empty()) return 0;
      sums_.peephole[peephole * H + j].add(gates[place * H + j], c);
      return gates[place * H + j] * given_.peephole[peephole * H + j];
    };
    const Number i = now.gates[j], f = now.gates[H + j], g = now.gates[2 * H + j], o = now.gates[3 * H + j];
    const Number old = now.before.c[j], c = now.after.c[j], squashed = tanh(c);
    gates[3 * H + j] = held(dh[j] * squashed * sigmoid_slope(o));
    const Number own = after.c[j] + dh[j] * o * tanh_slope(squashed) + peep(3, 2, c);
    gates[j] = held(own * g * sigmoid_slope(i));
    gates[H + j] = held(own * old * sigmoid_slope(f));
    gates[2 * H + j] = held(own * i * tanh_slope(g));
    dc[j] = own * f + peep(0, 0, old) + peep(1, 1, old);
  }
  return gates;
}

Row Layer::gru_backward(const Moment& now, const Row& dh, std::vector<Dot>& dh_before, Number& attention) {
  const Index H = channels_;
  const Columns last{columns_, 2 * H, 3 * H};
  const Row& old = now.before.h;
  Row gates(columns_);
  Dot of_attention;
  for (Index j = 0; j < H; ++j) {
    const Number u = now.gates[j], o = now.gates[2 * H + j], update = (1 - now.attention) * u;
    const Number of_update = dh[j] * (old[j] - o);
    of_attention.add(-of_update, u);
    gates[j] = held(of_update * (1 - now.attention) * sigmoid_slope(u));
    gates[2 * H + j] = held(dh[j] * (1 - update) * tanh_slope(o));
    dh_before[j].add(dh[j], update);
  }
  attention = of_attention.total();
  if (net_.cell == Cell::gru) {
    std::vector<Dot> inner(H);
    add_gradients(inner, sums_.u, now.inner, given_.u, gates, last);
    for (Index j = 0; j < H; ++j) {
      gates[H + j] = held(inner[j].total() * old[j] * sigmoid_slope(now.gates[H + j]));
      dh_before[j].add(inner[j].total(), now.gates[H + j]);
    }
    return gates;
  }
  Row linear(columns_);
  for (Index j = 0; j < H; ++j) {
    gates[H + j] = held(gates[2 * H + j] * now.inner[j] * sigmoid_slope(now.gates[H + j]));
    linear[2 * H + j] = held(gates[2 * H + j] * now.gates[H + j]);
    sums_.bias[3 * H + j].add(linear[2 * H + j]);
  }
  add_gradients(dh_before, sums_.u, old, given_.u, linear, last);
  return gates;
}

}  // namespace layoutfuzz::reference::recurrent
