#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/operators/support.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core {
namespace {

constexpr std::array<Mode<Reduction>, 4> reductions{{{Reduction::sum, "sum", "reduction_sum"},
                                                     {Reduction::mean, "mean", "reduction_mean"},
                                                     {Reduction::min, "min", "reduction_min"},
                                                     {Reduction::max, "max", "reduction_max"}}};

// Puts each element of `dy` where the first of its group's greatest or least elements lies in `x`.
Operation extreme_grad(const Array& x, const Array& dy, Reduction mode) {
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    std::vector<Index> winners(count(in[1].shape), -1);
    Walk walk = Walk::broadcasting(in[1].shape, out.shape);
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      Index& best = winners[walk.next()];
      if (best < 0 || (mode == Reduction::max ? in[0][i] > in[0][best] : in[0][i] < in[0][best])) best = i;
    }
    put_totals(out, [&](std::vector<double>& dx) {
      for (Index group = 0; group < std::ssize(winners); ++group) dx[winners[group]] = in[1][group];
    });
  };
  return Operation({"reduce_grad", {{x}, {dy}}, x.shape(), kernel});
}

void derive_reduction(Reduction mode, Backward& b) {
  const Array& x = b.in(0);
  if (mode == Reduction::min || mode == Reduction::max) return b.give(0, extreme_grad(x, b.dy(), mode));
  const Index group = x.size() / b.dy().size();
  const Array share = mode == Reduction::sum
                          ? b.dy()
                          : b.run(binary(Binary::div, b.dy(), b.number(static_cast<double>(group))));
  b.give(0, copy(share.expand(x.shape())));
}

}  // namespace

Operation sum(const std::vector<Array>& terms, std::vector<float> scales) {
  if (terms.empty()) throw Error("sum", "there are no inputs");
  if (scales.empty()) scales.assign(terms.size(), 1);
  if (scales.size() != terms.size())
    throw Error("sum",
                std::to_string(terms.size()) + " inputs have " + std::to_string(scales.size()) + " scales");
  std::vector<Operand> inputs;
  for (const Array& term : terms) {
    check_equal("sum", "an input", term.shape(), terms[0].shape());
    inputs.push_back({term});
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      double total = 0;
      for (std::size_t term = 0; term < in.size(); ++term) total += scales[term] * in[term][i];
      out.put(i, total);
    }
  };
  return Operation({.name = "sum",
                    .inputs = std::move(inputs),
                    .shape = terms[0].shape(),
                    .kernel = kernel,
                    .recipe = Recipe("sum", "", {{"scales", scales}}),
                    .in_place_input = 0,
                    .derivative = [=](Backward& b) {
                      for (std::size_t i = 0; i < scales.size(); ++i) b.give(i, copy(b.dy(), scales[i]));
                    }});
}

Operation cumsum(const Array& x, Index axis) {
  check_axis("cumsum", x.shape(), axis);
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    for_each_line(out.shape, axis, [&](Line line) {
      double total = 0;
      for (Index i = 0; i < line.length; ++i) out.put(line[i], total += in[0][line[i]]);
    });
  };
  return differentiable({"cumsum", {{x}}, x.shape(), kernel}, [=](Backward& b) {
    b.give(0, flip(b.run(cumsum(b.run(flip(b.dy(), axis)), axis)), axis));
  });
}

Operation reduce(const Array& x, Reduction mode, const Shape& axes) {
  Shape shape = x.shape();
  for (const Index axis : axes) {
    check_axis("reduce", x.shape(), axis);
    if (shape[axis] == 0 && mode != Reduction::sum)
      throw Error("reduce", "axis " + std::to_string(axis) + " of " + to_string(x.shape()) + " is empty");
    shape[axis] = 1;
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& totals) {
      if (mode == Reduction::min || mode == Reduction::max)
        std::fill(totals.begin(), totals.end(), mode == Reduction::min ? HUGE_VAL : -HUGE_VAL);
      const Index size = count(in[0].shape), group = size / std::ssize(totals);
      Walk walk = Walk::broadcasting(out.shape, in[0].shape);
      for (Index i = 0; i < size; ++i) {
        double& total = totals[walk.next()];
        if (mode == Reduction::min) total = std::min(total, in[0][i]);
        if (mode == Reduction::max) total = std::max(total, in[0][i]);
        if (mode == Reduction::sum || mode == Reduction::mean) total += in[0][i];
      }
      if (mode != Reduction::mean) return;
      for (double& total : totals) total /= static_cast<double>(group);
    });
  };
  return differentiable(
      {"reduce", {{x}}, shape, kernel, Recipe("reduction", row_of(reductions, mode).algorithm)},
      [=](Backward& b) { derive_reduction(mode, b); });
}

Operation reduce_product(const Array& x, const Shape& axes) {
  const auto kernel = [](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& products) {
      std::ranges::fill(products, 1);
      Walk walk = Walk::broadcasting(out.shape, in[0].shape);
      for (Index i = 0, size = count(in[0].shape); i < size; ++i) products[walk.next()] *= in[0][i];
    });
  };
  // oneDNN multiplies integers in s32, where they wrap around.
  return Operation(
      {"reduce_product",
       {{x}},
       reduce(x, Reduction::sum, axes).shape(),
       kernel,
       is_integer(x.dtype()) ? std::nullopt : std::optional(Recipe("reduction", "reduction_mul"))});
}

Operation reduce_norm(const Array& x, const LpNorm& norm, const Shape& axes) {
  if (!(norm.p >= 1)) throw Error("reduce_norm", "p is below 1");
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& totals) {
      Walk walk = Walk::broadcasting(out.shape, in[0].shape);
      for (Index i = 0, size = count(in[0].shape); i < size; ++i)
        totals[walk.next()] += std::pow(std::fabs(in[0][i]), norm.p);
      for (double& total : totals) {
        total = norm.adds_epsilon ? total + norm.epsilon : std::max<double>(total, norm.epsilon);
        if (norm.takes_root) total = std::pow(total, 1.0 / norm.p);
      }
    });
  };
  const std::string algorithm = std::string("reduction_norm_lp_") + (norm.takes_root ? "" : "power_p_") +
                                (norm.adds_epsilon ? "sum" : "max");
  return Operation({"reduce_norm",
                    {{x}},
                    reduce(x, Reduction::sum, axes).shape(),
                    kernel,
                    Recipe("reduction", algorithm, {{"p", norm.p}, {"eps", norm.epsilon}})});
}

void add_reduction(Registry& registry) {
  registry["sum"] = [](const Given& g) {
    return sum(g.in, {g.numbers("scales").begin(), g.numbers("scales").end()});
  };
  registry["cumsum"] = [](const Given& g) { return cumsum(g.in[0], g.axis()); };
  registry["reduce"] = [](const Given& g) {
    if (g.name == "reduce_product") return reduce_product(g.in[0], g.integers("axes"));
    if (g.name == "reduce_norm") {
      const std::string_view mode = g.word("mode");
      return reduce_norm(g.in[0],
                         {g.real("p"), g.real("eps"), mode.ends_with("sum"), !mode.starts_with("lp_power")},
                         g.integers("axes"));
    }
    return reduce(g.in[0], function_named(reductions, g.word("mode")), g.integers("axes"));
  };
}

}  // namespace layoutfuzz::core
