#include <algorithm>
#include <array>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {
namespace {

constexpr std::string_view letters = "abcdefghijkl";

#include "tags.inc"

using TagsByRank = std::array<std::vector<std::string>, max_rank + 1>;

TagsByRank by_rank(std::initializer_list<std::string_view> lists) {
  TagsByRank tags;
  for (std::string_view rest : lists) {
    for (; !rest.empty(); rest.remove_prefix(rest.find(' ') + 1)) {
      const std::string_view tag = rest.substr(0, rest.find(' '));
      tags[tag_rank(tag)].emplace_back(tag);
    }
  }
  for (auto& of_rank : tags) std::sort(of_rank.begin(), of_rank.end());
  return tags;
}

// `text` with the letters of `alphabet` that it uses renamed to a, b, c and so on.
std::optional<std::string> renamed(std::string_view text, std::string_view alphabet) {
  std::string used;
  for (const char letter : alphabet) {
    if (std::any_of(text.begin(), text.end(), [&](char c) { return lowered(c) == letter; })) used += letter;
  }
  if (alphabet == letters && !letters.starts_with(used)) return std::nullopt;
  std::string tag(text);
  for (char& c : tag) {
    if (c >= '0' && c <= '9') continue;
    const std::size_t axis = used.find(lowered(c));
    if (axis == std::string::npos) return std::nullopt;
    c = static_cast<char>((c == lowered(c) ? 'a' : 'A') + axis);
  }
  return tag;
}

bool is_valid(const std::string& tag) {
  const std::size_t rank = tag_rank(tag);
  if (rank == 0 || rank > max_rank) return false;
  if (!is_blocked(tag)) return std::is_permutation(tag.begin(), tag.end(), letters.begin());
  const auto tags = blocked_tags(rank);
  return std::binary_search(tags.begin(), tags.end(), tag);
}

}  // namespace

std::span<const std::string> blocked_tags(std::size_t rank) {
  static const TagsByRank tags = by_rank({listed_first, listed_later});
  return tags[rank];
}

std::span<const std::string> common_blocked_tags(std::size_t rank) {
  static const TagsByRank tags = by_rank({listed_first});
  return tags[rank];
}

std::optional<std::string> canonical_tag(std::string_view text) {
  // Activations, weights, vectors, then the tensors of recurrent networks.
  for (const std::string_view alphabet :
       {letters, {"ncdhw"}, {"goidhw"}, {"x"}, {"tnc"}, {"ldnc"}, {"ldigo"}}) {
    if (auto tag = renamed(text, alphabet); tag && is_valid(*tag)) return tag;
  }
  return std::nullopt;
}

std::size_t tag_rank(std::string_view tag) {
  return std::find_if(tag.begin(), tag.end(), [](char c) { return c >= '0' && c <= '9'; }) - tag.begin();
}

bool is_row_major(std::string_view tag) { return letters.starts_with(tag); }

Shape blocks_of(std::string_view tag, std::size_t rank) {
  Shape blocks(rank, 1);
  Index size = 0;
  for (const char c : tag.substr(tag_rank(tag))) {
    if (c <= '9') {
      size = size * 10 + (c - '0');
    } else {
      blocks[c - 'a'] *= size;
      size = 0;
    }
  }
  return blocks;
}

double padded_count(std::string_view tag, const Shape& dims) {
  const Shape blocks = is_blocked(tag) ? blocks_of(tag, dims.size()) : Shape();
  double total = 1;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const Index dim = dims[axis], block = blocks.empty() ? 1 : blocks[axis];
    total *= static_cast<double>(block == 1 ? dim : (dim + block - 1) / block * block);
  }
  return total;
}

std::string row_major_tag(std::size_t rank) { return std::string(letters.substr(0, rank)); }

std::string channels_last_tag(std::size_t rank) {
  std::string tag = row_major_tag(rank);
  if (rank > 2) std::rotate(tag.begin() + 1, tag.begin() + 2, tag.end());
  return tag;
}

std::string channel_block_tag(std::size_t rank, Index block) {
  if (rank < 2) return row_major_tag(rank);
  const std::string tag = "aB" + row_major_tag(rank).substr(2) + std::to_string(block) + "b";
  return is_valid(tag) ? tag : row_major_tag(rank);
}

}  // namespace layoutfuzz
