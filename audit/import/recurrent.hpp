#pragma once

#include "audit/import/description.hpp"

namespace layoutfuzz::imports {

/// The problem of a log's line of `rnn`, in either direction.
dnn::Problem recurrent_problem(Description& d);

}  // namespace layoutfuzz::imports
