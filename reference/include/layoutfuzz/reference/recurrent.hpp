// Recurrent networks, in oneDNN's terms. Operands are valid, and an optional one is null when absent.
#pragma once

#include <layoutfuzz/reference/tensor.hpp>

namespace layoutfuzz::reference {

/// L layers in D directions, over T steps of N sequences. A cell has G gates of H channels, and its hidden
/// state has P channels, which is H without a projection.
///
/// Where `x` is bf16 or f16, each gate and each state may be rounded to that type.
struct Recurrence {
  enum class Cell { vanilla, lstm, gru, lbr_gru };
  enum class Direction { left2right, right2left, concat, sum };
  enum class Activation { tanh, relu, sigmoid };

  /// With a scale above 0, `x` and an integer `h` hold `number * scale + shift`, and each hidden state may be
  /// rounded so. The weights are divided by the scale of their column, and the lists repeat.
  struct Codes {
    double scale = 0;
    double shift = 0;
    std::vector<double> of_gates{1};
    std::vector<double> of_projection{1};
    bool gives_y = false;  ///< whether that result is left in codes
    bool gives_h = false;
  };

  Cell cell = Cell::vanilla;
  Direction direction = Direction::left2right;
  Activation activation = Activation::tanh;  ///< of the vanilla cell
  double alpha = 0;                          ///< the slope of its ReLU below zero

  const Tensor* x = nullptr;           ///< T x N x I
  const Tensor* w = nullptr;           ///< L x D x I x G x H
  const Tensor* u = nullptr;           ///< L x D x P x G x H
  const Tensor* bias = nullptr;        ///< L x D x G x H, with one more gate for `lbr_gru`
  const Tensor* h = nullptr;           ///< L x D x N x P
  const Tensor* c = nullptr;           ///< L x D x N x H
  const Tensor* peephole = nullptr;    ///< L x D x 3 x H
  const Tensor* projection = nullptr;  ///< L x D x H x P
  const Tensor* attention = nullptr;   ///< T x N x 1
  Codes codes = {};
};

/// The last layer's hidden state at each step, and each layer's last hidden state and last cell state.
std::vector<Result> rnn(const Recurrence& net);

/// The gradient of each operand, in the order of the members, from those of the three results. That of an
/// absent operand is empty.
std::vector<Result> rnn_grad(const Recurrence& net, const Tensor& dy, const Tensor* dh, const Tensor* dc);

}  // namespace layoutfuzz::reference
