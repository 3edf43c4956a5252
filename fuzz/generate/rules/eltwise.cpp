#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// Writes the first operand and the parameters, and gives the shape.
Shape argument(Builder& b, Types types) {
  const Operator& op = *b.step().op;
  Shape shape = b.shape();
  b.types(types);
  std::optional<Domain> domain;
  if (op.name.starts_with("sqrt") || op.name.starts_with("log")) domain = positive;
  if (op.name.starts_with("exp")) domain = Domain{-9, 9};
  b.data(shape, domain);
  const std::vector<double> parameters = b.unary_parameters(op);
  for (std::size_t i = 0; i < parameters.size(); ++i) b.step().set(op.keys[i].name, parameters[i]);
  return shape;
}

void eltwise(Builder& b) { b.finish(argument(b, Types::any), {.binary = true}, 0); }

void eltwise_grad(Builder& b) {
  const Shape shape = argument(b, Types::floats);
  b.data(shape);
  b.finish(shape, {}, 1);
}

}  // namespace

void add_eltwise_rules(Rules& rules) {
  rules.insert(rules.end(), {{"eltwise", 12, 10, eltwise}, {"eltwise_grad", 5, 5, eltwise_grad}});
}

}  // namespace layoutfuzz
