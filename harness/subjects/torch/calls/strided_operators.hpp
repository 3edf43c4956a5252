#pragma once

#include <map>

#include "harness/subjects/torch/calls/support.hpp"

namespace layoutfuzz::pytorch {

/// An operator on strided tensors, and its variants that take the same arguments.
struct Variants {
  Term call;                    ///< makes a new tensor
  std::string out;              ///< writes into one, if PyTorch has such a variant
  std::string in_place;         ///< overwrites the first input
  std::string keyword = "out";  ///< under which `out` takes the tensor
};

using StridedOperators = std::map<std::string, Variants (*)(const Call&), std::less<>>;

/// By the name of an operator, or of its family.
const StridedOperators& strided_operators();

/// A step with `req=add`, where one operator of PyTorch does that.
Term accumulation(const Call& call);

}  // namespace layoutfuzz::pytorch
