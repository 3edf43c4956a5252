#include "harness/lowering/policies.hpp"

#include <algorithm>

namespace layoutfuzz::lowering {
namespace {

using core::onednn::Argument;

struct Policy {
  std::string_view name;
  int mask;  // unless the primitive gives it another meaning
  Release since = always;
  Release until = never;
};

// The first that fits is printed.
constexpr std::array<Policy, 12> policies{{
    {"common", 0},
    {"per_dim_0", 1},
    {"per_oc", 2},
    {"per_dim_1", 2},
    {"per_dim_2", 4},
    {"per_dim_3", 8},
    {"per_dim_01", 3},
    {"per_ocic", 3, "3.4"},
    {"per_tensor", -1},
    {"per_dim_03", 9, always, "3.3"},
    {"per_dim_23", 12, always, "3.3"},
    {"per_dim_023", 13, always, "3.3"},
}};

// The first release whose matmul driver counts an argument's dims from the last.
Release counts_backwards_since(Argument argument) {
  return argument == Argument::weights ? always : argument == Argument::src ? "3.6" : "3.7";
}

std::optional<int> meaning_of(const Policy& policy, const PolicyUse& use, Release release) {
  const core::onednn::Recipe& recipe = use.problem.recipe;
  const int every = (1 << use.rank) - 1, last = 1 << use.rank >> 1;
  const bool is_per_oc = policy.name == "per_oc";
  if (policy.mask == 0) return 0;
  if (is_per_oc && recipe.is("reorder")) return std::nullopt;
  if (use.argument == Argument::post) {
    const bool has_channels_last = recipe.is("layer_norm") || recipe.is("rms_norm");
    // For the slopes of a PReLU it is not the last dim.
    if (has_channels_last && is_per_oc)
      return std::ranges::any_of(use.problem.posts, &core::onednn::Post::is_prelu) ? std::nullopt
                                                                                   : std::optional(last);
  } else if (recipe.is("matmul") && release >= counts_backwards_since(use.argument)) {
    if (is_per_oc || (policy.name == "per_dim_1" && use.rank == 2 && release >= "3.6")) return last;
    if (policy.name == "per_ocic") return last | last >> 1;
    return policy.name == "per_tensor" && release >= "3.7" ? std::optional(every) : std::nullopt;
  } else if (use.argument == Argument::weights) {
    const bool has_groups = recipe.has("stride") && use.rank > use.problem.output().dims.size();
    return is_per_oc ? std::optional(has_groups ? 3 : 1) : std::nullopt;
  }
  return policy.mask & every;
}

}  // namespace

std::optional<int> mask_of_policy(std::string_view policy, const PolicyUse& use) {
  const auto* found = std::ranges::find(policies, policy, &Policy::name);
  return found == policies.end() ? std::nullopt : meaning_of(*found, use, never);
}

std::optional<std::string_view> policy_of_mask(int mask, int counted, const PolicyUse& use, Release release) {
  for (const Policy& policy : policies) {
    if (release < policy.since || release >= policy.until) continue;
    const std::optional<int> own = meaning_of(policy, use, release);
    if (own && (*own & counted) == (mask & counted)) return policy.name;
  }
  return std::nullopt;
}

}  // namespace layoutfuzz::lowering
