#include <algorithm>
#include <array>
#include <cmath>

#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

Recipe softmax_recipe(Kind kind, Softmax form, int output, Index axis) {
  return {kind, form == Softmax::plain ? dnnl_softmax_accurate : dnnl_softmax_log, output,
          static_cast<int>(axis)};
}

// Appends an operand that has one element for each channel.
void add_parameter(const char* name, std::vector<Operand>& inputs, const Array& x, int argument,
                   Index channels) {
  check_equal(name, "a parameter", x.shape(), {channels});
  inputs.push_back({x, argument, Role::parameter});
}

unsigned add_affine(const char* name, std::vector<Operand>& inputs, const std::optional<Affine>& affine,
                    Index channels) {
  if (!affine) return 0;
  add_parameter(name, inputs, affine->scale, DNNL_ARG_SCALE, channels);
  add_parameter(name, inputs, affine->shift, DNNL_ARG_SHIFT, channels);
  return dnnl_use_scale | dnnl_use_shift;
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

// Inputs 1 and 2 are the scale and the shift if `affine`, and the last two are the statistics if `given`.
void normalize(Inputs in, const PlainOutput& out, const Groups& groups, const Groups& channels,
               double epsilon, bool affine, bool given) {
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
                    .inputs = {{x, DNNL_ARG_SRC}},
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = softmax_recipe(Kind::softmax, form, DNNL_ARG_DST, axis),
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
                    .inputs = {{y, DNNL_ARG_DST}, {dy, DNNL_ARG_DIFF_DST}},
                    .shape = y.shape(),
                    .kernel = kernel,
                    .recipe = softmax_recipe(Kind::softmax_grad, form, DNNL_ARG_DIFF_SRC, axis),
                    .in_place_input = 1});
}

Operation batch_norm(const Array& x, float epsilon, const std::optional<Affine>& affine,
                     const std::optional<Statistics>& statistics) {
  const char* name = "batch_norm";
  check_rank(name, x.shape(), 2, 5);
  std::vector<Operand> inputs{{x, DNNL_ARG_SRC}};
  unsigned flags = add_affine(name, inputs, affine, x.shape()[1]);
  if (statistics) {
    add_parameter(name, inputs, statistics->mean, DNNL_ARG_MEAN, x.shape()[1]);
    add_parameter(name, inputs, statistics->variance, DNNL_ARG_VARIANCE, x.shape()[1]);
    flags |= dnnl_use_global_stats;
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    const Groups channels = Groups::channels(out.shape);
    normalize(in, out, channels, channels, epsilon, (flags & dnnl_use_scale) != 0,
              (flags & dnnl_use_global_stats) != 0);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe{.kind = Kind::batch_norm, .alpha = epsilon, .flags = flags},
                    .in_place_input = 0});
}

Operation layer_norm(const Array& x, float epsilon, const std::optional<Affine>& affine) {
  const char* name = "layer_norm";
  check_rank(name, x.shape(), 2, 5);
  const Index length = x.shape().back();
  std::vector<Operand> inputs{{x, DNNL_ARG_SRC}};
  const unsigned flags = add_affine(name, inputs, affine, length);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    normalize(in, out, {out.shape, length, count(out.shape) / length}, {out.shape, 1, length}, epsilon,
              flags != 0, false);
  };
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = x.shape(),
                    .kernel = kernel,
                    .recipe = Recipe{.kind = Kind::layer_norm, .alpha = epsilon, .flags = flags},
                    .in_place_input = 0});
}

Operation batch_norm_grad(const Array& x, const Array& dy, const Array& scale, const Statistics& statistics,
                          float epsilon, NormGradient of) {
  static constexpr std::array names{"batch_norm_grad", "batch_norm_grad_scale", "batch_norm_grad_shift"};
  static constexpr std::array outputs{DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT};
  const char* name = names[static_cast<std::size_t>(of)];
  check_rank(name, x.shape(), 2, 5);
  check_equal(name, "dy", dy.shape(), x.shape());
  std::vector<Operand> inputs{{x, DNNL_ARG_SRC}, {dy, DNNL_ARG_DIFF_DST}};
  add_parameter(name, inputs, scale, DNNL_ARG_SCALE, x.shape()[1]);
  add_parameter(name, inputs, statistics.mean, DNNL_ARG_MEAN, x.shape()[1]);
  add_parameter(name, inputs, statistics.variance, DNNL_ARG_VARIANCE, x.shape()[1]);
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
  const Recipe recipe{.kind = Kind::batch_norm_grad,
                      .output_argument = outputs[static_cast<std::size_t>(of)],
                      .alpha = epsilon,
                      .flags = data ? unsigned{dnnl_use_scale} : unsigned{dnnl_use_scale | dnnl_use_shift}};
  return Operation({.name = name,
                    .inputs = inputs,
                    .shape = data ? x.shape() : scale.shape(),
                    .kernel = kernel,
                    .recipe = recipe,
                    .in_place_input = data ? 1 : -1});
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
  const Recipe recipe{.kind = Kind::lrn,
                      .algorithm = response.within ? dnnl_lrn_within_channel : dnnl_lrn_across_channels,
                      .size = response.size,
                      .alpha = response.alpha,
                      .beta = response.beta,
                      .k = response.k};
  return Operation({"lrn", {{x, DNNL_ARG_SRC}}, x.shape(), kernel, recipe});
}

}  // namespace layoutfuzz::core
