#include "triage/severity.hpp"

#include <algorithm>
#include <stdexcept>

namespace layoutfuzz {
namespace {

template <class Enum>
Enum enumerator_named(std::span<const std::string_view> names, std::string_view name, const char* what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument("'" + std::string(name) + "' is no " + what);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

Harm harm_of(FindingKind kind) {
  switch (kind) {
    case FindingKind::value:
    case FindingKind::bystander:
    case FindingKind::padding:
    case FindingKind::argument:
    case FindingKind::aliasing:
      return Harm::wrong_result;
    case FindingKind::out_of_bounds:
    case FindingKind::sanitizer:
      return Harm::memory;
    case FindingKind::crash:
    case FindingKind::illegal_instruction:
    case FindingKind::hang:
    case FindingKind::error:
      return Harm::crash;
    case FindingKind::range:
      break;
  }
  return Harm::accuracy;
}

Reach reach_named(std::string_view name) { return enumerator_named<Reach>(reach_names, name, "reach"); }

Harm harm_named(std::string_view name) { return enumerator_named<Harm>(harm_names, name, "harm"); }

}  // namespace layoutfuzz
