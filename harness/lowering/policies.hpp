// benchdnn's names for masks. What a name means depends on where it stands, and on the release.
#pragma once

#include <optional>
#include <string_view>

#include "core/problem/problem.hpp"

namespace layoutfuzz::lowering {

/// Where a policy stands in a benchdnn line.
struct PolicyUse {
  const core::onednn::Problem& problem;
  core::onednn::Argument argument;  ///< that has the scales or zero points, or `post` for a post-op's operand
  std::size_t rank;                 ///< of that argument, or of the result
};

/// The mask that benchdnn gives oneDNN for a policy in lower case. Nothing if it refuses the policy there, or
/// fills the operand by another mask than it gives.
std::optional<int> mask_of_policy(std::string_view policy, const PolicyUse& use);

/// A policy that this release's benchdnn takes for the mask, of which only the bits of `counted` matter.
std::optional<std::string_view> policy_of_mask(int mask, int counted, const PolicyUse& use, Release release);

}  // namespace layoutfuzz::lowering
