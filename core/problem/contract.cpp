#include "core/problem/contract.hpp"

#include <algorithm>

#include "core/onednn/release.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core::onednn {
namespace {

// From "Post-ops and Attributes" on each primitive's page.
bool is_listed(const Fused& post, Kind kind) {
  const bool recent = release_number() >= 30200;
  switch (kind) {
    case Kind::conv:
    case Kind::deconv:
    case Kind::dense:
    case Kind::matmul:
    case Kind::binary:
    case Kind::reduction:
    case Kind::resample:
      return true;
    case Kind::reorder:
      return post.kind == dnnl_sum;
    case Kind::eltwise:
      return post.kind == dnnl_binary;
    case Kind::pool:
      return post.kind == dnnl_binary || (recent && post.kind == dnnl_eltwise);
    case Kind::softmax:
    case Kind::layer_norm:
      return recent && post.kind != dnnl_sum;
    case Kind::batch_norm:
      return post.algorithm == dnnl_eltwise_relu;
    default:
      return false;
  }
}

bool is_float(DType type) { return type == DType::f32 || type == DType::bf16 || type == DType::f16; }

// From "Data Types" on each primitive's page, where oneDNN does not refuse the rest by itself.
bool has_listed_types(const Problem& problem) {
  std::vector<DType> types{problem.output.dtype};
  for (const Input& input : problem.inputs) {
    if (input.argument != 0) types.push_back(input.desc.dtype);
  }
  const DType result = types[0], source = types[1];
  const auto has = [&](DType type) { return std::count(types.begin(), types.end(), type); };
  const bool old = release_number() < 30000;
  switch (problem.recipe.kind) {
    case Kind::conv:
    case Kind::deconv:
    case Kind::dense:
    case Kind::matmul:
      if (is_int8(source)) return is_int8(types[2]);
      return is_float(source) && types[2] == source &&
             (result == source || result == DType::f32 || (is_int8(result) && source != DType::bf16)) &&
             (types.size() == 3 || types[3] == source || types[3] == DType::f32);
    case Kind::binary:
      return !old || (has(DType::s32) == 0 && (has(DType::bf16) == 0 || has(DType::bf16) == 3));
    case Kind::reduction:
    case Kind::softmax:
    case Kind::layer_norm:
      return has(DType::s32) == 0;
    case Kind::pool:
      return result == source ||
             (is_int8(source) != is_int8(result) ? has(DType::s32) + has(DType::bf16) == 0 : is_int8(source));
    case Kind::eltwise:
    case Kind::prelu:
    case Kind::lrn:
    case Kind::batch_norm:
    case Kind::shuffle:
      return result == source;
    case Kind::eltwise_grad:
    case Kind::pool_grad:
      return is_float(source) && has(source) == 3;
    case Kind::batch_norm_grad:
      return is_float(source) && types[2] == source;
    case Kind::softmax_grad:
    case Kind::conv_grad_data:
    case Kind::conv_grad_weights:
    case Kind::dense_grad_data:
    case Kind::dense_grad_weights:
      return std::all_of(types.begin(), types.end(), is_float);
    default:
      return true;
  }
}

bool has_contiguous_rows(const Desc& desc) {
  const Md md = desc.layout ? to_md(desc) : nullptr;
  if (!md) return true;
  const Layout layout = *release::layout_of(md);
  return layout.blocks.empty() && (layout.dims.back() == 1 || layout.strides.back() == 1);
}

}  // namespace

std::optional<std::string_view> undocumented(const Problem& problem) {
  const Kind kind = problem.recipe.kind;
  if (!std::all_of(problem.posts.begin(), problem.posts.end(),
                   [&](const Fused& post) { return is_listed(post, kind); })) {
    return "oneDNN's docs list no such post-op for the primitive";
  }
  if (!has_listed_types(problem)) return "oneDNN's docs list no such types for the primitive";
  if (kind == Kind::matmul && !has_contiguous_rows(problem.output))
    return "oneDNN's docs want a matmul's result plain, with contiguous rows";
  if (kind == Kind::lrn && problem.recipe.size % 2 == 0)
    return "oneDNN's docs do not say where a window of even size lies";
  if (kind == Kind::pool_grad && problem.output.dtype == DType::bf16)
    return "oneDNN's docs let this gradient add up in bf16";
  if (release_number() < 30000) {
    const auto is_f16 = [](const Input& input) { return input.desc.dtype == DType::f16; };
    if (kind != Kind::reorder && (problem.output.dtype == DType::f16 ||
                                  std::any_of(problem.inputs.begin(), problem.inputs.end(), is_f16))) {
      return "oneDNN's docs have no f16 on a CPU";
    }
    // Only later docs promise f32 for the exponentials, which 2.6 parks in the result.
    if (kind == Kind::softmax && problem.output.dtype == DType::bf16)
      return "oneDNN's docs promise no precision for this softmax";
  }
  return std::nullopt;
}

}  // namespace layoutfuzz::core::onednn
