#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string_view>
#include <utility>

namespace layoutfuzz {

/// FNV-1a.
inline std::uint32_t hash_of(std::string_view text) {
  std::uint32_t hash = 2166136261;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619;
  return hash;
}

/// SplitMix64, with distributions of its own, so that a seed means the same on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// One of many unrelated streams of a seed.
  Random(std::uint64_t seed, std::uint64_t stream) : state_(Random(Random(seed).next() ^ stream).next()) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  /// From 0 to `limit - 1`.
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(limit));
  }

  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }

  bool percent(int chance) { return below(100) < chance; }

  template <class List>
  auto pick(const List& list) {
    return *(std::begin(list) + below(std::ssize(list)));
  }

  template <class T>
  T pick(std::initializer_list<T> list) {
    return *(list.begin() + below(std::ssize(list)));
  }

  /// An index into `weights`, with a chance in proportion to its weight.
  template <class List = std::initializer_list<int>>
  std::size_t weighted(const List& weights) {
    std::int64_t total = 0;
    for (const int weight : weights) total += weight;
    std::int64_t left = below(total);
    std::size_t index = 0;
    for (auto weight = std::begin(weights); (left -= *weight) >= 0; ++weight) ++index;
    return index;
  }

  template <class List>
  void shuffle(List& list) {
    for (std::int64_t i = std::ssize(list); i > 1; --i) std::swap(list[i - 1], list[below(i)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace layoutfuzz
