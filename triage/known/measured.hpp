#pragma once

#include <map>
#include <string>
#include <vector>

#include "triage/severity.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz {

/// What scripts/update-catalogue found out about one program of the known list.
struct Measured {
  std::string release;  ///< the newest that has the bug, on which all else was tried
  Severity severity;
  std::vector<std::string> processors;  ///< the caps under which it fails, or the emulated processors
  std::map<std::string, Reach> types;   ///< of the data or the weights, with which it fails
  std::vector<std::string> ways_around;
  std::string needs;    ///< the flags under which `program` fails
  std::string program;  ///< at a realistic size, or empty if none was found
};

void fields(Fields& field, Measured& measured);

/// From corpus/catalogue/measured.json, as it was at the build. Null if that lacks the name.
const Measured* measured_of(const std::string& name);

/// The text of a file of corpus/catalogue, by its stem.
std::string_view catalogue_text(std::string_view name);

}  // namespace layoutfuzz
