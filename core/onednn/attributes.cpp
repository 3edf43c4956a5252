#include "core/onednn/attributes.hpp"

#include "core/onednn/names.hpp"
#include "core/onednn/runtime.hpp"
#include "core/onednn/status.hpp"
#include "core/problem/contract.hpp"
#include "core/problem/recurrent.hpp"

namespace layoutfuzz::core::onednn {
namespace {

std::shared_ptr<dnnl_primitive_attr> plain_attributes() {
  dnnl_primitive_attr_t raw = nullptr;
  check(dnnl_primitive_attr_create(&raw), "to make attributes");
  dnnl_primitive_attr_set_scratchpad_mode(raw, dnnl_scratchpad_mode_user);
  dnnl_primitive_attr_set_fpmath_mode(raw, dnnl_fpmath_mode_strict);
  return {raw, dnnl_primitive_attr_destroy};
}

// With the function that comes before it.
bool append_depthwise(dnnl_post_ops_t posts, const Problem& problem) {
  const Recipe& recipe = problem.recipe;
  const Index between = recipe.integer("between");
  if (between > 0) release::append(posts, between == 1 ? Post{"eltwise_relu"} : Post{"eltwise_clip", 0, 6});
  return release::append_depthwise(posts, problem.find(Argument::dw_bias) != nullptr,
                                   problem.find(Argument::dw_weights)->desc.dims.back(),
                                   recipe.integer("dw_stride"), recipe.integer("dw_pad")) == dnnl_success;
}

bool set_posts(dnnl_primitive_attr_t attributes, const Problem& problem, std::span<const Md> mds) {
  dnnl_post_ops_t posts = nullptr;
  check(dnnl_post_ops_create(&posts), "to make post-ops");
  const std::shared_ptr<dnnl_post_ops> owned(posts, dnnl_post_ops_destroy);
  const Operand* first = problem.find(Argument::post);
  std::size_t next = first != nullptr ? first - problem.inputs.data() : 0;
  const auto append = [&](const Post& post) {
    if (!post.is_binary()) return release::append(posts, post);
    if (post.is_prelu()) return dnnl_post_ops_append_prelu(posts, mask_of(problem.inputs.at(next).desc.dims));
    if (post.is_select()) return release::append_select(posts, mds[next], mds[next + 1]);
    return dnnl_post_ops_append_binary(posts, value_of(algorithm_names(), post.algorithm), mds[next].get());
  };
  if (problem.recipe.is("conv_depthwise") && !append_depthwise(posts, problem)) return false;
  for (const Post& post : problem.posts) {
    if (append(post) != dnnl_success) return false;
    next += post.operands();
  }
  return dnnl_primitive_attr_set_post_ops(attributes, posts) == dnnl_success;
}

bool set_recurrent_scales(dnnl_primitive_attr_t attributes, const Problem& problem) {
  const auto set = [&](auto setter, Argument weights) {
    const auto [scales, mask] = weight_scales(problem, weights);
    return scales.empty() || setter(attributes, std::ssize(scales), mask, scales.data()) == dnnl_success;
  };
  return dnnl_primitive_attr_set_rnn_data_qparams(attributes, problem.recipe.real("data_scale"),
                                                  problem.recipe.real("data_shift")) == dnnl_success &&
         set(dnnl_primitive_attr_set_rnn_weights_qparams, Argument::weights_layer) &&
         set(dnnl_primitive_attr_set_rnn_weights_projection_qparams, Argument::weights_projection);
}

}  // namespace

Attributes attributes_of(const Problem& problem, std::span<const Md> mds, std::span<const float> scales) {
  const Recipe& recipe = problem.recipe;
  const bool quantizes =
      recipe.is("reorder") && (recipe.real("scale") != 1 || recipe.integer("zero_point") != 0);
  const bool decompresses = decompresses_weights(problem);
  thread_local const auto usual = plain_attributes();
  if (!quantizes && !is_quantized_rnn(problem) && !decompresses && !recipe.has_modes() &&
      problem.posts.empty() && !recipe.is("conv_depthwise") && !problem.inputs.back().attribute)
    return {usual};
  Attributes attributes{plain_attributes()};
  dnnl_primitive_attr_t raw = attributes.handle.get();
  if (quantizes)
    attributes.constants = release::set_quantization(raw, recipe.real("scale"),
                                                     static_cast<std::int32_t>(recipe.integer("zero_point")));
  if (is_quantized_rnn(problem) && !set_recurrent_scales(raw, problem))
    return {nullptr, "oneDNN refuses the scales"};
  if (recipe.mode("scratchpad") == "library")
    dnnl_primitive_attr_set_scratchpad_mode(raw, dnnl_scratchpad_mode_library);
  if (release::set_arithmetic(raw, fpmath_of(problem), decompresses, recipe.mode("accumulation")) !=
      dnnl_success)
    return {nullptr, "oneDNN refuses the mode of the arithmetic"};
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    if (!problem.inputs[i].attribute) continue;
    const ReleaseAttribute told = attribute_for_release(linked_release(), problem, problem.inputs[i]).value();
    if (release::set_attribute(raw, told, release::type_of(mds[i]), scales) != dnnl_success)
      return {nullptr, "oneDNN refuses the scales or the zero points"};
  }
  return set_posts(raw, problem, mds) ? attributes : Attributes{nullptr, "oneDNN refuses the post-ops"};
}

}  // namespace layoutfuzz::core::onednn
