// The cells of a recurrent network, stacked and unrolled. Each direction has a stack of its own.
#include <algorithm>

#include "reference/recurrent_cell.hpp"

namespace layoutfuzz::reference {
namespace {

using recurrent::Layer;
using recurrent::Moment;
using recurrent::Row;

// Row `index` of the last axis; zeros for an absent tensor.
Row row_at(const Tensor* x, Index index, Index length) {
  Row row(length);
  for (Index i = 0; x != nullptr && i < length; ++i) row[i] = (*x)[index * length + i];
  return row;
}

void put_row(Result& y, Index index, const Row& row) {
  if (!y.numbers.empty()) std::ranges::copy(row, y.numbers.begin() + index * std::ssize(row));
}

void add_row(Row& total, const Row& row) {
  for (std::size_t i = 0; i < row.size(); ++i) total[i] = total[i] + row[i];
}

// All layers of one direction.
class Stack {
 public:
  Stack(const Recurrence& net, Index direction) : net_(net), direction_(direction) {
    for (Index l = 0; l < net.w->shape[0]; ++l) layers.emplace_back(net, place(l));
  }

  // Among the directions of all layers.
  Index place(Index layer) const { return layer * net_.w->shape[1] + direction_; }

  // The row of `x` and of `y` that sequence `n` has at a step.
  Index row(Index step, Index n) const {
    const bool is_reversed = direction_ == 1 || net_.direction == Recurrence::Direction::right2left;
    return (is_reversed ? net_.x->shape[0] - 1 - step : step) * net_.x->shape[1] + n;
  }

  // Each step of each layer.
  std::vector<std::vector<Moment>> run(Index n) const {
    const Index T = net_.x->shape[0], N = net_.x->shape[1];
    std::vector<std::vector<Moment>> all(layers.size());
    for (Index l = 0; l < std::ssize(layers); ++l) {
      recurrent::State state{decoded(net_.h, row_at(net_.h, place(l) * N + n, net_.u->shape[2])),
                             row_at(net_.c, place(l) * N + n, net_.w->shape[4])};
      for (Index t = 0; t < T; ++t) {
        Moment& now = all[l].emplace_back(Moment{
            l > 0 ? all[l - 1][t].after.h : decoded(net_.x, row_at(net_.x, row(t, n), net_.x->shape[2])),
            state, row_at(net_.attention, row(t, n), 1)[0]});
        layers[l].forward(now);
        state = now.after;
      }
    }
    return all;
  }

  std::vector<Layer> layers;

 private:
  // A first state of floats becomes codes as the later ones do.
  Row decoded(const Tensor* from, Row row) const {
    const Recurrence::Codes& codes = net_.codes;
    if (codes.scale == 0) return row;
    const bool has_codes = from == net_.x || (from != nullptr && is_integer(from->type));
    for (Number& number : row) {
      const double cancelled = 4 * ulp * (std::fabs(number.value) + std::fabs(codes.shift)) / codes.scale;
      number = has_codes ? ratio(number - codes.shift, codes.scale).plus_error(cancelled)
                         : layers[0].stored(number);
    }
    return row;
  }

  const Recurrence& net_;
  Index direction_;
};

Index state_channels(const Recurrence& net) {
  return net.projection != nullptr ? net.projection->shape[3] : net.w->shape[4];
}

}  // namespace

std::vector<Result> rnn(const Recurrence& net) {
  const Index T = net.x->shape[0], N = net.x->shape[1], L = net.w->shape[0], D = net.w->shape[1],
              P = state_channels(net), sides = net.direction == Recurrence::Direction::concat ? 2 : 1;
  std::vector all{Result({T, N, sides * P}), Result({L, D, N, P}), Result({L, D, N, net.w->shape[4]})};
  for (Index d = 0; d < D; ++d) {
    const Stack stack(net, d);
    for (Index n = 0; n < N; ++n) {
      const std::vector<std::vector<Moment>> moments = stack.run(n);
      for (Index t = 0; t < T; ++t) {
        Number* y = all[0].numbers.data() + (stack.row(t, n) * sides + d % sides) * P;
        for (Index j = 0; j < P; ++j) y[j] = y[j] + moments.back()[t].after.h[j];
      }
      for (Index l = 0; l < L; ++l) {
        put_row(all[1], stack.place(l) * N + n, moments[l].back().after.h);
        put_row(all[2], stack.place(l) * N + n, moments[l].back().after.c);
      }
    }
  }
  for (std::size_t i = 0; i < all.size() && net.codes.scale != 0; ++i) {
    all[i].has_ties = true;
    if (!(i == 0 && net.codes.gives_y) && !(i == 1 && net.codes.gives_h)) continue;
    for (Number& number : all[i].numbers) number = number * net.codes.scale + net.codes.shift;
  }
  return all;
}

std::vector<Result> rnn_grad(const Recurrence& net, const Tensor& dy, const Tensor* dh, const Tensor* dc) {
  const Index T = net.x->shape[0], N = net.x->shape[1], I = net.x->shape[2], P = state_channels(net),
              sides = net.direction == Recurrence::Direction::concat ? 2 : 1;
  std::vector<Result> all;
  for (const Tensor* of :
       {net.x, net.w, net.u, net.bias, net.h, net.c, net.peephole, net.projection, net.attention}) {
    all.emplace_back(of != nullptr ? of->shape : Shape{0}).has_ties =
        net.cell == Recurrence::Cell::vanilla && net.activation == Recurrence::Activation::relu;
  }
  for (Index d = 0; d < net.w->shape[1]; ++d) {
    Stack stack(net, d);
    for (Index n = 0; n < N; ++n) {
      const std::vector<std::vector<Moment>> moments = stack.run(n);
      std::vector<Row> from_above(T);
      for (Index t = 0; t < T; ++t) from_above[t] = row_at(&dy, stack.row(t, n) * sides + d % sides, P);
      for (Index l = std::ssize(moments) - 1; l >= 0; --l) {
        const Index own = stack.place(l) * N + n;
        recurrent::State state{row_at(dh, own, P), row_at(dc, own, net.w->shape[4])};
        for (Index t = T - 1; t >= 0; --t) {
          add_row(state.h, from_above[t]);
          recurrent::Gradients back = stack.layers[l].backward(moments[l][t], state);
          state = std::move(back.before);
          from_above[t] = std::move(back.x);
          if (net.attention != nullptr) all[8][stack.row(t, n)] = all[8][stack.row(t, n)] + back.attention;
        }
        put_row(all[4], own, state.h);
        put_row(all[5], own, state.c);
      }
      for (Index t = 0; t < T; ++t) {
        Number* dx = all[0].numbers.data() + stack.row(t, n) * I;
        for (Index i = 0; i < I; ++i) dx[i] = dx[i] + from_above[t][i];
      }
    }
    for (Index l = 0; l < std::ssize(stack.layers); ++l) {
      const auto& sums = stack.layers[l].sums();
      for (const auto& [result, own] :
           {std::pair{1, &sums.w}, {2, &sums.u}, {3, &sums.bias}, {6, &sums.peephole}, {7, &sums.projection}})
        std::ranges::transform(*own, all[result].numbers.begin() + stack.place(l) * std::ssize(*own),
                               &recurrent::Dot::total);
    }
  }
  return all;
}

}  // namespace layoutfuzz::reference
