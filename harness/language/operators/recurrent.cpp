#include "harness/language/operators/recurrent.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <layoutfuzz/reference/recurrent.hpp>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

using reference::Recurrence;

// The operands of `rnn`, and so the results of `rnn_grad`.
constexpr std::array<std::string_view, 9> recurrent_names{"x", "w",        "u",          "bias",     "h",
                                                          "c", "peephole", "projection", "attention"};

// The reference and the core keep all steps of one sequence.
constexpr double most_cells = 0x1p16, most_cell_channels = 0x1p22;

std::optional<std::size_t> input_named(const Step& step, std::string_view name) {
  const std::vector<Operator::Operand>& all = step.op->operands;
  return step.input_at(std::ranges::find(all, name, &Operator::Operand::name) - all.begin());
}

Index gates_of(const Step& step) {
  return step.word("cell") == "vanilla" ? 1 : step.word("cell") == "lstm" ? 4 : 3;
}

Index directions_of(const Step& step) {
  return step.word("direction").find('2') == std::string::npos ? 2 : 1;
}

void check_cell(const Signature& s) {
  const Step& step = s.step;
  const auto has = [&](std::string_view name) { return input_named(step, name).has_value(); };
  const bool is_lstm = step.word("cell") == "lstm";
  for (const std::string name : {"c", "dc", "peephole", "projection"}) {
    if (has(name) && !is_lstm) s.fail(name + "= is only for cell=lstm");
  }
  if (is_lstm && has("h") != has("c")) s.fail("cell=lstm takes both h= and c=, or neither");
  if (is_lstm && has("dh") != has("dc")) s.fail("cell=lstm takes both dh= and dc=, or neither");
  if (has("attention") && gates_of(step) != 3) s.fail("attention= is only for cell=gru and cell=lbr_gru");
  for (const std::string key : {"alpha", "data_scale"}) {
    if (step.has(key) && step.real(key) < 0) s.fail(key + " is below 0");
  }
  for (const std::string key : {"data_scale", "gate_scales", "projection_scales"}) {
    for (const double scale : step.value(key).numbers) {
      if (!(scale >= 0x1p-20 && scale <= 0x1p20) && (scale != 0 || key != "data_scale"))
        s.fail(key + " must lie between 2^-20 and 2^20");
    }
  }
}

std::vector<Shape> rnn_shapes(const Signature& s) {
  const RecurrentSizes sizes = recurrent_sizes(s);
  if (s.step.results.back().place == 2 && s.step.word("cell") != "lstm")
    s.fail("only cell=lstm has a third result");
  return {sizes.shape_of("dy", s.step), sizes.shape_of("dh", s.step), sizes.shape_of("dc", s.step)};
}

std::vector<Shape> rnn_grad_shapes(const Signature& s) {
  const RecurrentSizes sizes = recurrent_sizes(s);
  for (const Destination& result : s.step.results) {
    if (const std::string name(recurrent_names[result.place]); !input_named(s.step, name))
      s.fail(name + "= is left out, so it has no gradient");
  }
  std::vector<Shape> shapes;
  shapes.reserve(recurrent_names.size());
  for (const std::string_view name : recurrent_names) shapes.push_back(sizes.shape_of(name, s.step));
  return shapes;
}

const reference::Tensor* tensor_named(const Step& step, Inputs in, std::string_view name) {
  const std::optional<std::size_t> input = input_named(step, name);
  return input ? &in[*input] : nullptr;
}

Recurrence network_of(const Step& step, Inputs in) {
  const auto named = [&](std::string_view name) { return tensor_named(step, in, name); };
  Recurrence net{static_cast<Recurrence::Cell>(step.choice("cell")),
                 static_cast<Recurrence::Direction>(step.choice("direction")),
                 static_cast<Recurrence::Activation>(step.choice("activation")),
                 step.real("alpha"),
                 named("x"),
                 named("w"),
                 named("u"),
                 named("bias"),
                 named("h"),
                 named("c"),
                 named("peephole"),
                 named("projection"),
                 named("attention")};
  if (!step.has("data_scale")) return net;
  const auto scales = [&](const char* key) {
    std::vector<double> all = step.value(key).numbers;
    for (double& scale : all) scale = static_cast<float>(scale);
    return all;
  };
  const std::string& codes = step.word("requantize");
  net.codes = {step.real("data_scale"),     step.real("data_shift"),         scales("gate_scales"),
               scales("projection_scales"), codes == "y" || codes == "both", codes == "h" || codes == "both"};
  return net;
}

// A gate's function counts as many multiply-adds.
double recurrent_cost(const Signature& s) {
  const RecurrentSizes n = recurrent_sizes(s);
  const Index cells = n.steps * n.batch * n.layers * directions_of(s.step);
  return static_cast<double>(cells) * static_cast<double>(gates_of(s.step) * n.hidden) *
         static_cast<double>(n.inputs + n.first + (n.outputs != n.hidden ? n.outputs : 0) + 64) /
         static_cast<double>(count(s.given_shape()));
}

std::vector<Operator::Operand> recurrent_operands(bool of_gradient) {
  std::vector<Operator::Operand> all;
  all.reserve(recurrent_names.size() + 3);
  for (const std::string_view name : recurrent_names) all.push_back({std::string(name), all.size() > 3});
  if (!of_gradient) return all;
  all.insert(all.begin() + 4, {"dy"});
  all.insert(all.end(), {{"dh", true}, {"dc", true}});
  return all;
}

std::vector<Key> with_cell_keys(std::vector<Key> keys) {
  keys.insert(keys.begin(),
              {Key::word("cell", {"vanilla", "lstm", "gru", "lbr_gru"}),
               Key::word("direction", {"left2right", "right2left", "concat", "sum"}),
               Key::word("activation", {"tanh", "relu", "sigmoid"}),
               Key::number("alpha", 0).usually({0, 0, 0.25, 0.1}), Key::word("weights", {"given", "any"})});
  return keys;
}

Index power_of_two_from(double least) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::ceil(least))));
}

}  // namespace

Shape RecurrentSizes::shape_of(std::string_view name, const Step& step) const {
  const Index directions = directions_of(step), gates = gates_of(step);
  if (name == "x" || name == "attention") return {steps, batch, name == "x" ? inputs : 1};
  if (name == "dy") return {steps, batch, step.word("direction") == "concat" ? 2 * outputs : outputs};
  if (name == "w" || name == "u") return {layers, directions, name == "w" ? inputs : first, gates, hidden};
  if (name == "bias") return {layers, directions, step.word("cell") == "lbr_gru" ? 4 : gates, hidden};
  if (name == "peephole") return {layers, directions, 3, hidden};
  if (name == "projection") return {layers, directions, hidden, outputs};
  return {layers, directions, batch, name == "h" ? first : name == "dh" ? outputs : hidden};
}

Operator::Domain RecurrentSizes::domain_of(std::string_view name, DType type) const {
  const auto fractions = [](double divisor) {
    return Operator::Domain{.low = -8, .high = 8, .divisor = power_of_two_from(divisor)};
  };
  const bool is_matrix = name == "w" || name == "u" || name == "projection";
  // Without VNNI, pairs of products with larger weights may saturate.
  if (is_int8(type) && is_matrix) return name == "w" ? Operator::Domain{-60, 60} : Operator::Domain{-8, 8};
  if (is_int8(type)) return type == DType::s8 ? Operator::Domain{-128, 127} : Operator::Domain{0, 255};
  // An error grows by the sum of a column's magnitudes, at each step and in each layer. Those are 4 on
  // average.
  const auto root = [](double growth, Index times) {
    return std::pow(growth, 1 / static_cast<double>(std::max<Index>(times - 1, 1)));
  };
  const auto width = static_cast<double>(inputs);
  if (name == "w") return fractions(4 * width / root(std::sqrt(width), layers));
  if (name == "u") return fractions(10 * static_cast<double>(first) / root(8, steps));
  if (name == "projection") return fractions(4 * static_cast<double>(hidden) / root(2, steps));
  if (name == "attention") return {.low = 0, .high = 8, .divisor = 8};
  return fractions(name == "peephole" ? 32 : name == "h" || name == "bias" ? 8 : 4);
}

double RecurrentSizes::weight_scale() const {
  return static_cast<double>(power_of_two_from(8 * static_cast<double>(std::max(hidden, first)) + 32));
}

RecurrentSizes recurrent_sizes(const Signature& s) {
  check_cell(s);
  const Step& step = s.step;
  s.expect_rank(0, 3, 3);
  for (const std::size_t weights : {1, 2}) s.expect_rank(weights, 5, 5);
  RecurrentSizes sizes{s[0][0], s[0][1], s[1][0], s[0][2], s[1][4], s[1][4]};
  if (const std::optional<std::size_t> projection = input_named(step, "projection")) {
    s.expect_rank(*projection, 4, 4);
    sizes.outputs = s[*projection][3];
  }
  sizes.first = sizes.steps == 1 && gates_of(step) != 3 ? s[2][2] : sizes.outputs;
  // Each layer has the same dims, so it takes what it gives.
  if (sizes.layers > 1) sizes.inputs = sizes.outputs;
  for (std::size_t input = 0; input < s.shapes.size(); ++input) {
    if (count(s[input]) == 0) s.fail("'" + step.inputs[input] + "' is empty");
    s.expect(input, sizes.shape_of(step.op->operands[step.place_of_input(input)].name, step));
  }
  const auto cells = static_cast<double>(sizes.steps * sizes.layers);
  if (cells > most_cells ||
      cells * static_cast<double>(std::max(sizes.hidden, sizes.outputs)) > most_cell_channels)
    s.fail("the steps times the layers are past the limit of 2^16, or times the channels past that of 2^22");
  return sizes;
}

void add_recurrent(Table& table) {
  const auto scales = [](const char* name) { return Key{name, Key::Type::numbers, {{1}}}.never_drawn(); };
  const Operator::Traits traits{.finite_only = true, .is_extension = true};
  const Operator::Usage usage{.least_rank = 3, .most_rank = 3, .types = Types::floats};
  table.push_back(
      {.name = "rnn",
       .summary = "x w u bias [h] [c] [peephole] [projection] [attention]: a recurrent network's output, "
                  "last hidden state and last cell state",
       .least_inputs = 4,
       .most_inputs = 9,
       .operands = recurrent_operands(false),
       .results = 3,
       .keys = with_cell_keys(
           {Key::word("propagation", {"inference", "training"}), Key::number("data_scale", 0).never_drawn(),
            Key::number("data_shift", 0).usually({0, 64, 128}), scales("gate_scales"),
            scales("projection_scales"), Key::word("requantize", {"none", "y", "h", "both"})}),
       .shape = rnn_shapes,
       .evaluate = [](const Step& step, Inputs in,
                      const Shape&) { return reference::rnn(network_of(step, in)); },
       .cost = recurrent_cost,
       .traits = traits,
       .usage = usage});
  table.push_back(
      {.name = "rnn_grad",
       .summary = "x w u bias dy [h] [c] [peephole] [projection] [attention] [dh] [dc]: the gradient of each "
                  "operand of rnn",
       .least_inputs = 5,
       .most_inputs = 12,
       .operands = recurrent_operands(true),
       .results = recurrent_names.size(),
       .keys = with_cell_keys({Key::word("gradients", {"zeroed", "overwritten"})}),
       .shape = rnn_grad_shapes,
       .evaluate =
           [](const Step& step, Inputs in, const Shape&) {
             return reference::rnn_grad(network_of(step, in), in[4], tensor_named(step, in, "dh"),
                                        tensor_named(step, in, "dc"));
           },
       .cost = [](const Signature& s) { return 3 * recurrent_cost(s); },
       .traits = traits,
       .usage = usage});
}

}  // namespace layoutfuzz
