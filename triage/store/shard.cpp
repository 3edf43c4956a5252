#include "triage/store/shard.hpp"

#include <layoutfuzz/harness/lines.hpp>

namespace layoutfuzz {

std::optional<Shard> shard_of(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto number = number_in<std::uint64_t>(text.substr(0, slash)),
             count = number_in<std::uint64_t>(text.substr(slash + 1));
  if (!number || !count || *number >= *count || *count > most_shards) return std::nullopt;
  return Shard{*number, *count};
}

}  // namespace layoutfuzz
