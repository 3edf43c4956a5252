// Sums of products without their bounds, which is a plain product of matrices.
#include <algorithm>
#include <cstring>

#include "harness/oracle/multiply.hpp"

namespace layoutfuzz::tight {
namespace {

// So many rows of the second factor pass by at once.
constexpr Index band = 4 * width;

using Totals = std::array<std::array<double, band>, width>;

// Two vectors for each row of `a` keep eight additions under way.
template <class Vector>
[[gnu::always_inline]] inline void add_totals(const double* a, const double* b, Index length,
                                              Totals& totals) {
  constexpr Index lanes = sizeof(Vector) / sizeof(double);
  for (Index first = 0; first < band; first += 2 * lanes) {
    std::array<Vector, width> low{}, high{};
    for (Index k = 0; k < length; ++k) {
      Vector lower, higher;
      std::memcpy(&lower, b + k * band + first, sizeof lower);
      std::memcpy(&higher, b + k * band + first + lanes, sizeof higher);
#pragma GCC unroll 4
      for (Index i = 0; i < width; ++i) {
        low[i] += a[k * width + i] * lower;
        high[i] += a[k * width + i] * higher;
      }
    }
#pragma GCC unroll 4
    for (Index i = 0; i < width; ++i) {
      std::memcpy(&totals[i][first], &low[i], sizeof(Vector));
      std::memcpy(&totals[i][first + lanes], &high[i], sizeof(Vector));
    }
  }
}

using Two [[gnu::vector_size(16)]] = double;
void add_totals_anywhere(const double* a, const double* b, Index length, Totals& totals) {
  add_totals<Two>(a, b, length, totals);
}

#ifdef __x86_64__
using Four [[gnu::vector_size(32)]] = double;
[[gnu::target("avx2,fma")]] void add_totals_with_avx2(const double* a, const double* b, Index length,
                                                      Totals& totals) {
  add_totals<Four>(a, b, length, totals);
}

using Eight [[gnu::vector_size(64)]] = double;
[[gnu::target("avx512f,fma")]] void add_totals_with_avx512(const double* a, const double* b, Index length,
                                                           Totals& totals) {
  add_totals<Eight>(a, b, length, totals);
}
#endif

auto totals_for_this_processor() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return add_totals_with_avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return add_totals_with_avx2;
#endif
  return add_totals_anywhere;
}

}  // namespace

void multiply_values(const Matrix& a, const Matrix& b, const ProductOutput& target) {
  static const auto add_up_totals = totals_for_this_processor();
  const Index length = std::ssize(a.columns), a_rows = std::ssize(a.rows), b_rows = std::ssize(b.rows);
  const Index held_rows = (std::min(a_rows - 1, held_elements / (length + 64)) / width + 1) * width;
  std::vector<double> held(held_rows * length), passing(band * length);
  Totals totals;
  for (Index top = 0; top < a_rows; top += held_rows) {
    const Index bottom = std::min(a_rows, top + held_rows);
    for (Index m = top; m < bottom; m += width)
      a.factor.load(std::span(a.rows).subspan(m), a.columns, held.data() + (m - top) * length);
    for (Index n = 0; n < b_rows; n += band) {
      const Index passing_rows = std::min(band, b_rows - n);
      for (Index j = 0; j < passing_rows; j += width)
        b.factor.load(std::span(b.rows).subspan(n + j), b.columns, passing.data() + j, band);
      for (Index m = top; m < bottom; m += width) {
        add_up_totals(held.data() + (m - top) * length, passing.data(), length, totals);
        for (Index i = 0; i < std::min(width, bottom - m); ++i) {
          for (Index j = 0; j < passing_rows; ++j) {
            const Place &first = a.targets[m + i], &second = b.targets[n + j];
            const double bias = target.bias != nullptr ? target.bias[first[1] + second[1]] : 0;
            target.sums[first[0] + second[0]].value = totals[i][j] + bias;
          }
        }
      }
    }
  }
}

}  // namespace layoutfuzz::tight
