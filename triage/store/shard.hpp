#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace layoutfuzz {

inline constexpr std::uint64_t most_shards = 1'000'000;

/// One of `count` campaigns that share a seed. It runs the programs whose index leaves `number`.
struct Shard {
  std::uint64_t number = 0;
  std::uint64_t count = 1;

  bool operator==(const Shard&) const = default;
};

/// Reads K/N.
std::optional<Shard> shard_of(const std::string& text);

}  // namespace layoutfuzz
