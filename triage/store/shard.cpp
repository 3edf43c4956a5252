#include "triage/store/shard.hpp"

#include <charconv>

namespace layoutfuzz {

std::optional<Shard> shard_of(const std::string& text) {
  Shard shard;
  const char* end = text.data() + text.size();
  const auto number = std::from_chars(text.data(), end, shard.number);
  if (number.ec != std::errc() || *number.ptr != '/') return std::nullopt;
  const auto count = std::from_chars(number.ptr + 1, end, shard.count);
  if (count.ec != std::errc() || count.ptr != end || shard.number >= shard.count || shard.count > most_shards)
    return std::nullopt;
  return shard;
}

}  // namespace layoutfuzz
