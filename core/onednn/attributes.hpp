#pragma once

#include "core/onednn/release.hpp"

namespace layoutfuzz::core::onednn {

/// All that oneDNN calls the attributes of a primitive: modes, scales, zero points and post-ops.
struct Attributes {
  std::shared_ptr<dnnl_primitive_attr> handle;  ///< null if oneDNN refuses
  std::string refusal;
  std::vector<release::Constant> constants;
};

/// `mds` are those of the problem's inputs. `scales` are the values of an attribute that is constant.
Attributes attributes_of(const Problem& problem, std::span<const Md> mds, std::span<const float> scales);

}  // namespace layoutfuzz::core::onednn
