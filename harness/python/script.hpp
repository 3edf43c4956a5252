#pragma once

#include <layoutfuzz/harness/reproducer.hpp>

namespace layoutfuzz::python {

/// Has a fork of the server on that socket print the source that ran, with a check of what went wrong. The
/// format is "python", or "issue" for a report around that.
std::string script_of(int printers, const std::string& format, const Occasion& occasion);

}  // namespace layoutfuzz::python
