#include <algorithm>

#include <layoutfuzz/core/shape.hpp>

namespace layoutfuzz::core {

Error::Error(std::string_view operation, const std::string& cause)
    : std::invalid_argument(std::string(operation) + ": " + cause) {}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index dim : shape) text += (text.empty() ? "" : "x") + std::to_string(dim);
  return shape.empty() ? "scalar" : text;
}

void check_shape(std::string_view operation, const Shape& shape) {
  if (shape.size() > max_rank) throw Error(operation, "shape " + to_string(shape) + " has more than 12 dims");
  double size = 1;
  for (const Index dim : shape) {
    if (dim < 0) throw Error(operation, "shape " + to_string(shape) + " has a negative dim");
    size *= static_cast<double>(std::max<Index>(dim, 1));
  }
  if (size > 0x1p44) throw Error(operation, "shape " + to_string(shape) + " is too large");
}

void check_axis(std::string_view operation, const Shape& shape, Index axis) {
  if (axis < 0 || axis >= std::ssize(shape)) {
    throw Error(operation, "shape " + to_string(shape) + " has no axis " + std::to_string(axis));
  }
}

void check_equal(std::string_view operation, std::string_view what, const Shape& shape, const Shape& wanted) {
  if (shape != wanted) {
    throw Error(operation,
                std::string(what) + " has shape " + to_string(shape) + ", not " + to_string(wanted));
  }
}

Shape broadcast(std::string_view operation, const Shape& a, const Shape& b) {
  if (a == b) return a;
  Shape result = with_rank(a, b.size());
  const std::size_t added = result.size() - b.size();
  for (std::size_t axis = 0; axis < b.size(); ++axis) {
    Index& dim = result[added + axis];
    if (dim == 1) dim = b[axis];
    if (b[axis] != dim && b[axis] != 1) {
      throw Error(operation, "shapes " + to_string(a) + " and " + to_string(b) + " do not broadcast");
    }
  }
  return result;
}

Shape with_rank(Shape shape, std::size_t rank) {
  if (rank > shape.size()) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

}  // namespace layoutfuzz::core
