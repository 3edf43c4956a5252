// A `Sum` needs three things of its terms: their total, the total of their magnitudes, and the least exact of
// them. A vector loop adds up the first two, and the third is mostly known from the rows alone.
#include "harness/oracle/multiply.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace layoutfuzz::tight {
namespace {

using reference::Sum;
using Doubles [[gnu::vector_size(8 * width)]] = double;
using Bits [[gnu::vector_size(8 * width)]] = std::int64_t;

constexpr auto sign_bit = std::bit_cast<std::int64_t>(gap);
constexpr std::int64_t fraction_bits = (std::int64_t{1} << 52) - 1;
constexpr std::int64_t bits_beyond_f32 = (std::int64_t{1} << 29) - 1;

struct Row {
  double grain = 0;          // a power of two that divides each element
  std::uint64_t finest = 0;  // which of the first 64 have no greater such divisor
  Index terms = 0;           // the elements that are no gaps
  bool fits_f32 = false;
  bool is_ordinary = false;  // nothing in it is near the ends of f32's range, or beyond
};

struct Panel {
  std::vector<double> elements;  // of `width` rows, side by side
  std::array<Row, width> rows;
};

struct Tile {
  std::array<std::array<double, width>, width> totals, sizes;
};

[[gnu::always_inline]] inline void survey(Panel& panel) {
  const Index length = std::ssize(panel.elements) / width;
  std::array<Doubles, 64> first_grains;
  Doubles grain = Doubles{} + 0x1p100, size{};
  Bits used{}, gaps{}, finest{};
  for (Index k = 0; k < length; ++k) {
    Bits bits;
    std::memcpy(&bits, panel.elements.data() + k * width, sizeof bits);
    gaps -= bits == sign_bit;
    bits &= ~sign_bit;
    used |= bits;
    size += (Doubles)bits;
    // The value of the lowest bit that is set.
    const Bits rest = bits & (bits + ~Bits{}) & ((bits & fraction_bits) != 0);
    const auto own = (Doubles)((Bits)((Doubles)bits - (Doubles)rest) | ((bits == 0) & ~sign_bit));
    const Bits is_finer = own < grain;
    grain = (Doubles)(((Bits)own & is_finer) | ((Bits)grain & ~is_finer));
    if (k < 64) first_grains[k] = own;
  }
  for (Index k = 0; k < std::min<Index>(length, 64); ++k)
    finest |= (first_grains[k] == grain) & static_cast<std::int64_t>(std::uint64_t{1} << k);
  for (Index i = 0; i < width; ++i) {
    panel.rows[i] = {grain[i], static_cast<std::uint64_t>(finest[i]), length - gaps[i],
                     (used[i] & bits_beyond_f32) == 0,
                     grain[i] >= 0x1p-126 && size[i] <= reference::overflow};
  }
}

// Each product is rounded before it is added, as in the reference.
[[gnu::always_inline]] inline void add_up(const Panel& a, const Panel& b, Tile& tile) {
  std::array<Doubles, width> totals{}, sizes{};
  const double *left = a.elements.data(), *right = b.elements.data();
  for (const double* end = left + a.elements.size(); left != end; left += width, right += width) {
    Doubles others;
    std::memcpy(&others, right, sizeof others);
#pragma GCC unroll 4
    for (Index i = 0; i < width; ++i) {
      const Doubles terms = left[i] * others;
      totals[i] += terms;
      sizes[i] += (Doubles)((Bits)terms & ~sign_bit);
    }
  }
  std::memcpy(tile.totals.data(), totals.data(), sizeof totals);
  std::memcpy(tile.sizes.data(), sizes.data(), sizeof sizes);
}

struct Loops {
  void (*survey)(Panel&);
  void (*add_up)(const Panel&, const Panel&, Tile&);
};

#ifdef __x86_64__
[[gnu::target("avx2")]] void survey_with_avx2(Panel& panel) { survey(panel); }
[[gnu::target("avx2")]] void add_up_with_avx2(const Panel& a, const Panel& b, Tile& tile) {
  add_up(a, b, tile);
}
#endif

Loops loops_for_this_processor() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return {survey_with_avx2, add_up_with_avx2};
#endif
  return {[](Panel& panel) { survey(panel); },
          [](const Panel& a, const Panel& b, Tile& tile) { add_up(a, b, tile); }};
}

// A row of each of two panels.
struct Pair {
  const Row &a, &b;
  const double *left, *right;
  Index length;

  // Adds terms as the reference does, until the sum is no more exact than `enough`.
  Sum walked(double enough, bool magnitudes = false) const {
    const auto is_gap = [](double x) { return std::bit_cast<std::int64_t>(x) == sign_bit; };
    Sum sum;
    for (Index k = 0; k < length && sum.exact_to() > enough; ++k) {
      const double x = left[k * width], y = right[k * width];
      if (!is_gap(x) && !is_gap(y))
        sum.add_product(magnitudes ? std::fabs(x) : x, magnitudes ? std::fabs(y) : y);
    }
    return sum;
  }

  Sum whole(bool magnitudes) const { return walked(-1, magnitudes); }
};

// Turns totals into numbers.
class Finisher {
 public:
  explicit Finisher(const ProductOutput& target) : target_(target) {}

  void store(const Pair& pair, double total, double size, Index position, Index of_bias) {
    const double* bias = target_.bias != nullptr ? target_.bias + of_bias : nullptr;
    const bool is_ordinary = pair.a.is_ordinary && pair.b.is_ordinary;
    const Sum* least = is_ordinary ? &least_exact(pair) : nullptr;
    const auto number = [&](bool magnitudes) {
      Sum sum = is_ordinary ? *least : pair.whole(magnitudes);
      if (is_ordinary) sum.complete(magnitudes ? size : total, size, std::min(pair.a.terms, pair.b.terms));
      if (bias != nullptr) sum.add(magnitudes ? std::fabs(*bias) : *bias);
      return sum.total();
    };
    target_.sums[position] = number(false);
    if (target_.sizes != nullptr) (*target_.sizes)[position] = number(true);
  }

 private:
  // A sum that has met the least exact of the terms.
  const Sum& least_exact(const Pair& pair) {
    if (!pair.a.fits_f32 || !pair.b.fits_f32) return walked_ = pair.walked(0);
    const double grain = pair.a.grain * pair.b.grain;
    auto& [its_grain, worst] = by_grain_[(std::bit_cast<std::uint64_t>(grain) >> 52) % by_grain_.size()];
    if (std::exchange(its_grain, grain) != grain) (worst = Sum()).add_product(pair.a.grain, pair.b.grain);
    if ((pair.a.finest & pair.b.finest) != 0) return worst;
    return walked_ = pair.walked(worst.exact_to());
  }

  const ProductOutput& target_;
  std::array<std::pair<double, Sum>, 16> by_grain_{};
  Sum walked_;
};

}  // namespace

void multiply(const Matrix& a, const Matrix& b, const ProductOutput& target) {
  if (a.rows.size() > b.rows.size()) return multiply(b, a, target);
  if (!target.bounded) return multiply_values(a, b, target);
  static const Loops loops = loops_for_this_processor();
  const Index length = std::ssize(a.columns), a_rows = std::ssize(a.rows), b_rows = std::ssize(b.rows);
  const auto load = [&](const Matrix& x, Index first, Panel& panel) {
    panel.elements.resize(length * width);
    x.factor.load(std::span(x.rows).subspan(first), x.columns, panel.elements.data());
    loops.survey(panel);
  };
  const Index held_rows = std::min(a_rows, (held_elements / width / (length + 64) + 1) * width);
  std::vector<Panel> held((held_rows + width - 1) / width);
  Panel passing;
  Tile tile;
  Finisher finisher(target);
  for (Index top = 0; top < a_rows; top += held_rows) {
    const Index bottom = std::min(a_rows, top + held_rows);
    for (Index m = top; m < bottom; m += width) load(a, m, held[(m - top) / width]);
    for (Index n = 0; n < b_rows; n += width) {
      load(b, n, passing);
      for (Index m = top; m < bottom; m += width) {
        const Panel& panel = held[(m - top) / width];
        loops.add_up(panel, passing, tile);
        for (Index i = 0; i < std::min(width, bottom - m); ++i) {
          for (Index j = 0; j < std::min(width, b_rows - n); ++j) {
            const Place &first = a.targets[m + i], &second = b.targets[n + j];
            finisher.store({panel.rows[i], passing.rows[j], panel.elements.data() + i,
                            passing.elements.data() + j, length},
                           tile.totals[i][j], tile.sizes[i][j], first[0] + second[0], first[1] + second[1]);
          }
        }
      }
    }
  }
}

}  // namespace layoutfuzz::tight
