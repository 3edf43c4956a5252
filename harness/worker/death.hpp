#pragma once

#include <layoutfuzz/harness/outcome.hpp>
#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz {

/// The failure of a program whose process is dead or dying, from what it noted in `progress`. `kind` and
/// `message` hold unless that tells more.
Failure fatal_failure(const Program& program, const Progress& progress, FindingKind kind,
                      std::string message);

}  // namespace layoutfuzz
