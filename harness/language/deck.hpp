// The order in which an array gets its values. Stored programs depend on it.
#pragma once

#include <cstdint>
#include <span>

#include <layoutfuzz/reference/view.hpp>

namespace layoutfuzz {

inline constexpr reference::Index largest_deck = 256;

/// Deals numbers below `choices` like cards: none comes twice until the deck is used up.
void deal(std::uint64_t seed, reference::Index choices, std::span<std::uint8_t> cards);

}  // namespace layoutfuzz
