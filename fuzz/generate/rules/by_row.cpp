// The default rule: a step from nothing but its operator's row.
#include <algorithm>

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// Draws of the keys and the other inputs, for one shape of the first.
constexpr int most_draws = 24;

// In percent.
constexpr int given_list = 35, axis_in_list = 40, given_dims = 50, one_for_all_dims = 50,
              divisor_of_a_dim = 85;

// A shape rule knows no budget, so a step that grows past this much more than its first input is drawn again.
constexpr Index spare_elements = 6000;
constexpr double most_work = 300'000;

// The builder sets these when it makes the weights and the output.
bool is_builders(const Key& key) {
  return key.is_mode || key.name == "spelling" || key.type == Key::Type::layout || key.name == "dtype" ||
         key.name == "fallback" || key.name == "weights" || key.name == "shape";
}

std::size_t draw_input_count(Random& random, const Operator& op) {
  const std::size_t optional = op.most_inputs - op.least_inputs;
  if (optional == 0) return op.least_inputs;
  return op.least_inputs + (optional > 8 ? random.pick({0, 1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 8})
                                         : random.between(0, static_cast<Index>(optional)));
}

// An integer that is no axis mostly splits a dim, as groups do: that of the step's axis, or else the
// channels.
Index draw_integer(Builder& b, const Key& key, const Shape& x) {
  Random& random = b.random();
  const auto least = static_cast<Index>(key.least);
  if (least > 0 && !x.empty() && random.percent(divisor_of_a_dim)) {
    const Index axis =
        b.step().has("axis") ? b.step().integer("axis") : std::min<Index>(1, std::ssize(x) - 1);
    return std::max(least, pick_divisor(random, x[axis]));
  }
  return random.between(std::max<Index>(least, -4), std::max<Index>(least, 0) + 7);
}

// One for each axis or each spatial dim, as the key wants, or else one for all.
Shape draw_dims(Random& random, const Key& key, const Shape& x) {
  Shape dims(key.is_per_axis                                    ? x.size()
             : x.size() < 3 || random.percent(one_for_all_dims) ? 1
                                                                : x.size() - 2);
  for (Index& dim : dims)
    dim = static_cast<Index>(key.usual.empty() ? key.least + random.pick({0, 0, 1, 1, 2})
                                               : random.pick(key.usual));
  return dims;
}

Shape draw_axes(Random& random, const Shape& x) {
  Shape axes;
  for (Index axis = 0; axis < std::ssize(x); ++axis) {
    if (random.percent(axis_in_list)) axes.push_back(axis);
  }
  return axes.empty() ? Shape{random.below(std::ssize(x))} : axes;
}

void draw_key(Builder& b, const Key& key, const Shape& x, std::size_t inputs) {
  Random& random = b.random();
  Step& step = b.step();
  const auto number = [&] { return key.usual.empty() ? b.factor() : random.pick(key.usual); };
  const auto is_given = [&](int chance) { return key.required || random.percent(chance); };
  switch (key.type) {
    case Key::Type::word:
      step.set_word(key.name, random.pick(key.choices));
      break;
    case Key::Type::number:
      if (!key.usual.empty() || is_given(b.profile().operands.drawn_parameters)) step.set(key.name, number());
      break;
    case Key::Type::numbers:
      if (!is_given(given_list)) break;
      for (std::size_t input = 0; input < inputs; ++input) step.keys[key.name].numbers.push_back(number());
      break;
    case Key::Type::integer:
      if (!key.usual.empty()) {
        step.set(key.name, number());
      } else if (key.name != "axis") {
        step.set(key.name, Shape{draw_integer(b, key, x)});
      } else if (!x.empty()) {
        pick_axis(b, x);
      }
      break;
    case Key::Type::integers:
      if (!x.empty() && is_given(given_list)) step.set(key.name, draw_axes(random, x));
      break;
    case Key::Type::dims:
      if (is_given(given_dims)) step.set(key.name, draw_dims(random, key, x));
      break;
    case Key::Type::layout:
      break;
  }
}

// Guesses, which the shape rule corrects.
Signature draw_shapes(Builder& b, const Shape& x, std::size_t inputs) {
  const Operator& op = *b.step().op;
  Signature signature{b.step(), {x}};
  for (std::size_t input = 1; input < inputs; ++input) {
    const bool is_parameter = input >= op.usage.data_inputs && x.size() > 1;
    const bool broadcasts = op.traits.broadcast == Operator::Broadcast::each ||
                            op.traits.broadcast == Operator::Broadcast::to_first;
    signature.shapes.push_back(broadcasts ? b.broadcast_from(x) : is_parameter ? Shape{x[1]} : x);
  }
  if (op.key("shape") != nullptr) {
    signature.target = x;
    for (std::size_t axis = 2; axis < x.size(); ++axis) (*signature.target)[axis] = b.extent();
  }
  return signature;
}

// Changes the inputs' shapes until the shape rule takes them, and gives the results'. Inputs are named by
// their index. Throws `InvalidProgram`.
std::vector<Shape> fit(Signature& signature) {
  for (std::size_t round = 0;; ++round) {
    try {
      return signature.step.op->shape(signature);
    } catch (const InvalidProgram& error) {
      if (!error.misfit || round > 2 * signature.shapes.size()) throw;
      signature.shapes[std::stoul(error.misfit->name)] = error.misfit->wanted;
    }
  }
}

bool fits_budget(const Signature& signature, const Shape& x, Index scale) {
  const Index most = spare_elements * scale + static_cast<Index>(signature.shapes.size() + 1) * bulk(x);
  const auto is_small = [&](const Shape& shape) { return bulk(shape) <= most; };
  const Operator& op = *signature.step.op;
  return is_small(*signature.target) &&
         std::all_of(signature.shapes.begin(), signature.shapes.end(), is_small) &&
         (!op.cost || op.cost(signature) * static_cast<double>(bulk(*signature.target)) <=
                          most_work * static_cast<double>(scale));
}

}  // namespace

void write_by_row(Builder& b) {
  Step& step = b.step();
  const Operator& op = *step.op;
  const Shape x = b.shape();
  b.types();
  std::string cause = op.name + ": the step is too large";
  for (int draw = 0; draw < most_draws; ++draw) {
    step = {.op = &op};
    std::size_t inputs = draw_input_count(b.random(), op);
    const bool is_half_a_pair = inputs <= op.operands.size() && op.operands[inputs - 1].opens_pair;
    for (std::size_t place = 0; place < std::min(op.least_inputs, op.operands.size()); ++place) {
      if (op.operands[place].is_optional && offers(b.offer(), Extension::named_operands) &&
          b.random().percent(b.profile().operands.omitted)) {
        step.omitted |= 1U << place;
        --inputs;
      }
    }
    for (std::size_t input = 0; input < inputs; ++input) step.inputs.push_back(std::to_string(input));
    for (const Key& key : op.keys) {
      if (!is_builders(key)) draw_key(b, key, x, inputs);
    }
    Signature signature = draw_shapes(b, x, inputs);
    std::vector<Shape> results;
    try {
      results = fit(signature);
    } catch (const InvalidProgram& error) {
      cause = error.what();
      continue;
    }
    signature.target = results[op.first_result];
    if (is_half_a_pair || !fits_budget(signature, x, b.scale())) continue;
    step.inputs.clear();
    for (const Shape& shape : signature.shapes) {
      if (std::ssize(step.inputs) == op.traits.index_input) {
        b.indices(shape, x[signature.axis()]);
      } else if (step.inputs.size() < op.usage.data_inputs) {
        b.data(shape);
      } else {
        b.parameter(shape);
      }
    }
    return b.finish_some(results);
  }
  throw NotOffered{"no valid step was drawn from the row of " + cause};
}

}  // namespace layoutfuzz
