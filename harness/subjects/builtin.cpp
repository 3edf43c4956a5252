#include "harness/subjects/builtin.hpp"

#include "core/faults/faults.hpp"
#include "core/onednn/runtime.hpp"
#include "harness/subjects/arrays.hpp"

namespace layoutfuzz {

std::vector<SubjectType> builtin_subjects() {
  const auto platform = [] { return Platform{core::onednn::release_name(), core::onednn::effective_isa()}; };
  SubjectType library{"core", "this project's array library", {}, {}, subjects::make_core, platform};
  for (const core::FaultInfo& fault : core::faults()) {
    library.faults.push_back(
        {std::string(fault.name), std::string(fault.source), std::string(fault.mistake)});
  }

  SubjectType bare{
      "onednn", "bare oneDNN primitives, on exactly the layouts that a program names", {.bare = true},
      {},       [](const std::string& /*fault*/) { return subjects::make_onednn(); },  platform};
  std::erase(bare.offer.dtypes, DType::f64);
  for (const Operator& op : operators()) {
    if (op.name != "flatten" && op.name != "flip" && op.name != "cumsum")
      bare.offer.operators.push_back(op.name);
  }
  return {library, bare};
}

}  // namespace layoutfuzz
