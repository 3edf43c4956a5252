#include <algorithm>
#include <bit>

#include <layoutfuzz/reference/quantization.hpp>

#include "reference/losses.hpp"

namespace layoutfuzz::reference {
namespace {

bool is_power_of_two(double value) {
  return std::bit_cast<std::uint64_t>(value) << 12 == 0 && std::isnormal(value);
}

double entry(const std::optional<Tensor>& given, Index position, double absent) {
  return given ? given->values[position] : absent;
}

// By what share of itself a value may be off once it is rounded.
double share_lost(double value, const Precision& precision) {
  if (value == 0 || !std::isfinite(value)) return 0;
  if (std::fabs(value) > precision.greatest) return infinity;
  if (std::fabs(value) <= 1 << std::min(precision.digits, 24) && Sum::is_whole(value)) return 0;
  const int last_digit = std::max(std::ilogb(value) + 1 - precision.digits, precision.least_exponent);
  const double units = std::ldexp(value, -last_digit);
  return units == std::floor(units) ? 0 : 1 / std::fabs(units);
}

struct Factor {
  Tensor sizes;  // of its terms, before any cancel
  Losses losses;

  Factor(const Quantized& x, const Precision& precision) : sizes(x.stored) {
    for (Index i = 0; i < std::ssize(sizes.values); ++i) {
      const double stored = x.stored.values[i], scale = entry(x.scales, i, 1),
                   zero_point = entry(x.zero_points, i, 0);
      losses.note(stored, x.scales ? &scale : nullptr, x.zero_points ? &zero_point : nullptr, precision);
      sizes.values[i] = (std::fabs(stored) + std::fabs(zero_point)) * std::fabs(scale);
    }
  }
};

// The greatest power of two up to `size`.
double binade_of(double size) { return std::ldexp(1, std::ilogb(size)); }

// Divides each block by `scale_for` its largest element, clamps it, and gives the scales.
template <class ScaleFor>
Result by_own_scales(Result& y, const Blocks& blocks, double limit, ScaleFor scale_for) {
  Result scales(blocks.counts(y.shape));
  const View block_of_each = blocks.of_each(y.shape);
  Index i = 0;
  block_of_each.for_each([&](Index block) { scales[block] = max(scales[block], abs(y[i++])); });
  const Result largest = scales;
  for (Number& scale : scales.numbers) scale = scale_for(scale);
  i = 0;
  block_of_each.for_each([&](Index block) {
    Number& number = y[i++];
    const Number scale = scales[block];
    // Zero stays zero under any scale but the NaN that an overflow may make.
    if (number.value != 0 || number.bound > 0 || !std::isfinite(largest.numbers[block].value))
      number = min(max(is_power_of_two(scale.value) ? number / scale : ratio(number, scale), -limit), limit);
  });
  y.range = {-infinity, infinity};
  return scales;
}

}  // namespace

Shape Blocks::counts(const Shape& shape) const {
  Shape all(shape.size(), 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t after = shape.size() - axis;
    if ((mask >> axis & 1) != 0) all[axis] = shape[axis] / (after <= groups.size() ? groups[2 - after] : 1);
  }
  return all;
}

View Blocks::of_each(const Shape& shape) const {
  const View blocks = View::whole(counts(shape));
  View view;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    view.shape.insert(view.shape.end(),
                      {blocks.shape[axis], shape[axis] / std::max<Index>(blocks.shape[axis], 1)});
    view.strides.insert(view.strides.end(), {blocks.strides[axis], 0});
  }
  return view;
}

Tensor dequantized(const Quantized& x) {
  if (!x.scales && !x.zero_points) return x.stored;
  Result y(x.stored.shape);
  for (Index i = 0; i < std::ssize(y.numbers); ++i) {
    const Number scale = entry(x.scales, i, 1);
    y[i] = x.zero_points ? x.stored[i] * scale - (*x.zero_points)[i] * scale : x.stored[i] * scale;
  }
  return as_operand(y);
}

void quantize(Result& y, const Tensor* scales, const Tensor* zero_points) {
  y.range = {-infinity, infinity};
  const auto for_each = [&](const Tensor* given, auto apply) {
    Number* next = y.numbers.data();
    if (given != nullptr)
      View::whole(given->shape).expand(y.shape).for_each([&](Index own) {
        apply(*next++, given->values[own]);
      });
  };
  // Kernels multiply by the reciprocal.
  for_each(scales, [](Number& number, double scale) {
    number = is_power_of_two(scale) ? number * (1 / scale) : ratio(number, scale);
  });
  for_each(zero_points, [](Number& number, double zero_point) { number = number + zero_point; });
}

Result quantize_dynamically(Result& y, const Blocks& blocks, DType type) {
  const double limit = limits_of(type).high;
  return by_own_scales(y, blocks, limit, [&](Number largest) {
    const double least = largest.value - largest.bound;
    // Rounding may decide the binade.
    const bool is_sure =
        least > 0 && !largest.is_infinite() && binade_of(least) == binade_of(largest.value + largest.bound);
    return is_sure ? Number(binade_of(least) / binade_of(limit)) : Number::unspecified();
  });
}

Result quantize_to_nearest_scales(Result& y, const Blocks& blocks, DType type) {
  const double limit = limits_of(type).high, most = limits_of(DType::f8_e4m3).high;
  return by_own_scales(y, blocks, limit, [&](Number largest) {
    const Number scale = ratio(largest, limit);
    if (!(scale.value >= 0.125) || scale.is_infinite()) return Number::unspecified();
    const double low = nearest(std::min(scale.value - scale.bound, most), DType::f8_e4m3),
                 high = nearest(std::min(scale.value + scale.bound, most), DType::f8_e4m3);
    return low == high ? Number(low) : Number::unspecified();
  });
}

Precision Precision::of(DType type) {
  const Format& format = format_of(type);
  return {is_integer(type) ? 24 : format.digits, format.least_exponent, format.limits.high};
}

Precision Precision::operator&(const Precision& other) const {
  return {std::min(digits, other.digits), std::max(least_exponent, other.least_exponent),
          std::min(greatest, other.greatest)};
}

void Losses::note(double stored, const double* scale, const double* zero_point, const Precision& precision) {
  const double shifted = zero_point != nullptr ? stored - *zero_point : stored;
  double share = share_lost(stored, precision);
  if (zero_point != nullptr) share += share_lost(*zero_point, precision) + share_lost(shifted, precision);
  if (scale != nullptr) {
    share += share_lost(*scale, precision) + share_lost(shifted * *scale, precision);
    note_scale(*scale);
  }
  lost = std::max(lost, share);
  is_whole = is_whole && Sum::is_whole(stored);
}

void Losses::note_scale(double scale) {
  if (scale != 0) least_scale = std::min(least_scale, std::fabs(scale));
  is_whole = is_whole && Sum::is_whole(scale);
}

void allow_for(Result& y, const Result& sizes, const Losses& first, const Losses& second,
               bool has_zero_points, const Precision& accumulator) {
  const double lost = (1 + first.lost) * (1 + second.lost) - 1;
  const bool is_narrow = accumulator != Precision();
  const auto terms = static_cast<double>(y.terms);
  for (Index i = 0; i < std::ssize(y.numbers); ++i) {
    const Number size = sizes.numbers[i];
    // Sums come before scales, and those of integers in s32.
    const double unscaled = size.value / (first.least_scale * second.least_scale);
    if (!(unscaled < (has_zero_points ? std::min(0x1p31, accumulator.greatest) : accumulator.greatest))) {
      y[i] = Number::unspecified();
      continue;
    }
    double error = lost > 0 || size.bound > 0 ? (lost + (terms + 4) * ulp) * size.value + underflow : 0;
    const bool is_exact =
        first.is_whole && second.is_whole && Sum::is_whole(size.value) && unscaled <= 1 << accumulator.digits;
    if (is_narrow && !is_exact)
      error += terms *
               (std::ldexp(size.value, 1 - accumulator.digits) + std::ldexp(1, accumulator.least_exponent));
    y[i] = y[i].plus_error(error);
    if (y[i].specified()) y[i].reach = std::max(y[i].reach, static_cast<float>(size.value));
  }
}

Result product(const Quantized& a, const Quantized& b, const Arithmetic& arithmetic,
               const std::function<Result(Tensor a, Tensor b, bool sizes)>& formula) {
  Result y = formula(dequantized(a), dequantized(b), false);
  Factor first(a, arithmetic.first), second(b, arithmetic.second);
  allow_for(y, formula(std::move(first.sizes), std::move(second.sizes), true), first.losses, second.losses,
            a.zero_points || b.zero_points, arithmetic.accumulator);
  return y;
}

void loosen_softmax(Result& y, Index length, const Precision& accumulator) {
  const double step = std::ldexp(1, 1 - accumulator.digits),
               least = std::ldexp(1, accumulator.least_exponent);
  // A logarithm makes the sum's relative error an absolute one.
  const bool logarithm = y.range.high == 0;
  for (Number& number : y.numbers) {
    const double size = std::fabs(number.if_finite().value),
                 of_sum = static_cast<double>(length) * (step + least);
    number = size > accumulator.greatest
                 ? Number::unspecified()
                 : number.plus_error(3 * step * size + least + of_sum * (logarithm ? 1 : size));
  }
}

}  // namespace layoutfuzz::reference
