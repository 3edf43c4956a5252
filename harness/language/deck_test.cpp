#include "harness/language/deck.hpp"

#include <numeric>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz {
namespace {

TEST(Deck, DealsAsPlainDivisionsDoWhateverTheLength) {
  for (int choices = 1; choices <= largest_deck; ++choices) {
    for (const int length : {0, 700, 20'011}) {
      std::vector<std::uint8_t> deck(choices), expected, dealt(length);
      std::iota(deck.begin(), deck.end(), 0);
      Random random(choices);
      for (int i = 0; i < length; ++i) {
        const int place = i % choices;
        std::swap(deck[place], deck[place + random.below(choices - place)]);
        expected.push_back(deck[place]);
      }
      deal(choices, choices, dealt);
      ASSERT_TRUE(dealt == expected) << length << " cards of " << choices;
    }
  }
}

}  // namespace
}  // namespace layoutfuzz
