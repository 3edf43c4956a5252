#include <algorithm>
#include <array>
#include <cmath>

#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

Recipe softmax_recipe(std::string_view kind, Softmax form, Index axis) {
  return Recipe(kind, form == Softmax::plain ? "softmax_accurate" : "softmax_log", {{"axis", axis}});
}

// Appends operands that have one element for each channel.
void add_parameters(const char* name, std::vector<Operand>& inputs, Index channels,
                    std::initializer_list<Array> parameters) {
  for (const Array& x : parameters) {
    check_equal(name, "a parameter", x.shape(), {channels});
    inputs.push_back({x, Role::parameter});
  }
}

Softmax form_of(const Given& g) { return g.name.starts_with("log_") ? Softmax::logarithm : Softmax::plain; }

std::optional<Affine> affine_of(const Given& g) {
  return g.in.size() > 1 ? std::optional(Affine{g.in[1], g.in[2]}) : std::nullopt;
}

std::optional<Statistics> statistics_of(const Given& g) {
  return g.in.size() > 3 ? std::optional(Statistics{g.in[3], g.in[4]}) : std::nullopt;
}

struct Gradient {
  NormGradient function;
  const char* name;
  std::size_t output;  // among those of the kind
};
constexpr std::array<Gradient, 3> gradients{{{NormGradient::data, "batch_norm_grad", 0},
                                             {NormGradient::scale, "batch_norm_grad_scale", 1},
                                             {NormGradient::shift, "batch_norm_grad_shift", 2}}};

// Each element of `shape` belongs to one group, whose number is index `position / inner % size`.
struct Groups {
  Index inner;
  Index size;
  Index elements;

  Groups(const Shape& shape, Index group_inner, Index group_size)
      : inner(group_inner), size(group_size), elements(count(shape)) {}
  static Groups channels(const Shape& shape) { return {shape, count_from(shape, 2), shape[1]}; }

  Index of(Index position) const { return position / inner % size; }
  double members() const { return static_cast<double>(elements) / static_cast<double>(size); }

  template <class Term>
  std::vector<double> totals(Term term, double divisor = 1) const {
    std::vector<double> sums(size);
    for (Index i = 0; i < elements; ++i) sums[of(i)] += term(i);
    for (double& sum : sums) sum /= divisor;
    return sums;
  }
};

// The inputs are the data, then perhaps the scale and the shift, then perhaps the statistics.
void normalize(Inputs in, const PlainOutput& out, const Groups& groups, const Groups& channels,
               double epsilon) {
  const bool affine = in.size() > 1, given = in.size() > 3;
  const auto mean = groups.totals([&](Index i) { return in[0][i]; }, groups.members());
  const auto variance =
      groups.totals([&](Index i) { return std::pow(in[0][i] - mean[groups.of(i)], 2); }, groups.members());
  for (Index i = 0; i < groups.elements; ++i) {
    const Index group = groups.of(i), channel = channels.of(i);
    const double centred = in[0][i] - (given ? in[in.size() - 2][group] : mean[group]);
    const double standard = centred / std::sqrt((given ? in.back()[group] : variance[group]) + epsilon);
    out.put(i, affine ? standard * in[1][channel] + in[2][channel] : standard);
  }
}

// Adds to each element its neighbours along one axis, up to `reach` away.
std::vector<double> box_sums(const std::vector<double>& values, const Shape& shape, Index axis, Index reach) {
  std::vector<double> sums(values.size());
  for_each_line(shape, axis, [&](Line line) {
    for (Index i = 0; i < line.length; ++i) {
      for (Index j = std::max<Index>(i - reach, 0); j <= std::min(i + reach, line.length - 1); ++j)
        sums[line[i]] += values[line[j]];
    }
  });
  return sums;
}

}  // namespace

Operation softmax(const Array& x, Index axis, Softmax form) {
  const char* name = form == Softmax::plain ? "softmax" : "log_softmax";
  check_axis(name, x.shape(), axis);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, axis, [&](Line line) {
      double peak = -HUGE_VAL, total = 0;
      for (Index i = 0; i < line.length; ++i) peak = std::max(peak, in[0][line[i]]);
      for (Index i = 0; i < line.length; ++i) total += std::exp(in[0][line[i]] - peak);
      for (Index i = 0; i < line.length; ++i) {
        const double lowered = in[0][line[i]] - peak;
        out.put(line[i], form == Softmax::plain ? std::exp(lowered) / total : lowered - std::log(total));
      }
    });
  };
  return Operation({.name = name,
                    .inputs = {{x}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = softmax_recipe("softmax", form, axis),
                    .in_place_input = 0});
}

Operation softmax_grad(const Array& y, const Array& dy, Index axis, Softmax form) {
  const char* name = form == Softmax::plain ? "softmax_grad" : "log_softmax_grad";
  check_axis(name, y.shape(), axis);
  check_equal(name, "dy", dy.shape(), y.shape());
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, axis, [&](Line line) {
      double total = 0;
      for (Index i = 0; i < line.length; ++i)
        total += in[1][line[i]] * (form == Softmax::plain ? in[0][line[i]] : 1);
      for (Index i = 0; i < line.length; ++i) {
        const double result = in[0][line[i]], gradient = in[1][line[i]];
        out.put(line[i],
                form == Softmax::plain ? result * (gradient - total) : gradient - std::exp(result) * total);
      }
    });
  };
  return Operation({.name = name,
                    .inputs = {{y}, {dy}},
                    .shape = y.shape(),
                    .kernel = kernel,
                    .recipe = softmax_recipe("softmax_grad", form, axis),
                    .in_place_input = 1});
}

Operation batch_norm(const Array& x, float epsilon, const std::optional<Affine>& affine,
                     const std::optional<Statistics>& statistics) {
  const char* name = "batch_norm";
  check_rank(name, x.shape(), 2, 5);
  std::vector<Operand> inputs{{x}};
  const Index length = x.shape()[1];
  if (affine) add_parameters(name, inputs, length, {affine->scale, affine->shift});
  // A primitive's inputs go by their place, so statistics come after a scale and a shift.
  if (statistics && !affine) {
    const auto all = [&](double value) { return Array::from(std::vector(length, value), {length}); };
    add_parameters(name, inputs, length, {all(1), all(0)});
  }
  if (statistics) add_parameters(name, inputs, length, {statistics->mean, statistics->variance});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const Groups channels = Groups::channels(out.shape);
    normalize(in, out, channels, channels, epsilon);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"epsilon", epsilon}}),
                    .in_place_input = 0});
}

Operation layer_norm(const Array& x, float epsilon, const std::optional<Affine>& affine) {
  const char* name = "layer_norm";
  check_rank(name, x.shape(), 2, 5);
  const Index length = x.shape().back();
  std::vector<Operand> inputs{{x}};
  if (affine) add_parameters(name, inputs, length, {affine->scale, affine->shift});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    normalize(in, out, {out.shape, length, count(out.shape) / length}, {out.shape, 1, length}, epsilon);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"epsilon", epsilon}}),
                    .in_place_input = 0});
}

Operation rms_norm(const Array& x, float epsilon, const std::optional<Array>& scale,
                   const std::optional<Array>& shift) {
  const char* name = "rms_norm";
  check_rank(name, x.shape(), 2, 5);
  if (shift && !scale) throw Error(name, "a shift needs a scale");
  std::vector<Operand> inputs{{x}};
  if (scale) add_parameters(name, inputs, x.shape().back(), {*scale});
  if (shift) add_parameters(name, inputs, x.shape().back(), {*shift});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, std::ssize(out.shape) - 1, [&](Line line) {
      double squares = 0;
      for (Index i = 0; i < line.length; ++i) squares += in[0][line[i]] * in[0][line[i]];
      const double size = std::sqrt(squares / static_cast<double>(line.length) + epsilon);
      for (Index i = 0; i < line.length; ++i)
        out.put(line[i],
                in[0][line[i]] / size * (in.size() > 1 ? in[1][i] : 1) + (in.size() > 2 ? in[2][i] : 0));
    });
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"epsilon", epsilon}}),
                    .in_place_input = 0});
}

Operation group_norm(const Array& x, Index groups, float epsilon, const std::optional<Affine>& affine) {
  const char* name = "group_norm";
  check_rank(name, x.shape(), 2, 5);
  if (groups < 1 || x.shape()[1] % groups != 0)
    throw Error(name,
                std::to_string(groups) + " groups do not divide the channels of " + to_string(x.shape()));
  std::vector<Operand> inputs{{x}};
  if (affine) add_parameters(name, inputs, x.shape()[1], {affine->scale, affine->shift});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    normalize(in, out, {out.shape, count_from(out.shape, 1) / groups, out.shape[0] * groups},
              Groups::channels(out.shape), epsilon);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"groups", groups}, {"epsilon", epsilon}}),
                    .in_place_input = 0});
}

Operation batch_norm_grad(const Array& x, const Array& dy, const Array& scale, const Statistics& statistics,
                          float epsilon, NormGradient of) {
  const char* name = row_of(gradients, of).name;
  check_rank(name, x.shape(), 2, 5);
  check_equal(name, "dy", dy.shape(), x.shape());
  std::vector<Operand> inputs{{x}, {dy}};
  add_parameters(name, inputs, x.shape()[1], {scale, statistics.mean, statistics.variance});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const Groups channels = Groups::channels(in[0].shape);
    const auto deviation = [&](Index i) { return std::sqrt(in[4][channels.of(i)] + epsilon); };
    const auto standard = [&](Index i) { return (in[0][i] - in[3][channels.of(i)]) / deviation(i); };
    const auto of_shift = channels.totals([&](Index i) { return in[1][i]; });
    const auto of_scale = channels.totals([&](Index i) { return in[1][i] * standard(i); });
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      if (of != NormGradient::data) {
        out.put(i, of == NormGradient::scale ? of_scale[i] : of_shift[i]);
        continue;
      }
      const Index c = channels.of(i);
      out.put(i, in[2][c] / deviation(i) *
                     (in[1][i] - (of_shift[c] + standard(i) * of_scale[c]) / channels.members()));
    }
  };
  const bool data = of == NormGradient::data;
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = data ? x.shape() : scale.shape(),
                    .kernel = kernel,
                    .recipe = Recipe("batch_norm_grad", "", {{"epsilon", epsilon}}),
                    .in_place_input = data ? 1 : -1,
                    .output = row_of(gradients, of).output});
}

Operation lrn(const Array& x, const LocalResponse& response) {
  check_rank("lrn", x.shape(), response.within ? 3 : 2, 5);
  if (response.size < 1) throw Error("lrn", "size " + std::to_string(response.size) + " is below 1");
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    std::vector<double> squares(count(out.shape));
    for (Index i = 0; i < std::ssize(squares); ++i) squares[i] = in[0][i] * in[0][i];
    double weight = response.alpha;
    for (Index axis = response.within ? 2 : 1; axis < (response.within ? std::ssize(out.shape) : 2); ++axis) {
      squares = box_sums(squares, out.shape, axis, (response.size - 1) / 2);
      weight /= static_cast<double>(response.size);
    }
    for (Index i = 0; i < std::ssize(squares); ++i)
      out.put(i, in[0][i] / std::pow(response.k + weight * squares[i], response.beta));
  };
  const Recipe recipe(
      "lrn", response.within ? "lrn_within_channel" : "lrn_across_channels",
      {{"size", response.size}, {"alpha", response.alpha}, {"beta", response.beta}, {"k", response.k}});
  return Operation({"lrn", {{x}}, x.shape(), kernel, recipe});
}

void add_normalization(Registry& registry) {
  registry["softmax"] = [](const Given& g) { return softmax(g.in[0], g.axis(), form_of(g)); };
  registry["softmax_grad"] = [](const Given& g) {
    return softmax_grad(g.in[0], g.in[1], g.axis(), form_of(g));
  };
  registry["batch_norm"] = [](const Given& g) {
    return batch_norm(g.in[0], g.real("epsilon"), affine_of(g), statistics_of(g));
  };
  registry["batch_norm_grad"] = [](const Given& g) {
    return batch_norm_grad(g.in[0], g.in[1], g.in[2], *statistics_of(g), g.real("epsilon"),
                           function_named(gradients, g.name));
  };
  registry["layer_norm"] = [](const Given& g) {
    return layer_norm(g.in[0], g.real("epsilon"), affine_of(g));
  };
  registry["rms_norm"] = [](const Given& g) {
    return rms_norm(g.in[0], g.real("epsilon"), g.optional(1), g.optional(2));
  };
  registry["group_norm"] = [](const Given& g) {
    return group_norm(g.in[0], g.integer("groups"), g.real("epsilon"), affine_of(g));
  };
  registry["lrn"] = [](const Given& g) {
    return lrn(g.in[0],
               {g.integer("size"), g.real("alpha"), g.real("beta"), g.real("k"), g.word("mode") == "within"});
  };
}

}  // namespace layoutfuzz::core
