#pragma once

#include "harness/executor/executor.hpp"

namespace layoutfuzz::executor {

/// Finds the instructions of an x86 kernel that lie above the library's cap. It follows the jumps from the
/// entry, so it takes no data for code. Whether an instruction is ever reached, only its trap can tell. A
/// trap's message ends with "bytes are" and the instruction in hexadecimal. Empty for another architecture.
/// It also gives the shape of each block to `probe().feedback`.
Inspector instruction_check(const Library& library);

}  // namespace layoutfuzz::executor
