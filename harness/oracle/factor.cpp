#include "harness/oracle/factor.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/language/deck.hpp"
#include "harness/language/palette_array.hpp"

namespace layoutfuzz::tight {
namespace {

using reference::Tensor;

constexpr double one = 1, zero = 0;

// Below this, nothing overflows on the way to a dequantized element.
constexpr double far_from_overflow = 0x1p120;

Place operator+(const Place& a, const Place& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

Axis stepping(Index length, Index stride, Index first = 0) {
  Axis axis(length);
  for (Index i = 0; i < length; ++i) axis[i][0] = first + i * stride;
  return axis;
}

double by_reference(const Factor& x, double stored, double scale, double zero_point) {
  const auto alone = [](bool given, double number) {
    return given ? std::optional(Tensor{{}, {number}}) : std::nullopt;
  };
  return reference::dequantized({{{}, {stored}},
                                 alone(x.scales.has_value(), scale),
                                 alone(x.zero_points.has_value(), zero_point)})
      .values[0];
}

// Calls `use(element)` with a function that gives the stored element at a position.
template <class Use>
void with_elements(const Factor& x, Use use) {
  if (const PaletteArray* palette = x.storage->palette.get()) {
    use([numbers = palette->numbers.data(), codes = palette->codes.data() + x.view.offset](Index at) {
      return numbers[codes[at]];
    });
  } else {
    use([values = x.storage->values.data() + x.view.offset](Index at) { return values[at]; });
  }
}

const double* numbers_of(const std::optional<Quantizer>& given, const double& otherwise) {
  return given ? given->numbers.data() : &otherwise;
}

// The losses of every value with every scale and zero point, if those are much fewer than the elements.
std::optional<reference::Losses> worst_losses(const Factor& x, const reference::Precision& precision) {
  if (!x.storage->palette) return std::nullopt;
  const auto distinct = [](const std::optional<Quantizer>& given) {
    return given ? std::set(given->numbers.begin(), given->numbers.end()) : std::set{0.0};
  };
  const std::set<double> scales = distinct(x.scales), zero_points = distinct(x.zero_points);
  const std::vector<double>& numbers = x.storage->palette->numbers;
  if (std::ssize(numbers) * std::ssize(scales) * std::ssize(zero_points) > count(x.view.shape))
    return std::nullopt;
  reference::Losses worst;
  for (const double& scale : scales) {
    for (const double& zero_point : zero_points) {
      for (const double stored : numbers)
        worst.note(stored, x.scales ? &scale : nullptr, x.zero_points ? &zero_point : nullptr, precision);
    }
  }
  return worst;
}

}  // namespace

Axis operator*(const Axis& outer, const Axis& inner) {
  Axis both(outer.size() * inner.size());
  Place* next = both.data();
  for (const Place& first : outer) {
    for (const Place& second : inner) *next++ = first + second;
  }
  return both;
}

Axis joined(const std::vector<Axis>& axes, std::size_t first, std::size_t spared) {
  Axis all{Place{}};
  for (std::size_t axis = first; axis + spared < axes.size(); ++axis) all = all * axes[axis];
  return all;
}

std::vector<Axis> Factor::axes() const {
  std::vector<Axis> all;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis)
    all.push_back(stepping(view.shape[axis], view.strides[axis]));
  for (const auto& [given, array] : {std::pair{&scales, 1}, {&zero_points, 2}}) {
    if (!*given) continue;
    const reference::View blocks = reference::View::whole((*given)->blocks.counts(view.shape));
    for (std::size_t axis = 0; axis < all.size(); ++axis) {
      const Index length = view.shape[axis], group = length / blocks.shape[axis];
      for (Index i = 0; i < length; ++i) all[axis][i][array] = i / group * blocks.strides[axis];
    }
  }
  return all;
}

template <class Real>
void Factor::load(std::span<const Place> rows, const Axis& columns, Real* panel, Index stride) const {
  std::array<Place, width> starts;
  for (Index i = 0; i < width; ++i) starts[i] = rows[std::min(i, std::ssize(rows) - 1)];
  const double *scale = numbers_of(scales, one), *zero_point = numbers_of(zero_points, zero);
  const auto write = [&](auto value) {
    for (const Place& column : columns) {
#pragma GCC unroll 4
      for (Index i = 0; i < width; ++i) panel[i] = static_cast<Real>(value(i, starts[i] + column));
      panel += stride;
    }
  };
  // A long row with one scale and one zero point has only as many values as the palette.
  const PaletteArray* palette = storage->palette.get();
  const bool has_few_values =
      palette != nullptr && 2 * palette->numbers.size() < columns.size() &&
      std::ranges::none_of(columns, [](const Place& at) { return (at[1] | at[2]) != 0; });
  with_elements(*this, [&](auto element) {
    const auto each = [&](auto value) {
      if (!has_few_values)
        return write([&](Index /*row*/, const Place& at) {
          return value(element(at[0]), scale[at[1]], zero_point[at[2]]);
        });
      std::array<std::array<double, largest_deck>, width> values;
      for (Index i = 0; i < width; ++i) {
        std::ranges::transform(palette->numbers, values[i].begin(), [&](double x) {
          return value(x, scale[starts[i][1]], zero_point[starts[i][2]]);
        });
      }
      write([&, codes = palette->codes.data() + view.offset](Index row, const Place& at) {
        return values[row][codes[at[0]]];
      });
    };
    // Adding zero takes the sign from a zero, which would be a gap.
    if (has_gaps) return each([](double x, double, double) { return x; });
    if (as_sizes)
      return each([](double x, double s, double z) { return (std::fabs(x) + std::fabs(z)) * std::fabs(s); });
    if (!scales && !zero_points) return each([](double x, double, double) { return x + 0.0; });
    each([this](double x, double s, double z) {
      const double scaled = x * s, shift = z * s, value = scaled - shift;
      return (std::fabs(value) < far_from_overflow ? value : by_reference(*this, x, s, z)) + 0.0;
    });
  });
}

template void Factor::load(std::span<const Place>, const Axis&, float*, Index) const;
template void Factor::load(std::span<const Place>, const Axis&, double*, Index) const;

reference::Losses Factor::losses(const reference::Precision& precision) const {
  const std::optional<reference::Losses> worst = worst_losses(*this, precision);
  const std::vector<Axis> all = axes();
  const std::size_t middle = middle_axis(view.shape);
  const Axis columns = joined(all, middle);
  reference::Losses found;
  with_elements(*this, [&](auto element) {
    // Each scale is met in the end, however late.
    for (std::size_t i = 0; scales && i < scales->numbers.size(); ++i) found.note_scale(scales->numbers[i]);
    for (const Place& row : joined(all, 0, all.size() - middle)) {
      for (const Place& column : columns) {
        if (found == worst) return;
        const Place at = row + column;
        found.note(element(at[0]), scales ? &scales->numbers[at[1]] : nullptr,
                   zero_points ? &zero_points->numbers[at[2]] : nullptr, precision);
      }
    }
  });
  return found;
}

Shape Canvas::extent(const reference::Window& window, const Shape& others, bool transposed) {
  Shape dims;
  for (std::size_t axis = 0; axis < others.size(); ++axis)
    dims.push_back((others[axis] - 1) * (transposed ? 1 : window.stride[axis]) +
                   (window.kernel[axis] - 1) * window.dilation[axis] + 1);
  return dims;
}

Canvas::Canvas(const Factor& images, const reference::Window& window, const Shape& others, bool transposed) {
  Shape dims = extent(window, others, transposed);
  dims.insert(dims.begin(), images.view.shape.begin(), images.view.shape.begin() + 2);
  factor.view = reference::View::whole(dims);
  const Shape& strides = factor.view.strides;
  batch = stepping(dims[0], strides[0]);
  channels = stepping(dims[1], strides[1]);

  // The elements of a plane that some window may reach, and where they go.
  const std::vector<Axis> axes = images.axes();
  Axis from{Place{}}, to{Place{}};
  for (std::size_t axis = 0; axis < others.size(); ++axis) {
    const Index unit = strides[axis + 2], stride = window.stride[axis], dilation = window.dilation[axis];
    const Index reach = (window.kernel[axis] - 1) * dilation, pad = window.pad[axis];
    positions = positions * stepping(others[axis], transposed ? unit : stride * unit);
    taps = taps * (transposed ? stepping(window.kernel[axis], -dilation * unit, reach * unit)
                              : stepping(window.kernel[axis], dilation * unit));
    Axis kept, places;
    for (Index i = 0; i < std::ssize(axes[axis + 2]); ++i) {
      const Index place = transposed ? i * stride - pad + reach : i + pad;
      if (place < 0 || place >= dims[axis + 2]) continue;
      kept.push_back(axes[axis + 2][i]);
      places.push_back({place * unit});
    }
    from = from * kept;
    to = to * places;
  }

  storage_.values.assign(count(dims), gap);
  const Axis planes = axes[0] * axes[1];
  std::vector<double> panel(from.size() * width);
  for (Index first = 0; first < std::ssize(planes); first += width) {
    const Index rows = std::min(width, std::ssize(planes) - first);
    images.load(std::span(planes).subspan(first, rows), from, panel.data());
    for (Index row = 0; row < rows; ++row) {
      double* plane = &storage_.values[(first + row) * strides[1]];
      for (Index i = 0; i < std::ssize(to); ++i) plane[to[i][0]] = panel[i * width + row];
    }
  }
}

}  // namespace layoutfuzz::tight
