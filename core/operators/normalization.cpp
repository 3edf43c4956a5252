#include <algorithm>
#include <cmath>

#include "core/operators/norm_derivative.hpp"
#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

Recipe softmax_recipe(std::string_view kind, Softmax form, Index axis) {
  return Recipe(kind, form == Softmax::plain ? "softmax_accurate" : "softmax_log", {{"axis", axis}});
}

// Where a plain kernel finds an operand that may be absent, and what stands for it then.
struct Optional {
  std::optional<std::size_t> input;
  double absent = 0;

  double operator()(Inputs in, Index position) const { return input ? in[*input][position] : absent; }
};

// The operands of a normalization beside its data.
struct Parameters {
  Optional scale{{}, 1};
  Optional shift, mean, variance;

  // Appends those that are given to the operator's inputs. The statistics have the shape of the other two,
  // unless `of_statistics` is one.
  Parameters(const char* name, std::vector<Operand>& inputs, Index channels,
             const std::optional<Affine>& affine, const std::optional<Statistics>& statistics = {},
             const std::optional<Shape>& of_statistics = {}) {
    const auto add = [&](Optional& to, onednn::Argument argument, const Array& x, const Shape& shape) {
      check_equal(name, "a parameter", x.shape(), shape);
      to.input = inputs.size();
      inputs.push_back({.array = x, .role = Role::parameter, .argument = argument});
    };
    if (affine && affine->scale) add(scale, onednn::Argument::scale, *affine->scale, {channels});
    if (affine && affine->shift) add(shift, onednn::Argument::shift, *affine->shift, {channels});
    if (!statistics) return;
    add(mean, onednn::Argument::mean, statistics->mean, of_statistics.value_or(Shape{channels}));
    add(variance, onednn::Argument::variance, statistics->variance, of_statistics.value_or(Shape{channels}));
  }
};

std::function<void(Backward&)> derivative_of(Norm::Sort sort, const Parameters& given, float epsilon,
                                             Index groups = 1) {
  return Norm{
      sort, groups, epsilon, given.scale.input, given.shift.input, given.mean.input, given.variance.input};
}

Softmax form_of(const Given& g) { return g.name.starts_with("log_") ? Softmax::logarithm : Softmax::plain; }

Affine affine_of(const Given& g) { return {g.optional(1), g.optional(2)}; }

std::optional<Statistics> statistics_of(const Given& g) {
  return g.optional(3) ? std::optional(Statistics{*g.optional(3), *g.optional(4)}) : std::nullopt;
}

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

void normalize(Inputs in, const PlainOutput& out, const Parameters& given, const Groups& groups,
               const Groups& channels, double epsilon) {
  const auto mean = groups.totals([&](Index i) { return in[0][i]; }, groups.members());
  const auto variance =
      groups.totals([&](Index i) { return std::pow(in[0][i] - mean[groups.of(i)], 2); }, groups.members());
  for (Index i = 0; i < groups.elements; ++i) {
    const Index group = groups.of(i), channel = channels.of(i);
    const double centred = in[0][i] - (given.mean.input ? given.mean(in, group) : mean[group]);
    const double standard =
        centred / std::sqrt((given.mean.input ? given.variance(in, group) : variance[group]) + epsilon);
    out.put(i, standard * given.scale(in, channel) + given.shift(in, channel));
  }
}

// The gradient of a normalization over `groups`, whose scale and shift vary over `channels`. Its inputs start
// with the data and the gradient of the result.
Operation normalization_grad(const char* name, const std::vector<Operand>& inputs, const Parameters& given,
                             const Groups& groups, const Groups& channels, const Recipe& recipe,
                             NormGradient of) {
  const float epsilon = recipe.real("epsilon");
  check_equal(name, "dy", inputs[1].array.shape(), inputs[0].array.shape());
  const auto deviation = [=](Inputs in, Index i) {
    return std::sqrt(given.variance(in, groups.of(i)) + epsilon);
  };
  const auto standard = [=](Inputs in, Index i) {
    return (in[0][i] - given.mean(in, groups.of(i))) / deviation(in, i);
  };
  const auto of_data = [=](Inputs in, const PlainOutput& out) {
    const auto scaled = [&](Index i) { return in[1][i] * given.scale(in, channels.of(i)); };
    const auto level = groups.totals(scaled, groups.members());
    const auto slope = groups.totals([&](Index i) { return scaled(i) * standard(in, i); }, groups.members());
    for (Index i = 0; i < groups.elements; ++i)
      out.put(i,
              (scaled(i) - level[groups.of(i)] - standard(in, i) * slope[groups.of(i)]) / deviation(in, i));
  };
  const auto of_scale = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](auto& totals) {
      totals = channels.totals([&](Index i) { return in[1][i] * standard(in, i); });
    });
  };
  const auto of_shift = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](auto& totals) { totals = channels.totals([&](Index i) { return in[1][i]; }); });
  };
  const Definition all{
      .name = name,
      .inputs = inputs,
      .recipe = recipe,
      .results = {
          {inputs[0].array.shape(), of_data}, {{channels.size}, of_scale}, {{channels.size}, of_shift}}};
  return Operation(all.wanting(1U << static_cast<int>(of)));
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

// The mean of each element's neighbours, times alpha.
std::vector<double> local_means(std::vector<double> values, const Shape& shape,
                                const LocalResponse& response) {
  double weight = response.alpha;
  for (Index axis = response.within ? 2 : 1; axis < (response.within ? std::ssize(shape) : 2); ++axis) {
    values = box_sums(values, shape, axis, (response.size - 1) / 2);
    weight /= static_cast<double>(response.size);
  }
  for (double& value : values) value *= weight;
  return values;
}

std::vector<double> local_squares(const PlainInput& x, const LocalResponse& response) {
  std::vector<double> squares(count(x.shape));
  for (Index i = 0; i < std::ssize(squares); ++i) squares[i] = x[i] * x[i];
  return local_means(std::move(squares), x.shape, response);
}

LocalResponse response_of(const Given& g) {
  return {g.integer("size"), g.real("alpha"), g.real("beta"), g.real("k"), g.word("mode") == "within"};
}

// The normalization as the step has it: for inference, or with its statistics and perhaps a ReLU.
Operation as_given(const Given& g, const Operation& norm) {
  if (!g.name.ends_with("_training")) return norm;
  Definition all = with_statistics(norm).definition();
  if (g.name != "batch_norm_training" || g.word("activation") != "relu") return Operation(std::move(all));
  all.recipe->set("activation", Index{1});
  all.kernel = all.results[0].kernel = [normalize = all.kernel](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& y) {
      normalize(in, {reinterpret_cast<std::byte*>(y.data()), DType::f64, out.shape});
      for (double& value : y) value = std::max(value, 0.0);
    });
  };
  return Operation(std::move(all));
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
                    .in_place_input = 0,
                    .derivative = [=](Backward& b) {
                      b.give(0, softmax_grad(b.run(softmax(b.in(0), axis, form)), b.dy(), axis, form));
                    }});
}

Operation safe_softmax(const Array& x, Index axis) {
  const Kernel usual = softmax(x, axis).definition().kernel;
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& y) {
      usual(in, {reinterpret_cast<std::byte*>(y.data()), DType::f64, out.shape});
      for_each_line(out.shape, axis, [&](Line line) {
        bool is_hidden = true;
        for (Index i = 0; i < line.length; ++i) is_hidden = is_hidden && in[0][line[i]] == -HUGE_VAL;
        for (Index i = 0; is_hidden && i < line.length; ++i) y[line[i]] = 0;
      });
    });
  };
  return Operation({"safe_softmax", {{x}}, x.shape(), kernel});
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
  const Parameters given(name, inputs, x.shape()[1], affine, statistics);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const Groups channels = Groups::channels(out.shape);
    normalize(in, out, given, channels, channels, epsilon);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"epsilon", epsilon}}),
                    .in_place_input = 0,
                    .derivative = derivative_of(Norm::batch, given, epsilon)});
}

Operation layer_norm(const Array& x, float epsilon, const std::optional<Affine>& affine) {
  const char* name = "layer_norm";
  check_rank(name, x.shape(), 2, 5);
  const Index length = x.shape().back();
  std::vector<Operand> inputs{{x}};
  const Parameters given(name, inputs, length, affine);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    normalize(in, out, given, {out.shape, length, count(out.shape) / length}, {out.shape, 1, length},
              epsilon);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"epsilon", epsilon}}),
                    .in_place_input = 0,
                    .derivative = derivative_of(Norm::layer, given, epsilon)});
}

Operation rms_norm(const Array& x, float epsilon, const std::optional<Array>& scale,
                   const std::optional<Array>& shift) {
  const char* name = "rms_norm";
  check_rank(name, x.shape(), 2, 5);
  std::vector<Operand> inputs{{x}};
  const Parameters given(name, inputs, x.shape().back(), Affine{scale, shift});
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, std::ssize(out.shape) - 1, [&](Line line) {
      double squares = 0;
      for (Index i = 0; i < line.length; ++i) squares += in[0][line[i]] * in[0][line[i]];
      const double size = std::sqrt(squares / static_cast<double>(line.length) + epsilon);
      for (Index i = 0; i < line.length; ++i)
        out.put(line[i], in[0][line[i]] / size * given.scale(in, i) + given.shift(in, i));
    });
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"epsilon", epsilon}}),
                    .in_place_input = 0,
                    .derivative = derivative_of(Norm::rms, given, epsilon)});
}

Operation group_norm(const Array& x, Index groups, float epsilon, const std::optional<Affine>& affine) {
  const char* name = "group_norm";
  check_rank(name, x.shape(), 2, 5);
  if (groups < 1 || x.shape()[1] % groups != 0)
    throw Error(name,
                std::to_string(groups) + " groups do not divide the channels of " + to_string(x.shape()));
  std::vector<Operand> inputs{{x}};
  const Parameters given(name, inputs, x.shape()[1], affine);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    normalize(in, out, given, {out.shape, count_from(out.shape, 1) / groups, out.shape[0] * groups},
              Groups::channels(out.shape), epsilon);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe(name, "", {{"groups", groups}, {"epsilon", epsilon}}),
                    .in_place_input = 0,
                    .derivative = derivative_of(Norm::group, given, epsilon, groups)});
}

Operation batch_norm_grad(const Array& x, const Array& dy, const std::optional<Array>& scale,
                          const Statistics& statistics, float epsilon, NormGradient of) {
  const char* name = "batch_norm_grad";
  check_rank(name, x.shape(), 2, 5);
  std::vector<Operand> inputs{{x}, {dy}};
  const Parameters given(name, inputs, x.shape()[1], Affine{scale}, statistics);
  const Groups channels = Groups::channels(x.shape());
  return normalization_grad(name, inputs, given, channels, channels, Recipe(name, "", {{"epsilon", epsilon}}),
                            of);
}

Operation batch_norm_relu_grad(const Array& x, const Array& dy, const Affine& affine,
                               const Statistics& statistics, float epsilon, NormGradient of) {
  Definition all = batch_norm_grad(x, dy, affine.scale, statistics, epsilon, of).definition();
  all.name = "batch_norm_relu_grad";
  all.recipe.reset();
  Parameters given(all.name.c_str(), all.inputs, x.shape()[1], Affine{{}, affine.shift});
  if (affine.scale) given.scale.input = 2;
  const auto rectify = [&](Kernel& kernel) {
    kernel = [=, usual = kernel](Inputs in, const PlainOutput& out) {
      const Groups channels = Groups::channels(in[0].shape);
      std::vector<double> passed(channels.elements);
      auto* bytes = reinterpret_cast<std::byte*>(passed.data());
      normalize(in, {bytes, DType::f64, in[0].shape}, given, channels, channels, epsilon);
      for (Index i = 0; i < channels.elements; ++i) passed[i] = passed[i] > 0 ? in[1][i] : 0;
      std::vector<PlainInput> own(in.begin(), in.end());
      own[1] = {bytes, DType::f64, in[0].shape};
      usual(own, out);
    };
  };
  rectify(all.kernel);
  for (Definition::Result& result : all.results) rectify(result.kernel);
  return Operation(std::move(all));
}

Operation layer_norm_grad(const Array& x, const Array& dy, const std::optional<Array>& scale,
                          const Statistics& statistics, float epsilon, NormGradient of) {
  const char* name = "layer_norm_grad";
  check_rank(name, x.shape(), 2, 5);
  const Index length = x.shape().back();
  const Shape rows(x.shape().begin(), x.shape().end() - 1);
  std::vector<Operand> inputs{{x}, {dy}};
  const Parameters given(name, inputs, length, Affine{scale}, statistics, rows);
  return normalization_grad(name, inputs, given, {x.shape(), length, count(rows)}, {x.shape(), 1, length},
                            Recipe(name, "", {{"epsilon", epsilon}}), of);
}

Operation lrn(const Array& x, const LocalResponse& response) {
  check_rank("lrn", x.shape(), response.within ? 3 : 2, 5);
  if (response.size < 1) throw Error("lrn", "size " + std::to_string(response.size) + " is below 1");
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const std::vector<double> squares = local_squares(in[0], response);
    for (Index i = 0; i < std::ssize(squares); ++i)
      out.put(i, in[0][i] / std::pow(response.k + squares[i], response.beta));
  };
  const Recipe recipe(
      "lrn", response.within ? "lrn_within_channel" : "lrn_across_channels",
      {{"size", response.size}, {"alpha", response.alpha}, {"beta", response.beta}, {"k", response.k}});
  return Operation({"lrn", {{x}}, x.shape(), kernel, recipe});
}

Operation lrn_grad(const Array& x, const Array& dy, const LocalResponse& response) {
  Recipe recipe = *lrn(x, response).definition().recipe;
  recipe.kind = &onednn::kind_named("lrn_grad");
  check_equal("lrn_grad", "dy", dy.shape(), x.shape());
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const std::vector<double> squares = local_squares(in[0], response);
    std::vector<double> passed(squares.size());
    for (Index i = 0; i < std::ssize(squares); ++i)
      passed[i] = in[0][i] * in[1][i] / std::pow(response.k + squares[i], response.beta + 1.0);
    passed = local_means(std::move(passed), out.shape, response);
    for (Index i = 0; i < std::ssize(squares); ++i)
      out.put(i, in[1][i] / std::pow(response.k + squares[i], response.beta) -
                     2 * response.beta * in[0][i] * passed[i]);
  };
  return Operation({"lrn_grad", {{x}, {dy}}, x.shape(), kernel, recipe});
}

Operation group_norm_grad(const Array& x, const Array& dy, const std::optional<Array>& scale,
                          const Statistics& statistics, Index groups, float epsilon, NormGradient of) {
  const char* name = "group_norm_grad";
  const Shape shape = group_norm(x, groups, epsilon).shape();
  std::vector<Operand> inputs{{x}, {dy}};
  const Parameters given(name, inputs, shape[1], Affine{scale}, statistics, Shape{shape[0], groups});
  return normalization_grad(name, inputs, given, {shape, count_from(shape, 1) / groups, shape[0] * groups},
                            Groups::channels(shape),
                            Recipe(name, "", {{"groups", groups}, {"epsilon", epsilon}}), of);
}

Operation with_statistics(const Operation& norm) {
  Definition all = norm.definition();
  if (!all.recipe || all.recipe->kind->outputs.back() != onednn::Argument::variance ||
      all.inputs.back().argument == onednn::Argument::variance)
    throw Error(all.name, "it computes no mean and variance");
  const Shape& x = all.shape;
  const Shape shape = all.name == "batch_norm"   ? Shape{x[1]}
                      : all.name == "layer_norm" ? Shape(x.begin(), x.end() - 1)
                                                 : Shape{x[0], all.recipe->integer("groups")};
  const Groups groups = all.name == "batch_norm"
                            ? Groups::channels(x)
                            : Groups(x, count(x) / std::max<Index>(count(shape), 1), count(shape));
  const auto means = [=](Inputs in) {
    return groups.totals([&](Index i) { return in[0][i]; }, groups.members());
  };
  const auto of_mean = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](auto& totals) { totals = means(in); });
  };
  const auto of_variance = [=](Inputs in, const PlainOutput& out) {
    const std::vector<double> mean = means(in);
    put_totals(out, [&](auto& totals) {
      totals = groups.totals([&](Index i) { return std::pow(in[0][i] - mean[groups.of(i)], 2); },
                             groups.members());
    });
  };
  all.results = {{x, all.kernel}, {shape, of_mean}, {shape, of_variance}};
  all.recipe->training = true;
  all.in_place_input = -1;
  all.derivative = nullptr;
  return Operation(std::move(all));
}

void add_normalization(Registry& registry) {
  registry["softmax"] = [](const Given& g) { return softmax(g.in[0], g.axis(), form_of(g)); };
  registry["safe_softmax"] = [](const Given& g) { return safe_softmax(g.in[0], g.axis()); };
  registry["softmax_grad"] = [](const Given& g) {
    return softmax_grad(g.in[0], g.in[1], g.axis(), form_of(g));
  };
  registry["batch_norm"] = [](const Given& g) {
    return as_given(g, batch_norm(g.in[0], g.real("epsilon"), affine_of(g), statistics_of(g)));
  };
  registry["batch_norm_grad"] = [](const Given& g) {
    if (g.name == "batch_norm_relu_grad")
      return batch_norm_relu_grad(g.in[0], g.in[1], {g.optional(2), g.optional(5)}, *statistics_of(g),
                                  g.real("epsilon"), static_cast<NormGradient>(g.result));
    return batch_norm_grad(g.in[0], g.in[1], g.optional(2), *statistics_of(g), g.real("epsilon"),
                           static_cast<NormGradient>(g.result));
  };
  registry["layer_norm"] = [](const Given& g) {
    return as_given(g, layer_norm(g.in[0], g.real("epsilon"), affine_of(g)));
  };
  registry["layer_norm_grad"] = [](const Given& g) {
    return layer_norm_grad(g.in[0], g.in[1], g.optional(2), *statistics_of(g), g.real("epsilon"),
                           static_cast<NormGradient>(g.result));
  };
  registry["rms_norm"] = [](const Given& g) {
    return rms_norm(g.in[0], g.real("epsilon"), g.optional(1), g.optional(2));
  };
  registry["group_norm"] = [](const Given& g) {
    return as_given(g, group_norm(g.in[0], g.integer("groups"), g.real("epsilon"), affine_of(g)));
  };
  registry["group_norm_grad"] = [](const Given& g) {
    return group_norm_grad(g.in[0], g.in[1], g.optional(2), *statistics_of(g), g.integer("groups"),
                           g.real("epsilon"), static_cast<NormGradient>(g.result));
  };
  registry["lrn"] = [](const Given& g) { return lrn(g.in[0], response_of(g)); };
  registry["lrn_grad"] = [](const Given& g) { return lrn_grad(g.in[0], g.in[1], response_of(g)); };
}

}  // namespace layoutfuzz::core
