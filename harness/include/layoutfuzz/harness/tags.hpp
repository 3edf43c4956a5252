#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// The blocked tags of a rank that oneDNN lists in any supported release. The harness has its own list,
/// so that a program is valid, and a seed gives the same programs, whichever release is linked.
std::span<const std::string> blocked_tags(std::size_t rank);

/// Those of them that every supported release lists.
std::span<const std::string> common_blocked_tags(std::size_t rank);

/// The tag in letters from `a` on, for a listed tag, an alias of one, or any order of plain axes.
std::optional<std::string> canonical_tag(std::string_view text);

// These take a canonical tag. The empty one is row-major.

std::size_t tag_rank(std::string_view tag);
bool is_row_major(std::string_view tag);
inline bool is_blocked(std::string_view tag) { return tag_rank(tag) < tag.size(); }

/// The product of the tag's blocks on each axis of `rank`.
Shape blocks_of(std::string_view tag, std::size_t rank);

/// The elements that `dims` take under the tag, padding included.
double padded_count(std::string_view tag, const Shape& dims);

/// The usual layouts of activations: channels last, and channels in blocks.
std::string row_major_tag(std::size_t rank);
std::string channels_last_tag(std::size_t rank);
std::string channel_block_tag(std::size_t rank, Index block);

}  // namespace layoutfuzz
