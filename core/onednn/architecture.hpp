#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace layoutfuzz::core::onednn {

/// What this code was compiled for, as oneDNN's sources name it: "x64", "aarch64", or else "generic".
std::string_view architecture();

/// The highest instruction set that oneDNN uses here, in lower case. On x64, ONEDNN_MAX_CPU_ISA takes that
/// name.
std::string effective_isa();

/// Whether the environment holds oneDNN to an instruction set.
bool is_capped();

/// The instruction sets that oneDNN can be held to, each with a mask that has the bits of those it includes.
std::vector<std::pair<std::string, unsigned>> isa_caps();

}  // namespace layoutfuzz::core::onednn
