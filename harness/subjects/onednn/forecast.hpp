#pragma once

#include "harness/executor/executor.hpp"
#include "harness/oracle/forecast.hpp"

namespace layoutfuzz::subjects {

/// Follows the layouts of a program as the bare subject would, but with no data.
std::vector<Forecast> forecast(executor::Executor& executor, const Program& program, Patterns patterns);

}  // namespace layoutfuzz::subjects
