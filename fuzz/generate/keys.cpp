#include "fuzz/generate/keys.hpp"

#include <algorithm>
#include <bit>

#include "fuzz/generate/layouts.hpp"

namespace layoutfuzz {
namespace {

double other_number(const Key& key, double number, Random& random) {
  if (!key.usual.empty() && random.percent(70)) return random.pick(key.usual);
  if (key.type == Key::Type::number || key.type == Key::Type::numbers)
    return random.pick({-2.0, -0.5, 0.0, 0.25, 1.0, 3.0, 2 * number});
  const auto far = static_cast<double>(long_tail(random, 2, 64));
  return std::max(key.least, number + random.pick({-2.0, -1.0, -1.0, 1.0, 1.0, 2.0, far}));
}

}  // namespace

Index long_tail(Random& random, Index low, Index high) {
  const auto doublings = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(high / low)));
  const Index from = low << random.below(doublings);
  return random.between(from, std::min(2 * from - 1, high));
}

void redraw_key(Step& step, const Key& key, const Shape& result, const Offer& offer, Random& random) {
  if (!key.is_drawn) return;
  std::vector<double> numbers = step.value(key.name).numbers;
  if (step.has(key.name) && random.percent(20)) {
    step.keys.erase(key.name);
  } else if (key.name == "dtype") {
    step.set_word(key.name, name_of(random.pick(offer.dtypes)));
  } else if (key.type == Key::Type::word) {
    step.set_word(key.name, random.pick(key.choices));
  } else if (key.type == Key::Type::layout) {
    if (result.empty() || offer.layouts.empty()) return;
    const std::string tag = draw_layout(random, offer, profile_for(offer).layouts, result);
    if (!tag.empty()) step.set_word(key.name, tag);
  } else if (!numbers.empty()) {
    double& number = numbers[random.below(std::ssize(numbers))];
    number = other_number(key, number, random);
    step.keys[key.name].numbers = numbers;
  }
}

}  // namespace layoutfuzz
