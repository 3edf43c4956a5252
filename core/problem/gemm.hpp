#pragma once

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// A problem of the kind "gemm" as the arguments of `dnnl_sgemm` or of its twins of int8. Alpha is the scale
/// of the source, the offsets of A and B are their zero points, and those of C are the bias.
struct GemmCall {
  std::string_view refusal;  ///< why no function takes the problem; empty if one does

  std::string_view function = {};  ///< without "dnnl_"
  char transa = 'N';
  char transb = 'N';
  char offsetc = 'F';
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index lda = 0;
  Index ldb = 0;
  Index ldc = 0;
  float beta = 0;

  /// The numbers of the inputs that hold these.
  std::optional<std::size_t> alpha = {};
  std::optional<std::size_t> ao = {};
  std::optional<std::size_t> bo = {};
  std::optional<std::size_t> co = {};
};

/// An open result is row-major.
GemmCall gemm_call(const Problem& problem);

}  // namespace layoutfuzz::core::onednn
