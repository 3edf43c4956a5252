#pragma once

#include <memory>

#include <layoutfuzz/harness/offer.hpp>

#include "harness/subjects/torch/calls/term.hpp"

namespace layoutfuzz::pytorch {

/// Turns the steps of one program into PyTorch's calls. It needs no libtorch.
class Lowering {
 public:
  virtual ~Lowering() = default;

  /// The tensor of a new array.
  virtual Term make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) = 0;

  /// Any step but `array`, `read` and `drop`. If the step makes an array, the term's value is that. Throws
  /// `NoCall`, but never for a step that keeps to the offer.
  virtual Term apply(const Call& call) = 0;
};

/// PyTorch has no call that means what a step means.
struct NoCall {
  std::string reason;
};

/// One of PyTorch's two kinds of tensor, as a subject.
struct TensorKind {
  std::string name;
  std::string summary;
  Offer offer;
  std::unique_ptr<Lowering> (*lowering)();
};

TensorKind strided_tensors();
TensorKind mkldnn_tensors();

inline std::vector<TensorKind> tensor_kinds() { return {strided_tensors(), mkldnn_tensors()}; }

}  // namespace layoutfuzz::pytorch
