#include "core/onednn/names.hpp"
#include "core/onednn/release.hpp"

namespace layoutfuzz::core::onednn::release {

std::vector<Creation::Pointer> Creation::all(Argument argument) const {
  std::vector<Pointer> found;
  const Md* md = mds.data();
  for (const std::vector<Operand>* operands : {&problem.inputs, &problem.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.argument == argument && !operand.attribute) found.push_back(md->get());
      ++md;
    }
  }
  return found;
}

Creation::Pointer Creation::operator[](Argument argument) const {
  const std::vector<Pointer> found = all(argument);
  return found.empty() ? nullptr : found[0];
}

dnnl_alg_kind_t Creation::algorithm() const { return value_of(algorithm_names(), problem.recipe.algorithm); }

dnnl_prop_kind_t Creation::direction() const {
  return problem.recipe.training ? dnnl_forward_training : dnnl_forward_inference;
}

unsigned Creation::flags() const {
  const NormalizationFlags given = flags_of(problem);
  const auto flag = [](bool wanted, unsigned bit) { return wanted ? bit : 0; };
  return flag(given.global_stats, dnnl_use_global_stats) | flag(given.scale, dnnl_use_scale) |
         flag(given.shift, dnnl_use_shift) | flag(fuses_relu(problem.recipe), dnnl_fuse_norm_relu);
}

}  // namespace layoutfuzz::core::onednn::release
