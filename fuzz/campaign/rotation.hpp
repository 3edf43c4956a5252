#pragma once

#include "harness/worker/worker.hpp"

namespace layoutfuzz {

/// The conditions of slice number `turn` of a campaign. The instruction set changes among those of this CPU
/// unless `setup` names one, and the threads from 1 to 4, or now and then 9 for single kernels, unless
/// `keep_threads`.
Setup rotated(Setup setup, bool keep_threads, std::uint64_t turn);

}  // namespace layoutfuzz
