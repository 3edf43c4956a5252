#pragma once

#include "fuzz/search/series.hpp"
#include "triage/choices.hpp"

namespace layoutfuzz {

/// Runs the first programs of a source, and files their failures. `asked` are the names that narrowed its
/// offer.
Summary run_check(const Choices& choices, const Source& source, const std::vector<std::string>& asked,
                  std::uint64_t programs, std::vector<KnownBug> bugs, FindingStore& store);

}  // namespace layoutfuzz
