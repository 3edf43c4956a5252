#pragma once

#include <string>

namespace CLI {
class App;
}

namespace layoutfuzz::cli {
// Both are made from the commands and flags themselves, so neither can lack one.

std::string man_page(const CLI::App& app);

/// A script for bash.
std::string bash_completion(const CLI::App& app);

}  // namespace layoutfuzz::cli
