#include "triage/finding.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>
#include <layoutfuzz/harness/reproducer.hpp>

namespace layoutfuzz {
namespace {

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

}  // namespace

std::pair<const Trial*, const Trial*> span_of_failures(const std::vector<Trial>& releases) {
  const Trial *first = nullptr, *fixed = nullptr;
  for (const Trial& trial : releases) {
    if (trial.result.fails()) {
      if (first == nullptr) first = &trial;
      fixed = nullptr;
    }
    if (trial.result.passes() && first != nullptr && fixed == nullptr) fixed = &trial;
  }
  return {first, fixed};
}

std::string Finding::cap() const {
  const std::string name = cap_for(environment.isa, failure.kernel);
  return name == "all" ? "" : name;
}

std::string signature_of(const Finding& finding, bool by_kernel) {
  const std::string subject = finding.fault.empty() ? finding.subject : finding.subject + "+" + finding.fault;
  if (finding.is_known()) return fmt::format("{} known {}", subject, finding.known_as);
  const FailureKey key = finding.key();
  std::string signature = fmt::format("{} {} {}", subject, key.family, name_of(key.kind));
  if (finding.reproduced == 0) return signature + " unrepeatable";
  // A planner's bugs differ in the graphs that they need.
  if (!by_kernel && !find_operator(finding.op)->is_call()) return signature;
  if (by_kernel && key.names_its_cause()) return signature + " " + key.kernel;
  // All kernels load the operands of post-ops with the same code, so a type that it gets wrong is one bug.
  for (const std::string_view type : reference::dtype_names) {
    const std::string suffix = fmt::format(":{}", type);
    const auto has_type = [&](const std::string& feature) { return feature.ends_with(suffix); };
    if (key.features.contains("post" + suffix) && std::ranges::count_if(key.features, has_type) == 1 &&
        !key.features.contains("post=select"))
      return fmt::format("{} post-op post{}", subject, suffix);
  }
  if (by_kernel && !key.kernel.empty()) signature += " " + key.kernel;
  for (const std::string& feature : finding.features) signature += " " + feature;
  return signature;
}

std::string folder_name(const std::string& signature) {
  std::string name = signature.substr(0, 64);
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_alphanumeric(c) && c != '_'; }, '-');
  return fmt::format("{}-{:08x}", name, hash_of(signature));
}

}  // namespace layoutfuzz
