#include "harness/lowering/types.hpp"

#include <algorithm>

namespace layoutfuzz::lowering {
namespace {

// By the language's type.
const auto& core_types() {
  static const auto types = [] {
    std::array<core::DType, reference::dtype_names.size()> all{};
    std::transform(reference::dtype_names.begin(), reference::dtype_names.end(), all.begin(),
                   dnn::dtype_named);
    return all;
  }();
  return types;
}

// By the language's role.
constexpr std::array roles{dnn::Attribute::Role::scales, dnn::Attribute::Role::zero_points,
                           dnn::Attribute::Role::output_scales, dnn::Attribute::Role::mx_scales};

}  // namespace

core::DType core_type(DType type) { return core_types()[static_cast<std::size_t>(type)]; }

DType language_type(core::DType type) {
  return static_cast<DType>(std::find(core_types().begin(), core_types().end(), type) - core_types().begin());
}

dnn::Attribute::Role problem_role(Attribute::Role role) { return roles[static_cast<std::size_t>(role)]; }

Attribute::Role language_role(dnn::Attribute::Role role) {
  return static_cast<Attribute::Role>(std::find(roles.begin(), roles.end(), role) - roles.begin());
}

Raw raw_of(const std::byte* data, core::DType dtype, const core::Layout& layout) {
  Raw raw{data, language_type(dtype), layout.dims, layout.strides};
  for (const core::Block& block : layout.blocks) raw.blocks.push_back({block.axis, block.size});
  return raw;
}

}  // namespace layoutfuzz::lowering
