#pragma once

#include <array>
#include <set>
#include <string>

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {

/// The kinds of array that the reports count.
enum class ArrayKind {
  plain,
  permuted,
  blocked,
  padded,
  other_dims,
  blocked_5d,
  view_of_plain,
  view_of_blocked,
  view_of_view,
  expanded,
  reused,
  retyped,
  view_of_reused,
  reused_blocked,
  overlapping,
  bitcast,
};
inline constexpr std::array<std::string_view, 16> array_kind_names{
    "plain",          "permuted",        "blocked",      "padded",   "other-dims", "blocked-5d",
    "view-of-plain",  "view-of-blocked", "view-of-view", "expanded", "reused",     "retyped",
    "view-of-reused", "reused-blocked",  "overlapping",  "bitcast"};

/// `raw` is the storage as the subject really has it, where it shows that.
ArrayKind kind_of(const ArrayInfo& array, const StorageInfo& storage, const Raw* raw);

using Features = std::set<std::string>;

/// What is special about one step of a valid program, without any size: words such as `in0:blocked`,
/// `out:u8`, `post:offset`, `overlap`, `post=sum`, `key:stride` and `weights_scales=groups`. A plain step has
/// none.
Features features_of(const Program& program, int step);

}  // namespace layoutfuzz
