#pragma once

#include "cli/context.hpp"

namespace layoutfuzz::cli {

/// What becomes of a program or a saved finding on bare oneDNN, on each library as `--library` names one. A
/// trial's `change` is the release, with the library's name if that says more.
std::vector<Trial> try_libraries(Context context, const fs::path& file,
                                 const std::vector<std::string>& libraries);

}  // namespace layoutfuzz::cli
