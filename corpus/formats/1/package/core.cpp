#include <algorithm>
#include <iostream>

#include <layoutfuzz/core/operators.hpp>

using namespace layoutfuzz::core;

int main() {
  const std::vector<double> pixels{1, 2, 3, 4, 5, 6, 7, 8}, taps{1, 1, 1, -1};
  const Array x = Array::from(pixels, {2, 2, 1, 2}, DType::f32, "aBcd8b");
  const Array w = Array::from(taps, {2, 2, 1, 1});

  // The result stays in the layout that oneDNN chose.
  const Array y = conv(x, w).then({Unary::relu}).result();

  // Add the first image to the second, through views.
  copy(y.at(0, 0)).into(y.at(0, 1), Request::add);

  // A kernel of your own sees row-major memory, whatever the arrays are.
  fallback("cap", {y}, y.shape(), [](std::span<const PlainInput> in, const PlainOutput& out) {
    for (Index i = 0; i < count(out.shape); ++i) out.put(i, std::min(in[0][i], 18.0));
  }).into(y, Request::inplace);

  for (const double value : y.read()) std::cout << value << ' ';
  std::cout << '\n';
}
