#pragma once

#include <filesystem>

namespace layoutfuzz {

/// The folder that holds the Python package `layoutfuzz`, for an interpreter's path. It is installed beside
/// this program.
std::filesystem::path python_home();

}  // namespace layoutfuzz
