#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

// Of all unary post-ops, oneDNN fuses only relu with it, so they are rarer than the default rule makes them.
void batch_norm(Builder& b) {
  if (b.step().op->results > 1) return write_by_row(b);
  const Shape shape = b.shape();
  b.types();
  b.data(shape);
  pick_usual(b, "epsilon");
  for (Index left = b.random().pick({0, 2, 4}); left > 0; --left) b.parameter({shape[1]});
  if (offers(b.offer(), Extension::modes) && b.offer().post_ops && b.random().percent(15))
    b.step().set_word("relu", "flag").posts.push_back({"relu", {0}});
  b.finish(shape, {.unary = b.random().percent(15)});
}

void safe_softmax(Builder& b) {
  const Shape shape = b.shape();
  b.types();
  pick_axis(b, shape);
  b.mask(shape);
  b.finish(shape);
}

// Its fast kernels take rank 4 only.
void lrn(Builder& b) {
  const bool within = pick_mode(b) == "within";
  const Shape shape = b.random().percent(50) ? b.shape(4, 4) : b.shape(within ? 3 : 2, 5);
  b.types();
  for (std::size_t i = 0; i < b.step().op->least_inputs; ++i) b.data(shape);
  for (const char* key : {"size", "alpha", "beta", "k"}) pick_usual(b, key);
  b.finish(shape);
}

}  // namespace

void add_normalization_rules(Rules& rules) {
  rules.insert(rules.end(),
               {{"batch_norm", batch_norm}, {"safe_softmax", safe_softmax}, {"lrn", lrn}, {"lrn_grad", lrn}});
}

}  // namespace layoutfuzz
