#include <algorithm>
#include <limits>

#include <layoutfuzz/reference/number.hpp>

namespace layoutfuzz::reference {
namespace {

// Sums of multiples of `grain` are exact in f32 up to 2^24 grains.
constexpr double grain = 0x1p-4;

// A monotonic function that kernels approximate. The error is relative to its value plus `floor`.
template <class Function>
Number approximated(Number a, double ulps, double floor, Function function) {
  const double value = function(a.value);
  if (a.is_infinite() && std::isinf(value)) return value;
  double inherited = 0;
  if (a.bound > 0) inherited = std::fabs(function(a.value + a.bound) - function(a.value - a.bound));
  return Number::within(value, inherited + ulps * ulp * (std::fabs(value) + inherited + floor) + underflow);
}

// Exponentials reduce their argument first, which costs an ulp of the argument.
double exponential_ulps(Number a) { return elementary_ulps + std::min(std::fabs(a.value), 128.0); }

Number finite_or_overflow(double value, double bound) {
  Number number = Number::unspecified();
  if (!(std::fabs(value) <= overflow && bound < overflow / 2)) return number;
  number.reach = static_cast<float>(value);
  number.bound = static_cast<float>(bound + ulp * std::fabs(value) + underflow);
  return number;
}

// Whether no correct evaluation takes it for zero, or gives it the other sign.
bool has_sign(Number a) { return std::fabs(a.value) > a.bound + underflow; }

// A total whose partial sums may come to `reach`.
Number summed(double value, double bound, double reach) {
  if (!(reach + bound <= overflow)) return finite_or_overflow(value, bound);
  Number number = Number::within(value, bound);
  if (number.specified()) number.reach = static_cast<float>(reach);
  return number;
}

}  // namespace

Number Number::rounded(double value, double inherited) {
  if (inherited == 0 && fits_f32(value)) return within(value, 0);
  return within(value, inherited + ulp * (std::fabs(value) + inherited) + underflow);
}

Number Number::within(double value, double bound) {
  if (!(std::fabs(value) + bound <= overflow)) return finite_or_overflow(value, bound);
  Number number;
  number.value = value;
  number.bound = static_cast<float>(bound);
  return number;
}

Number Number::unspecified() {
  Number number;
  number.value = std::numeric_limits<double>::quiet_NaN();
  return number;
}

Number Number::or_overflow() const { return specified() ? finite_or_overflow(value, bound) : *this; }

Number Number::if_finite() const {
  if (specified() || bound == 0) return *this;
  Number number;
  number.value = reach;
  number.bound = bound;
  return number;
}

Number Number::plus_error(double error) const {
  if (error == 0 || is_infinite()) return *this;
  const Number finite = if_finite();
  Number wider = within(finite.value, finite.bound + error);
  if (!specified()) return wider.or_overflow();
  if (wider.specified()) wider.reach = reach;
  return wider;
}

Number operator-(Number a) { return a.is_infinite() ? Number(-a.value) : Number::within(-a.value, a.bound); }

Number operator+(Number a, Number b) {
  if (const double sum = a.value + b.value; a.bound + b.bound == 0 && fits_f32(sum)) return sum;
  if (a.is_infinite() || b.is_infinite()) return a.value + b.value;
  return Number::rounded(a.value + b.value, double{a.bound} + b.bound);
}

Number operator-(Number a, Number b) { return a + -b; }

Number operator*(Number a, Number b) {
  if (const double product = a.value * b.value; a.bound + b.bound == 0 && fits_f32(product)) return product;
  if (a.is_infinite() || b.is_infinite())
    return has_sign(a) && has_sign(b) ? Number(a.value * b.value) : Number::unspecified();
  return Number::rounded(a.value * b.value, std::fabs(a.value) * b.bound + std::fabs(b.value) * a.bound +
                                                double{a.bound} * b.bound);
}

Number operator/(Number a, Number b) {
  if (a.is_infinite() || b.is_infinite())
    return has_sign(b) ? Number(a.value / b.value) : Number::unspecified();
  const double least_divisor = std::fabs(b.value) - b.bound;
  if (!(least_divisor > 0)) return Number::unspecified();
  const double value = a.value / b.value;
  return Number::rounded(value, (a.bound + std::fabs(value) * b.bound) / least_divisor);
}

Number ratio(Number a, Number b) {
  if (a.is_infinite()) return a * (1 / b);
  const Number quotient = (a.if_finite() / b).if_finite();
  // The reciprocal of a huge number is subnormal.
  const double flushed = std::fabs(b.value) * underflow > 1 ? std::fabs(quotient.value) : 0;
  const Number number =
      Number::within(quotient.value, quotient.bound + 2 * ulp * std::fabs(quotient.value) + flushed);
  return a.specified() ? number : number.or_overflow();
}

Number max(Number a, Number b) {
  if (!a.specified() || !b.specified()) return Number::unspecified();
  if (a.value < b.value) std::swap(a, b);
  if (a.is_infinite()) return a;
  return Number::within(a.value, std::max<double>(a.bound, b.bound - (a.value - b.value)));
}

Number min(Number a, Number b) { return -max(-a, -b); }

Number abs(Number a) { return a.is_infinite() ? max(a, -a) : Number::within(std::fabs(a.value), a.bound); }

Number sqrt(Number a) {
  return approximated(a, 1, 0, [](double x) { return std::sqrt(x); });
}

Number exp(Number a) {
  return approximated(a, exponential_ulps(a), 0, [](double x) { return std::exp(x); });
}

Number log(Number a) {
  // Kernels add the exponent times log(2) to the logarithm of the fraction, so terms near 1 cancel.
  // Without a fused multiply-add their table is coarser too; benchdnn allows the logarithm 4e-5.
  return approximated(a, 4 * elementary_ulps, 1, [](double x) { return std::log(x); });
}

Number pow(Number base, double exponent) {
  // A reciprocal root and its slope take a root and a few quotients or products, and no logarithm.
  const double ulps = exponent == -0.5 || exponent == -1.5 ? 3 : elementary_ulps;
  return approximated(base, ulps, 0, [=](double x) { return std::pow(x, exponent); });
}

Number tanh(Number a) {
  return approximated(a, elementary_ulps, 0, [](double x) { return std::tanh(x); });
}

Number erf(Number a) {
  return approximated(a, elementary_ulps / 2, 1, [](double x) { return std::erf(x); });
}

Number sigmoid(Number a) {
  // Above zero, the exponential's error reaches only the distance from 1.
  const double ulps = a.value > a.bound ? 4 + 2 * exponential_ulps(a) / (1 + std::exp(a.value - a.bound))
                                        : exponential_ulps(min(a, 0));
  return approximated(a, ulps, 0, [](double x) { return 1 / (1 + std::exp(-x)); });
}

Number softplus(Number a) {
  // Kernels take a power of two out of 1 + e^x, so far below zero two terms of the size of x cancel.
  return approximated(a, elementary_ulps, 1 + std::min(std::fabs(a.value), 128.0) / 8,
                      [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); });
}

Number compare(Number a, Number b, Number below, Number equal, Number above) {
  const double doubt = double{a.bound} + b.bound;
  if (a.value - b.value > doubt) return above;
  if (b.value - a.value > doubt) return below;
  return doubt == 0 && a.value == b.value ? equal : Number::unspecified();
}

void Sum::add(Number term) {
  add_product(term.value, 1);
  inherited_ += term.bound;
}

// Takes note of factors that are not both whole. False if their product is no finite term.
bool Sum::note_unusual(double a, double b) {
  if (std::isinf(a) || std::isinf(b)) {
    infinite_ += (Number(a) * Number(b)).value;
    return false;
  }
  // A product of f64 operands may only look exact, as 2.5 * 0.4 does: a fused multiply-add keeps the rest.
  if (!fits_f32(a) || !fits_f32(b)) {
    exact_to_ = 0;
    // A subnormal factor may count as zero, however large the other is.
    if (std::min(std::fabs(a), std::fabs(b)) < 0x1p-126) inherited_ += std::fabs(a * b);
  }
  if (!is_whole(a * b)) exact_to_ = std::min(exact_to_, is_whole(a * b / grain) ? 0x1p24 * grain : 0);
  return true;
}

// No partial sum passes the greater of the positive terms' total and the negative terms'.
double Sum::reach() const { return (size_ + std::fabs(total_)) / 2 + inherited_; }

Number Sum::total() const {
  const bool exact = inherited_ == 0 && reach() <= exact_to_;
  const auto roundings = static_cast<double>(terms_ + 2);
  const Number finite =
      summed(total_, exact ? 0 : inherited_ + roundings * (ulp * reach() + underflow), reach());
  return infinite_ == 0 ? finite : finite + infinite_;
}

double Sum::error_with(int digits) const {
  const bool exact = inherited_ == 0 && reach() <= std::ldexp(exact_to_, digits - 24);
  return exact || terms_ < 2 ? 0 : static_cast<double>(terms_) * std::ldexp(reach(), 1 - digits);
}

Number accumulate(Number total, Number addend, std::int64_t terms) {
  const Number simple = total + addend;
  if (total.reach == 0 || !total.specified() || addend.is_infinite()) return simple;
  const double reach = total.reach + std::fabs(addend.value);
  const bool exact = simple.bound == 0 && Sum::is_whole(addend.value / grain) && reach <= 0x1p24 * grain;
  const Number sum = simple.if_finite();
  return summed(sum.value, exact ? 0 : sum.bound + static_cast<double>(terms) * ulp * reach, reach);
}

}  // namespace layoutfuzz::reference
