#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

constexpr std::array<Mode<Resampling>, 2> resamplings{{{Resampling::nearest, "nearest", "resampling_nearest"},
                                                       {Resampling::linear, "linear", "resampling_linear"}}};

constexpr std::array<Mode<Padding>, 4> paddings{{{Padding::constant, "constant", ""},
                                                 {Padding::reflect, "reflect", ""},
                                                 {Padding::edge, "edge", ""},
                                                 {Padding::wrap, "wrap", ""}}};

// The index that a padded axis shows at `i`, counted from the first of its `length` own. -1 for the constant.
Index shown_at(Index i, Index length, Padding mode) {
  const Index nearest = std::max<Index>(std::min(i, length - 1), 0);
  if (length > 0 && (i == nearest || mode == Padding::edge)) return nearest;
  if (mode == Padding::constant) return -1;
  return mode == Padding::reflect ? 2 * nearest - i : (i + length) % length;
}

// For each element of `padded`: the position in `x` that it shows, or -1.
Shape sources_of_padded(const Shape& x, const Shape& padded, const Shape& before, Padding mode) {
  Shape sources{0};  // for the axes so far
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    for (const Index outer : std::exchange(sources, {})) {
      for (Index i = 0; i < padded[axis]; ++i) {
        const Index shown = shown_at(i - before[axis], x[axis], mode);
        sources.push_back(outer < 0 || shown < 0 ? -1 : outer * x[axis] + shown);
      }
    }
  }
  return sources;
}

Operation pad_grad(const Array& dy, const Shape& shape, const Shape& before, Padding mode) {
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const Shape sources = sources_of_padded(out.shape, in[0].shape, before, mode);
    put_totals(out, [&](std::vector<double>& dx) {
      for (Index i = 0; i < std::ssize(sources); ++i) {
        if (sources[i] >= 0) dx[sources[i]] += in[0][i];
      }
    });
  };
  return Operation({"pad_grad", {{dy}}, shape, kernel});
}

Kernel copying(float scale, std::int32_t zero_point) {
  return [=](Inputs in, const PlainOutput& out) {
    if (out.in_place && scale == 1 && zero_point == 0) return;
    for (Index i = 0, size = count(out.shape); i < size; ++i) out.put(i, (in[0][i] - zero_point) * scale);
  };
}

// Where element `i` lies in the source, as an axis goes from `before` to `length`.
double source_coordinate(Index i, Index before, Index length, Resampling mode) {
  const double centre =
      (static_cast<double>(i) + 0.5) * static_cast<double>(before) / static_cast<double>(length);
  return mode == Resampling::nearest ? std::floor(centre)
                                     : std::clamp(centre - 0.5, 0.0, static_cast<double>(before - 1));
}

// Resamples one axis of row-major `values`, whose shape becomes the new one.
std::vector<double> resample_axis(const std::vector<double>& values, Shape& shape, Index axis, Index length,
                                  Resampling mode) {
  const Index before = shape[axis], inner = count_from(shape, axis + 1);
  shape[axis] = length;
  std::vector<double> result(count(shape));
  for_each_line(shape, axis, [&](Line line) {
    const Line source{line.first / (inner * length) * inner * before + line.first % inner, inner, before};
    for (Index i = 0; i < length; ++i) {
      const double at = source_coordinate(i, before, length, mode);
      const auto left = static_cast<Index>(at);
      const double past = at - std::floor(at);
      result[line[i]] = past == 0 ? values[source[left]]
                                  : (1 - past) * values[source[left]] + past * values[source[left + 1]];
    }
  });
  return result;
}

}  // namespace

Operation copy(const Array& x, float scale, std::int32_t zero_point) {
  return copy_as(x, x.shape(), scale, zero_point);
}

Operation copy_as(const Array& x, const Shape& shape, float scale, std::int32_t zero_point) {
  check_shape("copy", shape);
  if (count(shape) != x.size())
    throw Error("copy", to_string(x.shape()) + " and " + to_string(shape) + " differ in count");
  return Operation({.name = "copy",
                    .inputs = {{x, Role::data, shape}},
                    .shape = shape,
                    .kernel = copying(scale, zero_point),
                    .recipe = Recipe("reorder", "", {{"scale", scale}, {"zero_point", Index{zero_point}}}),
                    .layouts = Layouts::own,
                    .in_place_input = 0,
                    .any_shape = true,
                    .derivative = [=](Backward& b) { b.give(0, copy(b.dy(), scale)); }});
}

Operation flatten(const Array& x) {
  check_rank("flatten", x.shape(), 1);
  return Operation({.name = "flatten",
                    .inputs = {{x}},
                    .shape = {x.shape()[0], count_from(x.shape(), 1)},
                    .kernel = copying(1, 0),
                    .in_place_input = 0,
                    .derivative = [](Backward& b) { b.give(0, copy(b.dy())); }});
}

Operation flip(const Array& x, Index axis) {
  check_axis("flip", x.shape(), axis);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, axis, [&](Line line) {
      for (Index i = 0; i < line.length; ++i) out.put(line[line.length - 1 - i], in[0][line[i]]);
    });
  };
  return differentiable({"flip", {{x}}, x.shape(), kernel},
                        [=](Backward& b) { b.give(0, flip(b.dy(), axis)); });
}

Operation shuffle(const Array& x, Index axis, Index groups) {
  check_axis("shuffle", x.shape(), axis);
  if (groups < 1 || x.shape()[axis] % groups != 0) {
    throw Error("shuffle", std::to_string(groups) + " groups do not divide axis " + std::to_string(axis) +
                               " of " + to_string(x.shape()));
  }
  const Index size = x.shape()[axis] / groups;
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, axis, [&](Line line) {
      for (Index i = 0; i < line.length; ++i) out.put(line[i % size * groups + i / size], in[0][line[i]]);
    });
  };
  return differentiable(
      {"shuffle", {{x}}, x.shape(), kernel, Recipe("shuffle", "", {{"axis", axis}, {"group_size", size}})},
      [=](Backward& b) { b.give(0, shuffle(b.dy(), axis, size)); });
}

Operation concat(const std::vector<Array>& parts, Index axis) {
  if (parts.empty()) throw Error("concat", "there are no inputs");
  check_axis("concat", parts[0].shape(), axis);
  Shape shape = parts[0].shape();
  Index length = 0;
  std::vector<Operand> inputs;
  for (const Array& part : parts) {
    check_axis("concat", part.shape(), axis);
    shape[axis] = part.shape()[axis];
    check_equal("concat", "an input", part.shape(), shape);
    length += shape[axis];
    inputs.push_back({part});
  }
  shape[axis] = length;
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index next = 0, slab = 0, size = count(out.shape); next < size; ++slab) {
      for (const PlainInput& part : in) {
        const Index run = count_from(part.shape, axis);
        for (Index i = 0; i < run; ++i) out.put(next++, part[slab * run + i]);
      }
    }
  };
  const auto derivative = [=](Backward& b) {
    Index end = 0;
    for (std::size_t i = 0; i < b.inputs().size(); ++i) {
      const Index begin = std::exchange(end, end + b.in(i).shape()[axis]);
      b.give(i, copy(b.dy().slice(axis, begin, end)));
    }
  };
  return differentiable({"concat", inputs, shape, kernel, Recipe("concat", "", {{"axis", axis}})},
                        derivative);
}

Operation resample(const Array& x, const Shape& shape, Resampling mode) {
  check_resized("resample", x.shape(), shape);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    Shape current = in[0].shape;
    std::vector<double> values(count(current));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = in[0][i];
    for (Index axis = 2; axis < std::ssize(current); ++axis)
      values = resample_axis(values, current, axis, out.shape[axis], mode);
    for (Index i = 0; i < std::ssize(values); ++i) out.put(i, values[i]);
  };
  return Operation(
      {"resample", {{x}}, shape, kernel, Recipe("resample", row_of(resamplings, mode).algorithm)});
}

Operation resample_grad(const Array& dy, const Shape& shape, Resampling mode) {
  check_shape("resample_grad", shape);
  check_resized("resample_grad", shape, dy.shape());
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    Shape current = in[0].shape;
    std::vector<double> values(count(current));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = in[0][i];
    for (Index axis = 2; axis < std::ssize(current); ++axis) {
      const Index length = std::exchange(current[axis], out.shape[axis]),
                  inner = count_from(current, axis + 1);
      std::vector<double> totals(count(current));
      for (Index i = 0; i < std::ssize(values); ++i) {
        const double at = source_coordinate(i / inner % length, current[axis], length, mode),
                     past = at - std::floor(at);
        const Index left = (i / inner / length * current[axis] + static_cast<Index>(at)) * inner + i % inner;
        totals[left] += (1 - past) * values[i];
        if (past > 0) totals[left + inner] += past * values[i];
      }
      values = std::move(totals);
    }
    for (Index i = 0; i < std::ssize(values); ++i) out.put(i, values[i]);
  };
  return Operation(
      {"resample_grad", {{dy}}, shape, kernel, Recipe("resample_grad", row_of(resamplings, mode).algorithm)});
}

Operation pad(const Array& x, const Shape& before, const Shape& after, Padding mode, float value) {
  Shape shape = x.shape();
  for (const Shape& widths : {before, after}) {
    const auto misfit = [&] {
      return Error("pad", to_string(x.shape()) + " cannot be padded by " + to_string(widths) + " in mode " +
                              std::string(row_of(paddings, mode).name));
    };
    if (widths.size() != x.rank()) throw misfit();
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      const Index length = x.shape()[axis], width = widths[axis];
      const Index most = mode == Padding::reflect               ? length - 1
                         : mode == Padding::wrap                ? length
                         : mode == Padding::edge && length == 0 ? 0
                                                                : Index{1} << 48;
      if (width < 0 || width > std::max<Index>(most, 0)) throw misfit();
      shape[axis] += width;
    }
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const Shape sources = sources_of_padded(in[0].shape, out.shape, before, mode);
    for (Index i = 0; i < std::ssize(sources); ++i) out.put(i, sources[i] < 0 ? value : in[0][sources[i]]);
  };
  return differentiable({"pad", {{x}}, shape, kernel},
                        [=](Backward& b) { b.give(0, pad_grad(b.dy(), b.in(0).shape(), before, mode)); });
}

Operation fill(const Array& x, float value) {
  const auto kernel = [=](Inputs, const PlainOutput& out) {
    for (Index i = 0, size = count(out.shape); i < size; ++i) out.put(i, value);
  };
  return Operation({.name = "fill",
                    .inputs = {{x}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .derivative = is_flat,
                    .reads_inputs = false});
}

void add_movement(Registry& registry) {
  registry["copy"] = [](const Given& g) {
    return copy_as(g.in[0], g.shape, g.real("scale"), static_cast<std::int32_t>(g.integer("zero_point")));
  };
  registry["flatten"] = [](const Given& g) { return flatten(g.in[0]); };
  registry["flip"] = [](const Given& g) { return flip(g.in[0], g.axis()); };
  registry["concat"] = [](const Given& g) { return concat(g.in, g.axis()); };
  registry["shuffle"] = [](const Given& g) { return shuffle(g.in[0], g.axis(), g.integer("groups")); };
  registry["resample"] = [](const Given& g) {
    return resample(g.in[0], g.shape, function_named(resamplings, g.word("mode")));
  };
  registry["resample_grad"] = [](const Given& g) {
    return resample_grad(g.in[0], g.shape, function_named(resamplings, g.word("mode")));
  };
  registry["pad"] = [](const Given& g) {
    return pad(g.in[0], g.integers("before"), g.integers("after"), function_named(paddings, g.word("mode")),
               g.real("value"));
  };
  registry["fill"] = [](const Given& g) { return fill(g.in[0], g.real("value")); };
}

}  // namespace layoutfuzz::core
