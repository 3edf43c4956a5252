// Arithmetic that carries its own error bound. A formula written with `Number` gives the right value, in
// double, and how far from it a correct f32 evaluation of the same formula may land.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace layoutfuzz::reference {

/// The relative error charged for one f32 operation.
inline constexpr double ulp = 0x1p-23;

/// The error charged for exp, log, tanh and the like, in ulps.
inline constexpr double elementary_ulps = 32;

/// Kernels may flush anything this small to zero.
inline constexpr double underflow = 0x1p-124;

/// The greatest f32. Nothing is promised of a larger result.
inline constexpr double overflow = 0x1.fffffep127;

inline bool fits_f32(double value) {
  const double size = std::fabs(value);
  // One test for both, since zeros come too irregularly for a branch of their own.
  const bool is_zero_or_normal =
      std::bit_cast<std::uint64_t>(size) - 1 >= std::bit_cast<std::uint64_t>(0x1p-126) - 1;
  return is_zero_or_normal && size <= overflow && static_cast<float>(value) == value;
}

struct Number {
  double value = 0;  ///< NaN where no particular result is promised
  float bound = 0;   ///< 0 where the result must be exact
  float reach = 0;   ///< for the total of a `Sum`: the greatest partial sum that any order can meet

  Number() = default;

  /// An operand. It is exact if f32 holds it, as it does an infinity.
  Number(double operand) : value(operand) {  // NOLINT(google-explicit-constructor): formulas mix in constants
    if (!fits_f32(operand) && !std::isinf(operand)) *this = rounded(operand, 0);
  }

  /// The result of one correctly rounded operation on operands whose errors add up to `inherited`.
  static Number rounded(double value, double inherited);

  /// `value`, give or take `bound`. If that could overflow f32, only `if_finite` is promised.
  static Number within(double value, double bound);

  /// The result of an overflow, a division by zero, or a tie that may break either way.
  static Number unspecified();

  bool specified() const { return !std::isnan(value); }

  /// Only an infinite operand gives an infinite number, by the rules of IEEE 754. An overflow is unspecified.
  bool is_infinite() const { return std::isinf(value); }

  /// With a wider bound.
  Number plus_error(double error) const;

  /// This number, where a correct evaluation may overflow on its way and leave an infinity or a NaN instead.
  /// It is unspecified, so that nothing follows from it, and keeps its value for `if_finite` in `reach`.
  Number or_overflow() const;

  /// What an evaluation must give if it ends finite, and so met no overflow.
  Number if_finite() const;
};

Number operator-(Number a);
Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
Number operator/(Number a, Number b);

/// `a / b` where a kernel may multiply by the reciprocal instead, so that it is never exact.
Number ratio(Number a, Number b);

Number min(Number a, Number b);
Number max(Number a, Number b);
Number abs(Number a);
Number sqrt(Number a);
Number exp(Number a);
Number log(Number a);
Number pow(Number base, double exponent);
Number tanh(Number a);
Number erf(Number a);
Number sigmoid(Number a);
Number softplus(Number a);

/// `above` where `a > b`, `equal` where they are equal, else `below`. Unspecified where error could decide.
Number compare(Number a, Number b, Number below, Number equal, Number above);

/// A sum whose terms may be added in any order.
class Sum {
 public:
  void add(Number term);

  /// Adds the product of two operands.
  void add_product(double a, double b) {
    if ((!is_whole(a) || !is_whole(b)) && !note_unusual(a, b)) return;
    const double term = a * b;
    size_ += std::fabs(term);
    total_ += term;
    ++terms_;
  }

  Number total() const;

  /// The size up to which partial sums are exact in f32. It only falls as terms are added.
  double exact_to() const { return exact_to_; }

  /// For a sum of finite products that has met the least exact of them: takes the totals of all, and of
  /// their magnitudes, from elsewhere.
  void complete(double total, double size, std::int64_t terms) {
    total_ = total;
    size_ = size;
    terms_ = terms;
  }

  /// What the total may be off by, beyond its bound, if partial sums keep only `digits` significant bits.
  double error_with(int digits) const;

  static bool is_whole(double value) { return (value + 0x1.8p52) - 0x1.8p52 - value == 0; }

 private:
  bool note_unusual(double a, double b);
  double reach() const;

  double total_ = 0;          // of the finite terms
  double infinite_ = 0;       // and of the others
  double size_ = 0;           // the sum of the terms' magnitudes
  double inherited_ = 0;      // the sum of the terms' own bounds
  double exact_to_ = 0x1p24;  // partial sums up to this are exact in f32
  std::int64_t terms_ = 0;
};

/// `total + addend`, where a kernel may have started its sum of `terms` terms from `addend`.
Number accumulate(Number total, Number addend, std::int64_t terms);

}  // namespace layoutfuzz::reference
