#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// Writes the first operand and the parameters, and gives the shape.
Shape argument(Builder& b) {
  const Operator& op = *b.step().op;
  Shape shape = b.shape();
  b.types();
  b.data(shape);
  const std::vector<double> parameters = b.unary_parameters(op);
  for (std::size_t i = 0; i < parameters.size(); ++i) b.step().set(op.keys[i].name, parameters[i]);
  return shape;
}

void eltwise(Builder& b) { b.finish(argument(b)); }

void eltwise_grad(Builder& b) {
  const Shape shape = argument(b);
  b.data(shape);
  b.finish(shape);
}

}  // namespace

void add_eltwise_rules(Rules& rules) {
  rules.insert(rules.end(), {{"eltwise", eltwise}, {"eltwise_grad", eltwise_grad}});
}

}  // namespace layoutfuzz
