#pragma once

#include <string>
#include <string_view>

#include "cli/context.hpp"

namespace layoutfuzz::cli {

/// The failing step of `given` on the `onednn` subject, whatever subject it names, as a C++ program for the
/// format "cpp" or as a command line for "benchdnn". Throws `BadInput`, with the reason, if there is none,
/// as for a program that passes there.
std::string reproducer(const Context& context, const Case& given, std::string_view format);

/// A report on `given`, whose setup is the bare subject's, for oneDNN's maintainers. Throws `BadInput` if it
/// passes.
std::string issue_of(const Context& context, Case given);

}  // namespace layoutfuzz::cli
