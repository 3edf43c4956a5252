#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace layoutfuzz::core {

using Index = std::int64_t;
using Shape = std::vector<Index>;

inline constexpr std::size_t max_rank = 12;

/// What every function of the core throws for a bad argument, before it changes anything.
class Error : public std::invalid_argument {
 public:
  Error(std::string_view operation, const std::string& cause);
};

/// The number of elements.
inline Index count(const Shape& shape) {
  Index size = 1;
  for (const Index dim : shape) size *= dim;
  return size;
}

/// As in "2x3", or "scalar".
std::string to_string(const Shape& shape);

/// Throws unless the rank is at most `max_rank`, no dim is negative, and the count is far from overflow.
void check_shape(std::string_view operation, const Shape& shape);

/// Throws unless `shape` has that axis.
void check_axis(std::string_view operation, const Shape& shape, Index axis);

/// Throws unless the shapes are equal. `what` names the operand.
void check_equal(std::string_view operation, std::string_view what, const Shape& shape, const Shape& wanted);

/// The shape that both broadcast to, as in NumPy. Throws if there is none.
Shape broadcast(std::string_view operation, const Shape& a, const Shape& b);

/// `shape` after as many leading 1s as bring it to `rank`.
Shape with_rank(Shape shape, std::size_t rank);

}  // namespace layoutfuzz::core
