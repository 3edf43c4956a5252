#include <algorithm>

#include <layoutfuzz/core/onednn/contract.hpp>
#include <layoutfuzz/core/onednn/runtime.hpp>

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

}  // namespace

std::optional<std::string_view> undocumented(const Problem& problem) {
  const Kind kind = problem.recipe.kind;
  if (!std::all_of(problem.posts.begin(), problem.posts.end(),
                   [&](const Fused& post) { return is_listed(post, kind); })) {
    return "oneDNN's docs list no such post-op for the primitive";
  }
  return std::nullopt;
}

}  // namespace layoutfuzz::core::onednn
