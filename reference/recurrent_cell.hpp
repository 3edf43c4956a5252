// One step of one layer of a recurrent network, for one sequence.
#pragma once

#include <layoutfuzz/reference/recurrent.hpp>

namespace layoutfuzz::reference::recurrent {

using Row = std::vector<Number>;

/// A sum of products in any order. Unlike `Sum`, both factors may have bounds, and it is never exact.
class Dot {
 public:
  void add(Number a, Number b = 1) {
    const double term = a.value * b.value;
    total_ += term;
    size_ += std::fabs(term);
    inherited_ += (std::fabs(a.value) + a.bound) * b.bound + std::fabs(b.value) * a.bound;
    ++terms_;
  }
  Number total() const;

 private:
  double total_ = 0;
  double size_ = 0;
  double inherited_ = 0;
  Index terms_ = 0;
};

/// A layer's parameters in one direction, or the sums of their gradients. Each is row-major.
template <class T>
struct Parameters {
  std::vector<T> w, u, bias, peephole, projection;
};

struct State {
  Row h;
  Row c;
};

/// What a step read and computed.
struct Moment {
  Row x;
  State before;
  Number attention = 0;
  Row gates = {};
  Row inner = {};  ///< what the activation, the reset gate or the projection took, or gave for `gru`
  State after = {};
};

/// What flows back out of a step.
struct Gradients {
  Row x;
  State before;
  Number attention = 0;
};

class Layer {
 public:
  /// `index` counts the directions of all layers.
  Layer(const Recurrence& net, Index index);

  /// Fills in all that follows the attention.
  void forward(Moment& now) const;

  /// Takes the gradient of `now.after`, and adds to those of the parameters.
  Gradients backward(const Moment& now, const State& after);

  const Parameters<Dot>& sums() const { return sums_; }

  /// A hidden state as the next step reads it.
  Number stored(Number h) const;

 private:
  Number held(Number number) const;
  void vanilla(Moment& now, std::vector<Dot>& sums) const;
  void lstm(Moment& now, std::vector<Dot>& sums) const;
  void gru(Moment& now, std::vector<Dot>& sums) const;
  Row vanilla_backward(const Moment& now, const Row& dh) const;
  Row lstm_backward(const Moment& now, const State& after, Row& dc);
  Row gru_backward(const Moment& now, const Row& dh, std::vector<Dot>& dh_before, Number& attention);

  const Recurrence& net_;
  Index channels_;
  Index columns_;  // of all gates
  Parameters<Number> given_;
  Parameters<Dot> sums_;
};

}  // namespace layoutfuzz::reference::recurrent
