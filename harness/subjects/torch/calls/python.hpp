#pragma once

#include <string>

#include "reports/finding.hpp"

namespace layoutfuzz::repro {

/// A Python script that makes the calls which the PyTorch subject of that name makes for a valid program. It
/// shows each wrong array beside the reference's values, and then exits with 1. Of `where`, it takes the
/// threads and any ISA. Nothing runs, so this needs no libtorch. Throws `BadInput` for another subject, and
/// for a step that the subject does not offer.
std::string as_python(const Program& program, const std::string& subject, const std::string& comments,
                      const Environment& where = {});

}  // namespace layoutfuzz::repro
