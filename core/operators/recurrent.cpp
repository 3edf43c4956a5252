#include "core/operators/recurrent_kernel.hpp"
#include "core/operators/support.hpp"

namespace layoutfuzz::core {
namespace {

using Cell = Recurrent::Cell;

// The operands that may be absent, in the order of their places.
std::array<const std::optional<Array>*, 5> optional_operands(const Recurrent& net) {
  return {&net.h, &net.c, &net.peephole, &net.projection, &net.attention};
}

void check_scales(const char* name, const Recurrent::Codes& codes) {
  const auto is_positive = [](float scale) { return scale > 0; };
  if (!(codes.scale > 0) || codes.of_gates.empty() || codes.of_projection.empty() ||
      !std::ranges::all_of(codes.of_gates, is_positive) ||
      !std::ranges::all_of(codes.of_projection, is_positive))
    throw Error(name, "it needs scales above 0");
}

// The shape of each operand of `rnn`, then of each result.
std::vector<Shape> checked_shapes(const char* name, const Array& x, const Recurrent& net) {
  check_rank(name, x.shape(), 3, 3);
  for (const Array* weights : {&net.w, &net.u}) check_rank(name, weights->shape(), 5, 5);
  if (net.projection) check_rank(name, net.projection->shape(), 4, 4);
  const bool is_lstm = net.cell == Cell::lstm, is_gru = !is_lstm && net.cell != Cell::vanilla;
  if (is_lstm ? net.h.has_value() != net.c.has_value() : net.c || net.peephole || net.projection)
    throw Error(name,
                "only an LSTM has a peephole, a projection or a cell state, which goes with the hidden one");
  if (net.attention && !is_gru) throw Error(name, "only a GRU has an attention");
  if (!(net.alpha >= 0)) throw Error(name, "alpha is below 0");
  if (net.codes) check_scales(name, *net.codes);
  const Index steps = x.shape()[0], batch = x.shape()[1], layers = net.w.shape()[0],
              hidden = net.w.shape()[4];
  const Index sides = net.direction >= Recurrent::Direction::concat ? 2 : 1, gates = is_lstm  ? 4
                                                                                     : is_gru ? 3
                                                                                              : 1;
  const Index outputs = net.projection ? net.projection->shape()[3] : hidden;
  const Index inputs = layers > 1 ? outputs : x.shape()[2];
  const Index first = steps == 1 && !is_gru ? net.u.shape()[2] : outputs;
  return {{steps, batch, inputs},
          {layers, sides, inputs, gates, hidden},
          {layers, sides, first, gates, hidden},
          {layers, sides, net.cell == Cell::lbr_gru ? 4 : gates, hidden},
          {layers, sides, batch, first},
          {layers, sides, batch, hidden},
          {layers, sides, 3, hidden},
          {layers, sides, hidden, outputs},
          {steps, batch, 1},
          {steps, batch, net.direction == Recurrent::Direction::concat ? 2 * outputs : outputs},
          {layers, sides, batch, outputs},
          {layers, sides, batch, hidden}};
}

Recipe recurrent_recipe(const char* name, const Recurrent& net) {
  Recipe recipe(name, "",
                {{"cell", static_cast<Index>(net.cell)},
                 {"direction", static_cast<Index>(net.direction)},
                 {"activation", static_cast<Index>(net.activation)},
                 {"alpha", net.alpha},
                 {"weights", Index{1}}});
  if (!net.codes) return recipe;
  recipe.set("data_scale", net.codes->scale);
  recipe.set("data_shift", net.codes->shift);
  recipe.set("gate_scales", net.codes->of_gates);
  recipe.set("projection_scales", net.codes->of_projection);
  recipe.set("requantize", Index{(net.codes->gives_y ? 1 : 0) + (net.codes->gives_h ? 2 : 0)});
  return recipe;
}

// `seeds` are the gradients of the results, if it is to give those of the operands.
Operation recurrent(const char* name, const Array& x, const Recurrent& net,
                    const std::vector<std::optional<Array>>& seeds) {
  const std::vector<Shape> shapes = checked_shapes(name, x, net);
  std::vector<std::optional<Array>> arrays{x, net.w, net.u, net.bias};
  for (const std::optional<Array>* operand : optional_operands(net)) arrays.push_back(*operand);
  arrays.insert(arrays.end(), seeds.begin(), seeds.end());

  // The gradient of the first result stands before the operands that may be absent.
  std::vector<std::size_t> order(arrays.size());
  std::iota(order.begin(), order.end(), 0);
  if (!seeds.empty()) std::rotate(order.begin() + 4, order.begin() + 9, order.begin() + 10);
  Definition definition{.name = name, .recipe = recurrent_recipe(name, net)};
  Unrolling plain{net.cell, net.direction, net.activation, net.alpha, net.codes};
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::optional<Array>& array = arrays[order[place]];
    if (!array) continue;
    check_equal(name, "an operand", array->shape(), shapes[order[place]]);
    if (array->size() == 0)
      throw Error(name, "an operand of shape " + to_string(array->shape()) + " is empty");
    plain.inputs[order[place]] = definition.inputs.size();
    definition.inputs.push_back(
        {.array = *array, .role = Role::parameter, .argument = definition.recipe->kind->input(place)});
  }
  const std::size_t results = !seeds.empty() ? 9 : net.cell == Cell::lstm ? 3 : 2;
  for (std::size_t result = 0; result < results; ++result) {
    const bool exists = seeds.empty() || arrays[result];
    definition.results.push_back(
        {exists ? shapes[seeds.empty() ? 9 + result : result] : Shape{0},
         [=](Inputs in, const PlainOutput& out) { unroll(plain, in, result, out); }});
  }
  return Operation(definition.wanting(1));
}

template <class Enum>
Enum choice_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return static_cast<Enum>(std::ranges::find(words, word) - words.begin());
}

// `first` is the place of the first operand that may be absent.
Recurrent network_given(const Given& g, std::size_t first) {
  return {g.in[1],
          g.in[2],
          g.in[3],
          choice_of<Cell>(g.word("cell"), {"vanilla", "lstm", "gru", "lbr_gru"}),
          choice_of<Recurrent::Direction>(g.word("direction"), {"left2right", "right2left", "concat", "sum"}),
          g.optional(first),
          g.optional(first + 1),
          g.optional(first + 2),
          g.optional(first + 3),
          g.optional(first + 4),
          choice_of<Recurrent::Function>(g.word("activation"), {"tanh", "relu", "sigmoid"}),
          g.real("alpha")};
}

}  // namespace

Operation rnn(const Array& x, const Recurrent& net) { return recurrent("rnn", x, net, {}); }

Operation rnn_grad(const Array& x, const Recurrent& net, const Array& dy, const std::optional<Array>& dh,
                   const std::optional<Array>& dc) {
  if (net.codes) throw Error("rnn_grad", "a quantized network has no gradient");
  if (net.cell == Cell::lstm ? dh.has_value() != dc.has_value() : dc.has_value())
    throw Error("rnn_grad", "only an LSTM has a cell state, whose gradient goes with that of the hidden one");
  return recurrent("rnn_grad", x, net, {dy, dh, dc});
}

void add_recurrent(Registry& registry) {
  registry["rnn"] = [](const Given& g) {
    Recurrent net = network_given(g, 4);
    const auto scales = [&](const char* key) {
      return std::vector<float>(g.numbers(key).begin(), g.numbers(key).end());
    };
    const std::string_view codes = g.word("requantize");
    if (g.real("data_scale") != 0)
      net.codes = {g.real("data_scale"),
                   g.real("data_shift"),
                   scales("gate_scales"),
                   scales("projection_scales"),
                   codes == "y" || codes == "both",
                   codes == "h" || codes == "both"};
    return Operation(rnn(g.in[0], net).definition().wanting(1U << g.result));
  };
  registry["rnn_grad"] = [](const Given& g) {
    const Operation all = rnn_grad(g.in[0], network_given(g, 5), g.in[4], g.optional(10), g.optional(11));
    return Operation(all.definition().wanting(1U << g.result));
  };
}

}  // namespace layoutfuzz::core
