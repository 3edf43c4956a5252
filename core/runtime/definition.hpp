#pragma once

#include <bit>
#include <optional>
#include <string>
#include <vector>

#include <layoutfuzz/core/operation.hpp>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core {

class Backward;

/// What decides the layout in which a primitive gets an operand.
enum class Role {
  data,       ///< the operator's `Layouts`
  spread,     ///< the same, after it is broadcast to the result
  weights,    ///< the kernel; the packed copy is cached
  parameter,  ///< nothing: it is row-major
  slope,      ///< nothing: it has its channels last
};

/// How a primitive's data operands and its result are laid out.
enum class Layouts {
  shared,  ///< all alike, since oneDNN's fast kernels need that: like the first that is not row-major
  own,     ///< each as it is
  chosen,  ///< as oneDNN prefers, unless it has a fast kernel for them as they are
};

struct Operand {
  Array array;
  Role role = Role::data;
  std::optional<Shape> seen_as;  ///< other dims, of equal count, that the primitive knows it by
  bool keeps_type = false;       ///< even where the other operands go through f32
  std::optional<onednn::Argument> argument = {};  ///< if it need not be the one of its place

  const Shape& dims() const { return seen_as ? *seen_as : array.shape(); }
};

/// A post-op. `fused` says which of the other members count.
struct PostOp {
  onednn::Post fused;
  std::vector<Array> operands;
  Unary unary{};
  Binary binary{};
};

/// All that an operator says about itself. It says nothing of views, layouts or requests.
struct Definition {
  struct Result {
    Shape shape;
    Kernel kernel;
  };

  std::string name;
  std::vector<Operand> inputs;  ///< in the order of the recipe's kind
  Shape shape;
  Kernel kernel;
  std::optional<onednn::Recipe> recipe;  ///< none if there is only the plain kernel
  Layouts layouts = Layouts::shared;
  int in_place_input = -1;  ///< the input that may be overwritten as it is read
  std::optional<Shape> seen_as;
  bool any_shape = false;  ///< the output may have any shape of equal count
  bool may_throw = false;
  std::vector<PostOp> posts;
  std::vector<Result> results;  ///< where there are several: all, in the order of the kind's outputs
  unsigned wanted =
      1;  ///< a bit for each result that is to be computed. `shape` and `kernel` are the first's
  std::vector<Quantization> quantization;

  /// For an operator that has neither kernel nor recipe: runs all but its last stage, in that type, and gives
  /// the last.
  std::function<Operation(const Definition& definition, DType between)> compose;

  /// Gives each input its share of the result's gradient. Absent if the operator has no derivative.
  std::function<void(Backward& backward)> derivative;
  bool avoids_onednn = false;
  bool is_post_op = false;     ///< of another operator, which could not fuse it
  bool reads_inputs = true;    ///< else they give only a shape and a type, and the kernel gets none
  std::optional<DType> dtype;  ///< of a new result by default, if not the first input's

  const Shape& dims() const { return seen_as ? *seen_as : shape; }
  bool reads_output() const;

  /// The same operator for the results of those bits. Throws if it lacks one.
  Definition wanting(unsigned bits) const;

  /// The same for some of those that are wanted. The post-ops and the result's scales stay with their result.
  Definition narrowed_to(unsigned bits) const;
  std::size_t first_wanted() const { return std::countr_zero(wanted); }

  /// Whether oneDNN's docs let the primitive write its first output over that input.
  bool runs_in_place(std::size_t input) const {
    return static_cast<int>(input) == recipe->kind->in_place && (wanted & 1) != 0;
  }
};

/// Throws if the parameters make no sense.
void check(Activation activation);

/// oneDNN's names for the functions.
const char* algorithm_of(Unary function);
const char* algorithm_of(Binary function);

}  // namespace layoutfuzz::core
