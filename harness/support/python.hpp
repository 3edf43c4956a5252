#pragma once

#include <filesystem>

namespace layoutfuzz {

/// The folder that holds the Python package `layoutfuzz`, for an interpreter's path. It is installed beside
/// this program.
std::filesystem::path python_home();

/// The library that gives PyTorch guard pages, which is installed likewise.
std::filesystem::path python_guards();

}  // namespace layoutfuzz
