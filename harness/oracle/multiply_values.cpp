// Sums of products without their bounds, which is a plain product of matrices.
#include <algorithm>
#include <cfenv>
#include <cstring>

#include "harness/oracle/multiply.hpp"

namespace layoutfuzz::tight {
namespace {

// So many rows of the second factor pass by at once.
template <class Real>
constexpr Index band = 128 / sizeof(Real);

template <class Real>
using Totals = std::array<std::array<Real, band<Real>>, width>;

// Two vectors for each row of `a` keep eight additions under way.
template <std::size_t Bytes, class Real>
[[gnu::always_inline]] inline void add_totals(const Real* a, const Real* b, Index length,
                                              Totals<Real>& totals) {
  using Vector [[gnu::vector_size(Bytes)]] = Real;
  constexpr Index lanes = Bytes / sizeof(Real);
  for (Index first = 0; first < band<Real>; first += 2 * lanes) {
    Vector low[width]{},
        high[width]{};  // NOLINT(*-avoid-c-arrays): GCC drops the attribute from a template's argument
    for (Index k = 0; k < length; ++k) {
      Vector lower, higher;
      std::memcpy(&lower, b + k * band<Real> + first, Bytes);
      std::memcpy(&higher, b + k * band<Real> + first + lanes, Bytes);
#pragma GCC unroll 4
      for (Index i = 0; i < width; ++i) {
        low[i] += a[k * width + i] * lower;
        high[i] += a[k * width + i] * higher;
      }
    }
#pragma GCC unroll 4
    for (Index i = 0; i < width; ++i) {
      std::memcpy(&totals[i][first], &low[i], Bytes);
      std::memcpy(&totals[i][first + lanes], &high[i], Bytes);
    }
  }
}

template <class Real>
void add_totals_anywhere(const Real* a, const Real* b, Index length, Totals<Real>& totals) {
  add_totals<16>(a, b, length, totals);
}

#ifdef __x86_64__
template <class Real>
[[gnu::target("avx2,fma")]] void add_totals_with_avx2(const Real* a, const Real* b, Index length,
                                                      Totals<Real>& totals) {
  add_totals<32>(a, b, length, totals);
}

template <class Real>
[[gnu::target("avx512f,fma")]] void add_totals_with_avx512(const Real* a, const Real* b, Index length,
                                                           Totals<Real>& totals) {
  add_totals<64>(a, b, length, totals);
}
#endif

template <class Real>
auto totals_for_this_processor() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return add_totals_with_avx512<Real>;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return add_totals_with_avx2<Real>;
#endif
  return add_totals_anywhere<Real>;
}

// It gives up, with false, as soon as one of `exceptions` has been raised.
template <class Real>
bool multiply_as(const Matrix& a, const Matrix& b, const ProductOutput& target, int exceptions) {
  static const auto add_up_totals = totals_for_this_processor<Real>();
  const Index length = std::ssize(a.columns), a_rows = std::ssize(a.rows), b_rows = std::ssize(b.rows);
  const Index held_rows = (std::min(a_rows - 1, held_elements / (length + 64)) / width + 1) * width;
  std::vector<Real> held(held_rows * length), passing(band<Real> * length);
  Totals<Real> totals;
  std::feclearexcept(exceptions);
  for (Index top = 0; top < a_rows; top += held_rows) {
    const Index bottom = std::min(a_rows, top + held_rows);
    for (Index m = top; m < bottom; m += width)
      a.factor.load(std::span(a.rows).subspan(m), a.columns, held.data() + (m - top) * length);
    for (Index n = 0; n < b_rows; n += band<Real>) {
      const Index passing_rows = std::min(band<Real>, b_rows - n);
      for (Index j = 0; j < passing_rows; j += width)
        b.factor.load(std::span(b.rows).subspan(n + j), b.columns, passing.data() + j, band<Real>);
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
      if (std::fetestexcept(exceptions) != 0) return false;
    }
  }
  return true;
}

}  // namespace

void multiply_values(const Matrix& a, const Matrix& b, const ProductOutput& target) {
  // Most data are small integers. Floats are twice as fast, and as good while nothing rounds.
  if (!multiply_as<float>(a, b, target, FE_INEXACT)) multiply_as<double>(a, b, target, 0);
}

}  // namespace layoutfuzz::tight
