#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

constexpr Index most_attention_products = 60'000;

// Halves one of `sizes` at a time, until they are small enough.
void shrink(Builder& b, Shape& sizes, Index factor) {
  while (count(sizes) * factor > most_attention_products * b.scale()) {
    Index& size = sizes[b.random().below(std::ssize(sizes))];
    size = (size + 1) / 2;
  }
}

void attention(Builder& b) {
  Random& random = b.random();
  const Index batch = random.pick({1, 1, 2, 3}), key_heads = random.pick({1, 2, 2, 3, 4}),
              heads = key_heads * random.pick({1, 1, 1, 2, 3});
  // Queries, keys and features. A step of decoding has one query.
  Shape sizes{random.percent(25) ? 1 : b.extent() + b.extent(),
              random.percent(50) ? b.channels() : b.extent() + b.extent(), b.channels()};
  if (random.percent(30)) sizes[0] = sizes[1];
  shrink(b, sizes, batch * heads);
  const Index values = random.percent(75) ? sizes[2] : b.extent();
  b.types();
  b.data({batch, heads, sizes[0], sizes[2]});
  b.data({batch, key_heads, sizes[1], sizes[2]});
  b.data({batch, key_heads, sizes[1], values});
  pick_usual(b, "scale");
  const std::size_t mask = random.weighted({20, 30, 30, 20});
  Shape scores{batch, heads, sizes[0], sizes[1]};
  for (std::size_t axis = 0; axis < 4; ++axis)
    scores[axis] = random.percent(axis == 3 ? 92 : 45) ? scores[axis] : 1;
  if (mask == 1) b.mask(scores);
  if (mask == 2) b.condition(scores);
  if (mask == 2) b.step().set_word("mask", "select");
  if (mask == 3 || random.percent(5)) b.step().set_word("causal", random.pick({"top_left", "bottom_right"}));
  b.finish({batch, heads, sizes[0], values});
}

void gated_mlp(Builder& b) {
  Random& random = b.random();
  Shape x(random.percent(30) ? 1 : 0, b.extent()),
      sizes{random.percent(25) ? 1 : b.extent(), b.channels(), b.channels()};
  shrink(b, sizes, 3 * count(x));
  x.insert(x.end(), {sizes[0], sizes[1]});
  b.types();
  b.data(x);
  b.data({sizes[1], sizes[2]});
  b.data({sizes[1], sizes[2]});
  x.back() = random.percent(70) ? sizes[1] : b.channels();
  b.data({sizes[2], x.back()});
  b.step().set_word("activation", random.pick(b.step().op->key("activation")->choices));
  b.finish(x);
}

}  // namespace

void add_transformer_rules(Rules& rules) {
  rules.insert(rules.end(), {{"attention", attention}, {"gated_mlp", gated_mlp}});
}

}  // namespace layoutfuzz
