#pragma once

#include <array>
#include <compare>
#include <string_view>

#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

/// What it takes to meet a bug, the least first. docs/bugs.md says how each is measured.
enum class Reach {
  plain,  ///< realistic sizes and values, in whole arrays of the usual layouts
  views,  ///< realistic sizes and values, but a view or an unusual layout
  unmeasured,
  corner,        ///< tiny or empty arrays, or extreme values
  undocumented,  ///< a use that the library accepts, but that its docs do not offer
};
inline constexpr std::array<std::string_view, 5> reach_names{"plain", "views", "unmeasured", "corner",
                                                             "undocumented"};
inline std::string_view name_of(Reach reach) { return reach_names[static_cast<std::size_t>(reach)]; }

/// What a bug does, the worst first: what nobody would notice comes before what stops the process.
enum class Harm { wrong_result, memory, crash, accuracy };
inline constexpr std::array<std::string_view, 4> harm_names{"wrong-result", "memory", "crash", "accuracy"};
inline std::string_view name_of(Harm harm) { return harm_names[static_cast<std::size_t>(harm)]; }

Harm harm_of(FindingKind kind);

/// These throw `std::invalid_argument` for another name.
Reach reach_named(std::string_view name);
Harm harm_named(std::string_view name);

/// The lesser is the worse.
struct Severity {
  Reach reach = Reach::unmeasured;
  bool is_dated = false;  ///< only processors without AVX2 have the bug
  Harm harm = Harm::wrong_result;

  auto operator<=>(const Severity&) const = default;
};

}  // namespace layoutfuzz
