#pragma once

#include <cstdint>
#include <functional>

#include <layoutfuzz/harness/outcome.hpp>

#include "fuzz/search/candidate_filter.hpp"
#include "harness/oracle/forecast.hpp"

namespace layoutfuzz {

/// oneDNN is not built for coverage, so a search is told what each step was instead: a hash of its kernel
/// together with each of its operator, its types, its features, its channel tails and its request.
void for_each_trait(const Program& program, const Outcome& outcome,
                    const std::function<void(int step, std::uint32_t feature_hash)>& visit);

/// The same before a run, with the traits of the operands' shapes and values too.
Candidate candidate_of(const Program& program, const std::vector<Forecast>& steps);

}  // namespace layoutfuzz
