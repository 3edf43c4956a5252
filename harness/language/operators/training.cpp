// The operators that only training has, each from the row of its forward operator or of a like gradient.
#include <algorithm>

#include "harness/language/operators/families.hpp"
#include "harness/language/operators/sliding.hpp"

namespace layoutfuzz {
namespace {

using Results = std::vector<reference::Result>;
using ShapeRule = std::function<PerResult<Shape>(const Signature&)>;

// A new row like `model`. It has a family of its own, unless it is the same primitive.
Operator& row_like(Table& table, std::string_view model, std::string name, std::string summary,
                   bool is_same_primitive = false) {
  Operator row = *std::ranges::find(table, model, &Operator::name);
  row.family = is_same_primitive ? row.name : name;
  row.name = std::move(name);
  row.summary = std::move(summary);
  row.traits.is_extension = true;
  return table.emplace_back(std::move(row));
}

// Gives the row `more` later results, of the shape `later(signature, first)`.
template <class Later>
void add_results(Operator& row, std::size_t more, Later later) {
  row.results += more;
  row.traits.needs_first_result = true;
  row.shape = [=, first = row.shape](const Signature& s) {
    if (!s.step.results.empty() && s.step.place_of_result(0) > 0)
      s.fail("its first result cannot be left out");
    std::vector<Shape> shapes = first(s);
    const Shape shape = later(s, shapes[0]);
    shapes.resize(1 + more, shape);
    return shapes;
  };
}

void add_bias_gradient(Operator& row) {
  add_results(row, 1, [](const Signature&, const Shape& weights) { return Shape{weights[0]}; });
  row.evaluate = [of_weights = row.evaluate](const Step& step, Inputs in, const Shape& shape) {
    Results all = of_weights(step, in, shape);
    all.push_back(reference::bias_grad(in[1]));
    return all;
  };
}

void add_product_gradients(Table& table) {
  for (const std::string product : {"conv", "dense"})
    add_bias_gradient(row_like(table, product + "_grad_weights", product + "_grad_parameters",
                               "x dy: the gradients of the weights and of the bias", true));
  Operator& of_data =
      row_like(table, "conv_grad_data", "deconv_grad_data", "dy w: a deconvolution's gradient of its input");
  of_data.traits.transposed = true;
  of_data.runs_on = "conv";
  of_data.evaluate = [](const Step& step, Inputs in, const Shape& shape) {
    return reference::deconv_grad_data(in[0], in[1], window_of(step, reference::spatial(in[1].shape)),
                                       step.integer("groups"), shape);
  };
  of_data.cost = [](const Signature& s) {
    return 1 + static_cast<double>(count(s[1])) / static_cast<double>(s.target->at(1) + 1);
  };
  Operator& of_weights = row_like(table, "conv_grad_weights", "deconv_grad_weights",
                                  "x dy: a deconvolution's gradients of its weights and its bias");
  of_weights.traits.transposed = true;
  of_weights.runs_on = "conv_grad_weights";
  of_weights.evaluate = [](const Step& step, Inputs in, const Shape& shape) {
    return reference::deconv_grad_weights(in[0], in[1], window_of(step, reference::spatial(shape)),
                                          step.integer("groups"), shape);
  };
  add_bias_gradient(of_weights);
}

Shape shape_of_statistics(const Step& step, const Shape& x) {
  if (step.op->family == "batch_norm") return {x[1]};
  return step.op->family == "layer_norm" ? Shape(x.begin(), x.end() - 1)
                                         : Shape{x[0], step.integer("groups")};
}

void add_statistics(Table& table, const std::string& norm) {
  Operator& row = row_like(table, norm, norm + "_training",
                           "x [scale] [shift]: normalized, with the mean and the variance", true);
  row.usage.quantizers = {};
  row.usage.domains = {};
  row.usage.fuses = row.usage.may_fuse = {};
  row.usage.types = Types::floats;
  row.traits.quantized_result = false;
  row.most_inputs = 3;
  if (norm == "batch_norm") {
    row.keys.back() = Key::word("activation", {"none", "relu"});
    row.operands.resize(3);
  }
  add_results(row, 2, [](const Signature& s, const Shape& x) { return shape_of_statistics(s.step, x); });
  row.evaluate = [forward = row.evaluate](const Step& step, Inputs in, const Shape& shape) {
    Results all = step.op->family == "batch_norm"
                      ? reference::channel_statistics(in[0])
                      : reference::run_statistics(in[0], shape_of_statistics(step, shape));
    all.insert(all.begin(), std::move(forward(step, in, shape)[0]));
    if (step.word("activation") == "relu")
      all[0] = reference::eltwise(reference::unary_function("relu"), as_operand(all[0]), 0, 0);
    return all;
  };
}

void add_group_norm_gradient(Table& table) {
  Operator& row = row_like(table, "batch_norm_grad", "group_norm_grad",
                           "x dy [scale] mean variance: the gradients of x, the scale and the shift");
  row.keys.insert(row.keys.begin(), Key::integer("groups", 1, 1));
  row.shape = [](const Signature& s) {
    s.expect_rank(0, 2, 5);
    if (s.step.real("epsilon") < 0) s.fail("epsilon is negative");
    if (s[0][1] % s.step.integer("groups") != 0)
      s.fail("the groups do not divide the channels of " + print(s[0]));
    s.expect(1, s[0]);
    if (s.step.input_at(2)) s.expect(2, {s[0][1]});
    for (const std::size_t place : {3, 4})
      s.expect(*s.step.input_at(place), shape_of_statistics(s.step, s[0]));
    return std::vector<Shape>{s[0], {s[0][1]}, {s[0][1]}};
  };
  row.evaluate = [](const Step& step, Inputs in, const Shape&) {
    return reference::group_norm_grad(
        in[0], in[1], step.integer("groups"),
        {step.input_at(2) ? &in[2] : nullptr, nullptr, &in[in.size() - 2], &in.back(), step.real("epsilon")});
  };
}

// The rule of an operator that keeps its shape, with that of `dy` as a last input.
ShapeRule with_gradient(const ShapeRule& forward) {
  return [=](const Signature& s) {
    s.expect(s.shapes.size() - 1, s[0]);
    return forward(s);
  };
}

void add_other_gradients(Table& table) {
  Operator& prelu = row_like(table, "prelu", "prelu_grad", "x slope dy: the gradients of x and of the slope");
  prelu.least_inputs = prelu.most_inputs = 3;
  prelu.shape = with_gradient(prelu.shape);
  prelu.evaluate = [](const Step&, Inputs in, const Shape&) {
    return reference::prelu_grad(in[0], in[1], in[2]);
  };
  prelu.traits = {.broadcast = Operator::Broadcast::to_first, .finite_only = true, .is_extension = true};
  prelu.usage = {.least_rank = 1, .most_rank = 5, .types = Types::floats};
  add_results(prelu, 1, [](const Signature& s, const Shape&) { return s[1]; });

  Operator& lrn = row_like(table, "lrn", "lrn_grad", "x dy: the gradient of a local response normalization");
  lrn.least_inputs = lrn.most_inputs = 2;
  lrn.shape = with_gradient(lrn.shape);
  lrn.evaluate = [](const Step& step, Inputs in, const Shape&) {
    return reference::lrn_grad(in[0], in[1], step.word("mode") == "within", step.integer("size"),
                               step.real("alpha"), step.real("beta"), step.real("k"));
  };

  Operator& resample =
      row_like(table, "resample", "resample_grad", "dy: a resampling's gradient of its input");
  resample.shape = [](const Signature& s) {
    Shape shape = resized_image(s);
    if (count(reference::spatial(shape)) == 0) s.fail(print(shape) + " cannot become " + print(s[0]));
    return shape;
  };
  resample.evaluate = [](const Step& step, Inputs in, const Shape& shape) {
    return reference::resample_grad(in[0], step.word("mode") == "linear", shape);
  };
  resample.traits = {.finite_only = true, .is_extension = true};
  resample.usage = {.least_rank = 3, .most_rank = 5, .types = Types::floats};
}

}  // namespace

void add_training(Table& table) {
  add_product_gradients(table);
  for (const char* norm : {"batch_norm", "layer_norm", "group_norm"}) add_statistics(table, norm);
  add_group_norm_gradient(table);
  add_other_gradients(table);
}

}  // namespace layoutfuzz
