#include "core/problem/gemm.hpp"

#include <algorithm>
#include <tuple>

namespace layoutfuzz::core::onednn {
namespace {

// The distance between the rows of a matrix, or with `axis` 1 between its columns. 0 unless each is
// contiguous.
Index leading_dim(const Desc& matrix, std::size_t axis) {
  const Layout layout = matrix.layout.value_or(Layout::row_major(matrix.dims));
  if (!layout.blocks.empty() || !matrix.derivations.empty() || layout.dims.size() != 2) return 0;
  const Index length = std::max<Index>(layout.dims[1 - axis], 1);
  if (count(layout.dims) == 0) return length;
  if (length > 1 && layout.strides[1 - axis] != 1) return 0;
  if (layout.dims[axis] == 1) return std::max(layout.strides[axis], length);
  return layout.strides[axis] >= length ? layout.strides[axis] : 0;
}

// A single row or column may go either way. Its strides tell which way its caller means.
std::pair<char, Index> transposition_of(const Desc& matrix) {
  const Index by_rows = leading_dim(matrix, 0), by_columns = leading_dim(matrix, 1);
  const bool is_transposed =
      by_rows == 0 || (by_columns > 0 && (matrix.layout->strides[1] != 1 || matrix.layout->tag == "ba"));
  return is_transposed ? std::pair('T', by_columns) : std::pair('N', by_rows);
}

// False if the functions have no such argument.
bool take_scalar(const Problem& problem, std::size_t input, GemmCall& call) {
  const auto& [argument, desc, attribute] = problem.inputs[input];
  if (!attribute || attribute->mask != 0) return false;
  if (attribute->role == Attribute::Role::scales && argument == Argument::src) {
    call.alpha = input;
    return desc.dtype == DType::f32;
  }
  if (attribute->role != Attribute::Role::zero_points || argument == Argument::dst) return false;
  (argument == Argument::src ? call.ao : call.bo) = input;
  return is_int8(desc.dtype) && desc.dtype == problem.find(argument)->desc.dtype;
}

}  // namespace

GemmCall gemm_call(const Problem& problem) {
  using enum DType;
  const Desc &a = problem.inputs.at(0).desc, &b = problem.inputs.at(1).desc, &c = problem.output();
  GemmCall call;
  if (a.dtype == f32 && b.dtype == f32 && c.dtype == f32) call.function = "sgemm";
  if (is_int8(a.dtype) && b.dtype == s8 && c.dtype == s32)
    call.function = a.dtype == u8 ? "gemm_u8s8s32" : "gemm_s8s8s32";
  if (call.function.empty()) return {"no GEMM function has these types"};
  if (a.is_open() || b.is_open()) return {"the GEMM functions choose no layout"};
  std::tie(call.transa, call.lda) = transposition_of(a);
  std::tie(call.transb, call.ldb) = transposition_of(b);
  call.ldc = leading_dim(c, 0);
  if (call.lda == 0 || call.ldb == 0 || call.ldc == 0) return {"no leading dimension describes a matrix"};
  call.m = c.dims[0];
  call.n = c.dims[1];
  call.k = a.dims[1];
  for (const Post& post : problem.posts) {
    if (!post.is_sum() || post.beta != 0 || post.old_type.value_or(c.dtype) != c.dtype ||
        problem.posts.size() > 1)
      return {"the GEMM functions have no post-op but their beta"};
    call.beta = post.alpha;
  }
  for (std::size_t i = 2; i < problem.inputs.size(); ++i) {
    const Desc& x = problem.inputs[i].desc;
    if (problem.inputs[i].argument != Argument::bias) {
      if (!take_scalar(problem, i, call))
        return {"the GEMM functions have one scale in f32, and one zero point in the type of each factor"};
      continue;
    }
    if (c.dtype != s32 || x.dtype != s32 || x.is_open() || !x.layout->is_row_major() || mask_of(x.dims) == 3)
      return {"only the GEMM functions of int8 have offsets, in one dense row or column of s32"};
    call.co = i;
    call.offsetc = "FCR"[mask_of(x.dims)];
  }
  return call;
}

}  // namespace layoutfuzz::core::onednn
