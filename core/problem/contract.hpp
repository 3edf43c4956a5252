#pragma once

#include <optional>
#include <string_view>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// What about a problem the linked release's docs do not offer, if anything. oneDNN accepts some such
/// problems and then computes nonsense, which is no bug of its own.
std::optional<std::string_view> undocumented(const Problem& problem);

}  // namespace layoutfuzz::core::onednn
