#pragma once

#include <array>

#include <layoutfuzz/core/operators.hpp>

namespace layoutfuzz::core {

/// A recurrent network without its arrays.
struct Unrolling {
  Recurrent::Cell cell{};
  Recurrent::Direction direction{};
  Recurrent::Function activation{};
  double alpha = 0;
  std::optional<Recurrent::Codes> codes;

  /// Which of a kernel's inputs each of these is: x, w, u, bias, h, c, peephole, projection, attention, and
  /// the gradients of the three results.
  std::array<std::optional<std::size_t>, 12> inputs = {};
};

/// The plain kernel of one result: of the network, or if it has the gradients of those, of its gradient.
void unroll(const Unrolling& net, std::span<const PlainInput> inputs, std::size_t result,
            const PlainOutput& out);

}  // namespace layoutfuzz::core
