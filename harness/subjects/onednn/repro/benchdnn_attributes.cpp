#include "harness/subjects/onednn/repro/benchdnn_attributes.hpp"

#include <map>

#include <fmt/format.h>

#include "core/problem/attributes.hpp"
#include "harness/lowering/policies.hpp"

namespace layoutfuzz::repro::benchdnn {
namespace {

using Role = dnn::Attribute::Role;

// The first releases whose benchdnn takes a number for a mask.
constexpr Release operand_masks_since = "3.3", all_masks_since = "3.12";

// A policy that means the mask, of which only the bits of `counted` matter, or else its number.
std::string spelled(int mask, int counted, const lowering::PolicyUse& use, Release release,
                    const char* what) {
  if (const auto policy = lowering::policy_of_mask(mask, counted, use, release)) return std::string(*policy);
  if (release < all_masks_since) lacks(std::string("policy for ") + what + " in this release");
  return std::to_string(mask);
}

std::string post_op(const ReproducerInput& context, const dnn::Post& post, const Operand* const* operands,
                    Release release) {
  const std::string name = post.algorithm.substr(post.algorithm.find('_') + 1);
  const auto [alpha, beta] = dnn::eltwise_parameters(post.algorithm, post.alpha, post.beta);
  if (post.is_eltwise()) return fmt::format("{}:{}:{}", name, alpha, beta);
  if (post.is_sum() && !post.old_type)
    return beta == 0 ? fmt::format("sum:{}", alpha)
                     : fmt::format("sum:{}:{}", alpha, static_cast<Index>(beta));
  if (post.is_sum())
    return fmt::format("sum:{}:{}:{}", alpha, static_cast<Index>(beta), name_of(*post.old_type));
  const Operand& x = *operands[0];
  const Shape& dims = context.output().flat.dims;
  const lowering::PolicyUse use{context.problem, dnn::Argument::post, dims.size()};
  if (post.is_prelu())
    return "prelu:" + spelled(mask_of(x), dnn::mask_of(dims), use, release, "these slopes");
  const std::string mask =
      release >= operand_masks_since
          ? std::to_string(mask_of(x))
          : spelled(mask_of(x), dnn::mask_of(dims), use, release, "the broadcast of a post-op's operand");
  // benchdnn makes the condition itself, and would take a tag for it as the operand's.
  if (post.is_select()) return fmt::format("select:{}.{}.{}", type_of(x), mask, tag_of(x));
  return fmt::format("{}:{}:{}:{}", name, type_of(x), mask, tag_of(x));
}

// What follows the argument. benchdnn has one value for a mask of 0, and its own numbers for any other.
std::string entry(const ReproducerInput& context, std::size_t input, const dnn::ReleaseAttribute& told,
                  Release release) {
  const Operand& x = context.operands[input];
  const auto& [role, mask, groups, source] = told.attribute;
  const dnn::Problem& problem = context.problem;
  const Shape& dims = role == Role::output_scales ? problem.output().dims
                                                  : problem.target_of(problem.inputs[input]).desc.dims;
  std::string text;
  if (role == Role::mx_scales) {
    text = x.desc.dtype == core::DType::e8m0 ? "mx" : "dynamic_fp";
  } else if (role == Role::reductions) {
    text = "per_tensor";
  } else if (mask == 0) {
    const double value = context.buffers[x.buffer].contents.at(x.offset);
    if (value < 0 && role != Role::zero_points) lacks("negative scales");
    text = fmt::format("{}:{}", told.is_on_host ? "host_scalar" : "common", value);
  } else if (role == Role::output_scales && problem.recipe.is("matmul")) {
    if (mask != 1 << (dims.size() - 1)) lacks("policy for these output scales");
    text = "per_oc";
  } else {
    text = spelled(mask, -1, {problem, told.argument, dims.size()}, release, "these scales or zero points");
  }
  if (release < "3.1") return text + (mask != 0 ? ":2" : "") + (told.is_constant ? "" : "\\*");
  const bool has_usual_type =
      x.desc.dtype == (role == Role::zero_points ? core::DType::s32 : core::DType::f32);
  if (!has_usual_type || !groups.empty()) text += ":" + type_of(x);
  return groups.empty() ? text : text + ":" + print(groups);
}

std::string argument_of(const dnn::ReleaseAttribute& told) {
  using enum dnn::Argument;
  if (told.argument == multiple_src) return fmt::format("msrc{}:", told.attribute.source);
  return told.attribute.role == Role::output_scales ? ""
         : told.argument == weights                 ? "wei:"
         : told.argument == src_1                   ? "src1:"
         : told.argument == src                     ? "src:"
                                                    : "dst:";
}

}  // namespace

std::string attribute_flags(const ReproducerInput& context, Release release) {
  const dnn::Problem& problem = context.problem;
  std::map<std::string_view, std::vector<std::string>> lists;
  if (decompresses_weights(problem) || fpmath_of(problem) != "strict")
    lists["fpmath"] = {std::string(fpmath_of(problem)) + (decompresses_weights(problem) ? ":true" : "")};
  if (problem.recipe.mode("accumulation") != "strict")
    lists["acc-mode"].emplace_back(problem.recipe.mode("accumulation"));
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    if (!problem.inputs[i].attribute) continue;
    const std::optional<dnn::ReleaseAttribute> told =
        attribute_for_release(release, problem, problem.inputs[i]);
    if (!told) lacks("such scales or zero points in this release");
    const Role role = told->attribute.role;
    lists[role == Role::zero_points     ? "zero-points"
          : role == Role::reductions    ? "precomputed-reductions"
          : role == Role::output_scales ? "oscale"
                                        : "scales"]
        .push_back(argument_of(*told) + entry(context, i, *told, release));
  }
  const Operands operands = context.all(dnn::Argument::post);
  std::size_t next = 0;
  for (const dnn::Post& post : problem.posts) {
    lists["post-ops"].push_back(post_op(context, post, operands.data() + next, release));
    next += post.operands();
  }
  std::string flags;
  for (const auto& [name, list] : lists) flags += fmt::format(" --attr-{}={}", name, fmt::join(list, "+"));
  return flags;
}

}  // namespace layoutfuzz::repro::benchdnn
