#pragma once

#include <functional>

#include "triage/store/files.hpp"
#include "triage/store/json.hpp"

namespace layoutfuzz {

/// Gives `take` the content of a file that should be a `what`. Throws `BadInput`, with the file's name, if it
/// cannot be read or is of a later format, and `DamagedFile` if it cannot be parsed or `take` finds a field
/// missing or senseless. A `BadInput` of `take` passes as it is.
void read_json(const fs::path& file, std::size_t most_bytes, std::string_view what,
               const std::function<void(const Json&)>& take);

}  // namespace layoutfuzz
