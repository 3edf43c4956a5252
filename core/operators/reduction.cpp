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
                    .in_place_input = 0});
}

Operation cumsum(const Array& x, Index axis) {
  check_axis("cumsum", x.shape(), axis);
  return Operation({"cumsum", {{x}}, x.shape(), [=](Inputs in, const PlainOutput& out) {
                      for_each_line(out.shape, axis, [&](Line line) {
                        double total = 0;
                        for (Index i = 0; i < line.length; ++i) out.put(line[i], total += in[0][line[i]]);
                      });
                    }});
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
  return Operation({"reduce", {{x}}, shape, kernel, Recipe("reduction", row_of(reductions, mode).algorithm)});
}

void add_reduction(Registry& registry) {
  registry["sum"] = [](const Given& g) {
    return sum(g.in, {g.numbers("scales").begin(), g.numbers("scales").end()});
  };
  registry["cumsum"] = [](const Given& g) { return cumsum(g.in[0], g.axis()); };
  registry["reduce"] = [](const Given& g) {
    return reduce(g.in[0], function_named(reductions, g.word("mode")), g.integers("axes"));
  };
}

}  // namespace layoutfuzz::core
