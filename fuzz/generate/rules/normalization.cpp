#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {
using Types = Operator::Types;

void softmax(Builder& b) {
  const Shape shape = b.shape();
  b.types();
  b.data(shape);
  pick_axis(b, shape);
  b.finish(shape);
}

void softmax_grad(Builder& b) {
  const Shape shape = b.shape();
  b.types();
  b.data(shape);
  b.data(shape);
  pick_axis(b, shape);
  b.finish(shape);
}

Shape normalized(Builder& b, Types types) {
  Shape shape = b.shape(2, 5);
  b.types(types);
  b.data(shape);
  if (b.random().percent(50)) b.step().set("epsilon", b.random().pick({0.001, 0.5, 1.0}));
  return shape;
}

void batch_norm(Builder& b) {
  const Shape shape = normalized(b, b.random().percent(85) ? Types::floats : Types::any);
  const Index parameters = b.random().pick({0, 2, 4});
  for (Index i = 0; i < parameters; ++i) b.parameter({shape[1]});
  b.finish(shape, {.unary = b.random().percent(15)});
}

void batch_norm_grad(Builder& b) {
  const Shape shape = normalized(b, Types::floats);
  b.data(shape);
  b.parameter({shape[1]});
  b.parameter({shape[1]});
  b.parameter({shape[1]});
  b.finish(b.step().op->usage.in_place > 0 ? shape : Shape{shape[1]});
}

void layer_norm(Builder& b) {
  const Shape shape = normalized(b, b.random().percent(85) ? Types::floats : Types::any);
  for (Index left = b.random().pick({0, 2}); left > 0; --left) b.parameter({shape.back()});
  b.finish(shape);
}

void lrn(Builder& b) {
  const bool within = pick_mode(b) == "within";
  const Shape shape = b.random().percent(50) ? b.shape(4, 4) : b.shape(within ? 3 : 2, 5);
  b.types();
  b.data(shape);
  Random& random = b.random();
  b.step()
      .set("size", Shape{random.percent(10) ? random.pick({2, 4}) : random.pick({1, 3, 3, 5, 5, 5, 7})})
      .set("alpha", random.pick({1e-4, 0.01, 0.5}));
  b.step().set("beta", random.pick({0.75, 0.75, 0.75, 0.5, 1.0})).set("k", random.pick({1.0, 1.0, 2.0}));
  b.finish(shape);
}

}  // namespace

void add_normalization_rules(Rules& rules) {
  rules.insert(rules.end(), {{"softmax", softmax},
                             {"softmax_grad", softmax_grad},
                             {"batch_norm", batch_norm},
                             {"batch_norm_grad", batch_norm_grad},
                             {"layer_norm", layer_norm},
                             {"lrn", lrn}});
}

}  // namespace layoutfuzz
