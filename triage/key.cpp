#include "triage/key.hpp"

#include <algorithm>

namespace layoutfuzz {

FailureKey::FailureKey(const Failure& failure, const Operator& op, Features of_step)
    : kind(failure.kind),
      family(op.family),
      kernel(portable_kernel(failure.kernel)),
      features(std::move(of_step)) {
  if (!failure.undocumented.empty()) features.insert(undocumented_feature);
}

FailureKey FailureKey::at(Level level) const {
  FailureKey key = *this;
  if (level < Level::kernel) key.kernel.clear();
  if (level < Level::features)
    std::erase_if(key.features, [](const std::string& feature) { return feature != undocumented_feature; });
  return key;
}

bool FailureKey::is_within(const FailureKey& other) const {
  return kind == other.kind && family == other.family && kernel == other.kernel &&
         std::ranges::includes(other.features, features);
}

std::string portable_kernel(std::string_view kernel) {
  std::string name(kernel);
  // One source serves all of x64's sets, and another all lengths of SVE.
  for (const auto& [isa, common] : {std::pair{"sse41", "isa"}, {"avx", "isa"}, {"sve_", "sve"}}) {
    for (std::size_t at = name.find(isa); at != std::string::npos; at = name.find(isa))
      name.replace(at, name.find_first_of(":+", at) - at, common);
  }
  return name;
}

}  // namespace layoutfuzz
