#include "harness/language/deck.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {
namespace {

using reference::Index;

// What `Random::below` gives. A division would be a third of the time for a card.
Index below(Random& random, std::uint64_t limit) {
  static constexpr auto reciprocals = [] {
    std::array<std::uint64_t, largest_deck + 1> all{};
    for (std::size_t i = 1; i < all.size(); ++i) all[i] = ~std::uint64_t{0} / i;
    return all;
  }();
  const std::uint64_t bits = random.next();
  // The quotient is at most one too small.
  const std::uint64_t rest =
      bits - static_cast<std::uint64_t>(__uint128_t{bits} * reciprocals[limit] >> 64) * limit;
  return static_cast<Index>(std::min(rest, rest - limit));
}

class Deck {
 public:
  explicit Deck(Index size) : size_(size) { std::iota(cards_.begin(), cards_.begin() + size, 0); }

  // Starts with a full deck. `choose(i, left)` says which of the cards that are left comes as number `i`.
  template <class Choose>
  void deal(std::span<std::uint8_t> hand, Choose choose) {
    const Index size = size_;
    for (Index i = 0, dealt = 0; i < std::ssize(hand); ++i, dealt = dealt + 1 == size ? 0 : dealt + 1) {
      const int card = std::exchange(cards_[dealt + choose(i, size - dealt)], cards_[dealt]);
      cards_[dealt] = card;
      hand[i] = static_cast<std::uint8_t>(card);
    }
  }

 private:
  Index size_;
  std::array<int, largest_deck> cards_;
};

#ifdef __x86_64__
constexpr Index longest_hand = 1024;

// Draws for several rounds at once, in doubles, which hold every number on the way exactly.
[[gnu::target("avx512f,avx512dq,avx512vl")]] void deal_with_avx512(Random random, Index choices,
                                                                   std::span<std::uint8_t> cards) {
  const Index hand = longest_hand / choices * choices;
  std::array<double, longest_hand> limits, reciprocals, carries;
  for (Index i = 0; i < hand; ++i) {
    const Index left = choices - i % choices;
    limits[i] = static_cast<double>(left);
    reciprocals[i] = 1 / limits[i];
    carries[i] = static_cast<double>((Index{1} << 32) % left);
  }
  Deck deck(choices);
  std::array<int, longest_hand> draws;
  for (Index first = 0; first < std::ssize(cards); first += hand) {
    for (Index i = 0; i < hand; ++i) {
      const std::uint64_t bits = random.next();
      const double folded =
          static_cast<double>(bits >> 32) * carries[i] + static_cast<double>(bits & 0xffffffff);
      const auto quotient = static_cast<Index>((folded + 0.5) * reciprocals[i]);
      draws[i] = static_cast<int>(folded - static_cast<double>(quotient) * limits[i]);
    }
    deck.deal(cards.subspan(first, std::min(hand, std::ssize(cards) - first)),
              [&](Index i, Index /*left*/) { return draws[i]; });
  }
}
#endif

}  // namespace

void deal(std::uint64_t seed, Index choices, std::span<std::uint8_t> cards) {
  Random random(seed);
#ifdef __x86_64__
  if (std::ssize(cards) > 16 * longest_hand && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return deal_with_avx512(random, choices, cards);
#endif
  Deck(choices).deal(cards, [&](Index /*i*/, Index left) { return below(random, left); });
}

}  // namespace layoutfuzz
