#pragma once

#include "audit/import/inventory.hpp"
#include "harness/support/files.hpp"

namespace layoutfuzz::record {

/// The entries of oneDNN's log that came during a record of a journal, by "FILE:LINE" of that record.
using Primitives = std::map<std::string, std::vector<std::size_t>>;

/// Adds what the recorders have left in a folder: an entry for each distinct call and region of all
/// processes, and a doubt for whatever they missed or is damaged. Those primitives get their record's place.
void read_journals(const fs::path& folder, const Primitives& primitives, imports::Inventory& inventory);

}  // namespace layoutfuzz::record
