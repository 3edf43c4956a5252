// A step, or the call of a graph, as operations of oneDNN's Graph API.
#pragma once

#include <layoutfuzz/harness/offer.hpp>

#include "harness/lowering/lower.hpp"

namespace layoutfuzz::lowering {

/// For a step that computes, or a call. `situation` knows the views that the call makes. Throws `Unrunnable`.
Plan lower_fusion(const Call& call, const Situation& situation);

/// All that it takes, as far as a program alone tells.
const Offer& fusion_offer();

}  // namespace layoutfuzz::lowering
