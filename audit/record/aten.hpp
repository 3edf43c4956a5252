// A call of one of PyTorch's operators, as the recorder in python/layoutfuzz/record describes it.
#pragma once

#include <layoutfuzz/harness/program.hpp>

#include "audit/import/description.hpp"

namespace layoutfuzz::record {

using imports::Unrunnable;
using layoutfuzz::print;

/// How a tensor lies in memory.
struct Tensor {
  Shape shape;
  std::string dtype;  ///< as PyTorch names it
  Shape strides = {};
  Index offset = 0;
  int storage = 0;  ///< they are numbered within a call, or within a region

  /// Of a tensor of oneDNN's, which has no strides: "opaque" as `to_mkldnn` makes it, "blocked" as a
  /// convolution does, "packed" in any other layout, or "aliased" if an earlier one has its memory.
  std::string packing = {};

  bool is_opaque() const { return !packing.empty(); }

  /// As PyTorch sees it: whatever the strides of dims of 1 are.
  bool is_contiguous() const;

  /// From its first element to past its last.
  Index span() const;

  auto operator<=>(const Tensor&) const = default;
};

/// The strides of dims that lie without gaps, with the axes in that order, the outermost first.
Shape dense_strides(const Shape& shape, const Shape& order);
Shape row_major_strides(const Shape& shape);

/// A tensor's axes by their strides, the outermost first.
Shape order_of(const Tensor& tensor);

struct Argument {
  enum class Kind { none, boolean, integer, real, text, symbol, tensor, list, other };

  std::string name;
  Kind kind = Kind::none;
  double number = 0;
  std::string word = {};  ///< a text, a symbol such as "float32", or what another thing is
  Tensor tensor = {};     ///< another thing may have a shape too
  std::vector<Argument> parts = {};
  bool is_written = false;

  static Argument of(std::string name, const Tensor& tensor);
  static Argument of(std::string name, Kind kind, double number);

  bool is_number() const { return kind >= Kind::boolean && kind <= Kind::real; }

  /// The numbers of a list, or one number. PyTorch's "up to the end" is cut to what an `Index` holds.
  Shape integers() const;
};

struct AtenCall {
  std::string op;  ///< "aten.add_"
  std::string overload;
  std::vector<Argument> arguments;
  bool has_gradients = false;  ///< autograd was on, for which some kernels keep a workspace
  bool may_use_onednn = true;
  std::string fp32 = {};             ///< the type that oneDNN may round f32 to, if any
  std::vector<Tensor> results = {};  ///< known only within a region

  /// Null if it has none of that name, or that is None.
  const Argument* find(std::string_view name) const;

  /// Throws `Unrunnable` where `find` gives null.
  const Argument& operator[](std::string_view name) const;

  /// Each that is a tensor, in their order, and those in lists too.
  std::vector<Argument*> tensors();
  std::vector<const Argument*> tensors() const;

  bool has_opaque_tensors() const;
};

/// "aten.add(self=float32[2,3] strides [1,2], other=2, alpha=1)". Two calls that print alike are the same.
std::string print(const AtenCall& call);

/// "aten.add float32[2,3], float32[3]"
std::string title_of(const std::string& op, const std::vector<Tensor>& tensors);
std::string title_of(const AtenCall& call);

/// A region of torch.compile, with the shapes, strides and overlap of one call.
struct Region {
  /// What it calls in eager mode, if it is wrong.
  struct Trace {
    std::vector<Tensor> arguments;
    std::vector<bool> are_constant;
    std::vector<bool> are_differentiated;
    std::vector<AtenCall> calls;
    std::vector<Tensor> returned;
    std::vector<Tensor> first_arguments;  ///< that it was compiled for. They lack the graph's own tensors
  };

  std::vector<Tensor> arguments;
  std::string backend;
  bool is_frozen = false;
  std::string source;  ///< "model.py:10-14"

  std::string unchecked = "the process ended while the region was being checked";
  std::string wrong;  ///< what is, as in "the argument x", if anything
  std::string how;
  bool is_aliasing = false;
  std::optional<Trace> trace;

  /// The entries of its calls in eager mode, with how often one run makes each.
  std::vector<std::pair<std::size_t, Index>> calls;
};

/// What an entry of an inventory is, if the recorder made it: one of the two.
struct Recorded {
  std::string python;   ///< the interpreter
  std::string release;  ///< of its PyTorch, as in "torch-2.14.1"
  std::optional<AtenCall> call;
  std::optional<Region> region;
  std::vector<std::size_t> primitives = {};  ///< the entries that oneDNN logged during its first run
};

}  // namespace layoutfuzz::record
