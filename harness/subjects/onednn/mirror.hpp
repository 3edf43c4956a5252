#pragma once

#include "harness/executor/executor.hpp"

namespace layoutfuzz::subjects {

/// The same executor, which also does what `mirroring` asks for.
std::unique_ptr<executor::Executor> with_mirror(std::unique_ptr<executor::Executor> executor);

}  // namespace layoutfuzz::subjects
