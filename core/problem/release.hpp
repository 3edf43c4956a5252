#pragma once

#include <array>
#include <compare>
#include <string_view>

namespace layoutfuzz {

/// A release of oneDNN, as in `release < "3.4"`.
struct Release {
  constexpr Release() = default;

  /// Takes up to three numbers with dots between them. A part that is missing, or starts with a letter, is 0.
  constexpr explicit Release(std::string_view name) {
    for (int& number : numbers) {
      const std::string_view part = name.substr(0, name.find('.'));
      for (const char digit : part.substr(0, part.find_first_not_of("0123456789")).substr(0, 9))
        number = 10 * number + digit - '0';
      name.remove_prefix(part.size() + (part.size() < name.size() ? 1 : 0));
    }
  }
  constexpr Release(const char* name) : Release(std::string_view(name)) {}  // NOLINT(*-explicit-*)
  Release(int) = delete;

  auto operator<=>(const Release&) const = default;

  std::array<int, 3> numbers = {};
};

/// Earlier and later than all.
inline constexpr Release always, never = "9999";

}  // namespace layoutfuzz
