// The plain kernel of recurrent networks. Only the forward formulas are written: each operation on vectors
// notes how a gradient flows back through it.
#include "core/operators/recurrent_kernel.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace layoutfuzz::core {
namespace {

// A run of numbers, with their gradients.
struct Vector {
  double* value = nullptr;
  double* gradient = nullptr;
  Index size = 0;

  Vector part(Index index, Index length) const {
    return {value + index * length, gradient + index * length, length};
  }
};

// A value of a function of two numbers, and its slope along each.
struct Sloped {
  double value;
  double by_first;
  double by_second = 0;
};

class VectorTape {
 public:
  Vector zeros(Index size) {
    double* first = storage_.emplace_back(2 * size).data();
    return {first, first + size, size};
  }

  // `b` may be one number for all.
  template <class Function>
  Vector map(Vector a, Vector b, Function function) {
    const Vector y = zeros(a.size);
    for (Index i = 0; i < a.size; ++i) y.value[i] = function(a.value[i], b.value[i % b.size]).value;
    steps_.emplace_back([=] {
      for (Index i = 0; i < a.size; ++i) {
        const Sloped at = function(a.value[i], b.value[i % b.size]);
        a.gradient[i] += at.by_first * y.gradient[i];
        b.gradient[i % b.size] += at.by_second * y.gradient[i];
      }
    });
    return y;
  }

  Vector add(Vector a, Vector b) {
    return map(a, b, [](double x, double y) { return Sloped{x + y, 1, 1}; });
  }
  Vector mul(Vector a, Vector b) {
    return map(a, b, [](double x, double y) { return Sloped{x * y, y, x}; });
  }

  // a * (1 - b)
  Vector damp(Vector a, Vector b) {
    return map(a, b, [](double x, double y) { return Sloped{x * (1 - y), 1 - y, -x}; });
  }

  Vector sigmoid(Vector a) {
    return map(a, a, [](double x, double) {
      const double y = 1 / (1 + std::exp(-x));
      return Sloped{y, y * (1 - y)};
    });
  }

  Vector tanh(Vector a) {
    return map(a, a, [](double x, double) { return Sloped{std::tanh(x), 1 - std::tanh(x) * std::tanh(x)}; });
  }

  // `x` times one of the runs of `length` columns of a row-major matrix.
  Vector times(Vector x, Vector matrix, Index run, Index length) {
    const Vector y = zeros(length);
    const Index runs = matrix.size / x.size / length;
    for (Index i = 0; i < x.size; ++i) {
      const Vector row = matrix.part(i * runs + run, length);
      for (Index j = 0; j < length; ++j) y.value[j] += x.value[i] * row.value[j];
    }
    steps_.emplace_back([=] {
      for (Index i = 0; i < x.size; ++i) {
        const Vector row = matrix.part(i * runs + run, length);
        for (Index j = 0; j < length; ++j) {
          x.gradient[i] += y.gradient[j] * row.value[j];
          row.gradient[j] += y.gradient[j] * x.value[i];
        }
      }
    });
    return y;
  }

  void flow_back() const {
    std::for_each(steps_.rbegin(), steps_.rend(), [](const auto& step) { step(); });
  }

 private:
  std::deque<std::vector<double>> storage_;
  std::vector<std::function<void()>> steps_;
};

class Unroller {
 public:
  Unroller(const Unrolling& net, std::span<const PlainInput> inputs) : net_(net), inputs_(inputs) {
    for (std::size_t place = 0; place < arrays_.size(); ++place) {
      if (!has(place)) continue;
      arrays_[place] = whole_.zeros(count(input(place).shape));
      for (Index i = 0; i < arrays_[place].size; ++i) arrays_[place].value[i] = decoded(place, i);
    }
    const Index states = layers_ * sides_ * batch_;
    results_ = {whole_.zeros(steps_ * batch_ * width_ * outputs_), whole_.zeros(states * outputs_),
                whole_.zeros(states * hidden_)};
  }

  void give(std::size_t result, const PlainOutput& out) {
    for (Index side = 0; side < sides_; ++side) {
      for (Index n = 0; n < batch_; ++n) run(side, n);
    }
    const bool is_coded =
        net_.codes && (result == 0 ? net_.codes->gives_y : result == 1 && net_.codes->gives_h);
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      const double value = has(dy) ? arrays_[result].gradient[i] : results_[result].value[i];
      out.put(i, is_coded ? value * net_.codes->scale + net_.codes->shift : value);
    }
  }

 private:
  enum Place : std::size_t { x, w, u, bias, h, c, peephole, projection, attention, dy };

  bool has(std::size_t place) const { return net_.inputs[place].has_value(); }
  const PlainInput& input(std::size_t place) const { return inputs_[*net_.inputs[place]]; }

  // A hidden state cannot leave the range of its codes.
  double limited(double state) const {
    if (!net_.codes) return state;
    const double least = (input(x).dtype == DType::s8 ? -128 : 0) - double{net_.codes->shift};
    return std::clamp(state, least / net_.codes->scale, (least + 255) / net_.codes->scale);
  }

  double decoded(std::size_t place, Index i) const {
    const double given = input(place)[i];
    if (!net_.codes) return given;
    const Recurrent::Codes& codes = *net_.codes;
    if (place == x || (place == h && is_integer(input(h).dtype))) return (given - codes.shift) / codes.scale;
    if (place == h) return limited(given);
    if (place == projection)
      return given / codes.of_projection[i % outputs_ % std::ssize(codes.of_projection)];
    if (place != w && place != u) return given;
    return given / codes.of_gates[i % (input(w).shape[3] * hidden_) % std::ssize(codes.of_gates)];
  }

  Vector kept(Vector state) {
    return net_.codes ? tape_.map(state, state,
                                  [this](double y, double) {
                                    return Sloped{limited(y), 1};
                                  })
                      : state;
  }

  // The part of a parameter that the current layer has in the current direction.
  Vector own(Place place) const {
    return arrays_[place].part(cell_, arrays_[place].size / (layers_ * sides_));
  }

  Vector from_input(Vector in, Index gate) {
    return tape_.add(tape_.times(in, own(w), gate, hidden_), own(bias).part(gate, hidden_));
  }

  Vector linear(Vector in, Vector state, Index gate) {
    return tape_.add(from_input(in, gate), tape_.times(state, own(u), gate, hidden_));
  }

  Vector vanilla(Vector in, Vector state) {
    const Vector a = linear(in, state, 0);
    if (net_.activation == Recurrent::Function::tanh) return tape_.tanh(a);
    if (net_.activation == Recurrent::Function::sigmoid) return tape_.sigmoid(a);
    return tape_.map(a, a, [slope = net_.alpha](double y, double) {
      return y > 0 ? Sloped{y, 1} : Sloped{slope * y, slope};
    });
  }

  Vector lstm(Vector in, Vector state, Vector& memory) {
    const auto gate = [&](Index number, Index hole) {
      const Vector a = linear(in, state, number);
      return tape_.sigmoid(has(peephole) ? tape_.add(a, tape_.mul(own(peephole).part(hole, hidden_), memory))
                                         : a);
    };
    const Vector admitted = tape_.mul(gate(0, 0), tape_.tanh(linear(in, state, 2)));
    memory = tape_.add(tape_.mul(gate(1, 1), memory), admitted);
    const Vector out = tape_.mul(gate(3, 2), tape_.tanh(memory));
    return has(projection) ? tape_.times(kept(out), own(projection), 0, outputs_) : out;
  }

  Vector gru(Vector in, Vector state, Index row) {
    Vector update = tape_.sigmoid(linear(in, state, 0));
    if (has(attention)) update = tape_.damp(update, arrays_[attention].part(row, 1));
    const Vector reset = tape_.sigmoid(linear(in, state, 1));
    const Vector recalled =
        net_.cell == Recurrent::Cell::gru
            ? tape_.times(kept(tape_.mul(reset, state)), own(u), 2, hidden_)
            : tape_.mul(reset, tape_.add(tape_.times(state, own(u), 2, hidden_), own(bias).part(3, hidden_)));
    const Vector fresh = tape_.tanh(tape_.add(from_input(in, 2), recalled));
    return tape_.add(tape_.mul(state, update), tape_.damp(fresh, update));
  }

  // Adds to a row of a result, and takes that row's gradient.
  void emit(std::size_t result, Index row, Vector from) {
    for (Index i = 0; i < from.size; ++i) {
      results_[result].value[row * from.size + i] += from.value[i];
      if (has(dy + result)) from.gradient[i] += arrays_[dy + result].value[row * from.size + i];
    }
  }

  // One sequence in one direction.
  void run(Index side, Index n) {
    tape_ = {};
    const bool is_reversed = side == 1 || net_.direction == Recurrent::Direction::right2left;
    std::vector<Vector> sequence(steps_);
    for (Index t = 0; t < steps_; ++t) sequence[t] = arrays_[x].part(t * batch_ + n, input(x).shape[2]);
    for (Index layer = 0; layer < layers_; ++layer) {
      cell_ = layer * sides_ + side;
      const Index own_row = cell_ * batch_ + n, first = input(u).shape[2];
      Vector state = has(h) ? arrays_[h].part(own_row, first) : kept(tape_.zeros(first));
      Vector memory = has(c) ? arrays_[c].part(own_row, hidden_) : tape_.zeros(hidden_);
      for (Index step = 0; step < steps_; ++step) {
        const Index t = is_reversed ? steps_ - 1 - step : step;
        state = sequence[t] =
            kept(net_.cell == Recurrent::Cell::vanilla ? vanilla(sequence[t], state)
                 : net_.cell == Recurrent::Cell::lstm  ? lstm(sequence[t], state, memory)
                                                       : gru(sequence[t], state, t * batch_ + n));
      }
      emit(1, own_row, state);
      emit(2, own_row, memory);
    }
    for (Index t = 0; t < steps_; ++t) emit(0, (t * batch_ + n) * width_ + side % width_, sequence[t]);
    if (has(dy)) tape_.flow_back();
  }

  const Unrolling& net_;
  std::span<const PlainInput> inputs_;
  Index steps_ = input(x).shape[0];
  Index batch_ = input(x).shape[1];
  Index layers_ = input(w).shape[0];
  Index sides_ = input(w).shape[1];
  Index hidden_ = input(w).shape[4];
  Index outputs_ = has(projection) ? input(projection).shape[3] : hidden_;
  Index width_ =
      net_.direction == Recurrent::Direction::concat ? 2 : 1;  // states in a row of the first result
  Index cell_ = 0;
  VectorTape whole_;  // owns the operands and the results
  VectorTape tape_;
  std::array<Vector, 12> arrays_;
  std::array<Vector, 3> results_;
};

}  // namespace

void unroll(const Unrolling& net, std::span<const PlainInput> inputs, std::size_t result,
            const PlainOutput& out) {
  Unroller(net, inputs).give(result, out);
}

}  // namespace layoutfuzz::core
