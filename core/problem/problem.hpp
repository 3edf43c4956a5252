// One call of a oneDNN primitive as a value, which prints, parses, compares and hashes. The core, the bare
// subject, the executor and the reproducers all speak in these.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <layoutfuzz/core/layout.hpp>

#include "core/problem/kind.hpp"

namespace layoutfuzz::core::onednn {

/// One of oneDNN's ways to make a descriptor from another.
struct Derivation {
  enum class Kind { submemory, permute, reshape };
  Kind kind = Kind::reshape;
  Shape dims;       ///< of the result
  Shape arguments;  ///< the offsets of a sub-memory, or where a permutation sends each axis

  bool operator==(const Derivation&) const = default;
};

/// An operand as a primitive is told of it.
struct Desc {
  DType dtype = DType::f32;
  Shape dims;
  std::optional<Layout> layout;         ///< before the derivations; none leaves the choice to oneDNN
  std::vector<Derivation> derivations;  ///< applied in order

  static Desc of(DType dtype, const Layout& layout) { return {dtype, layout.dims, layout}; }
  bool is_open() const { return !layout; }
  bool operator==(const Desc&) const = default;
};

/// What a descriptor comes to after its derivations.
struct Place {
  Layout layout;     ///< without a tag
  Index origin = 0;  ///< the offset of its first element
};

/// Makes an operand the scales or the zero points of its argument.
struct Attribute {
  enum class Role { scales, zero_points };
  Role role = Role::scales;
  int mask = 0;  ///< a bit for each dim of the argument along which it varies
  Shape groups;

  bool operator==(const Attribute&) const = default;
};

struct Operand {
  Argument argument = Argument::src;
  Desc desc;
  std::optional<Attribute> attribute;

  bool operator==(const Operand&) const = default;
};

/// What a primitive computes, apart from its operands. A name that its kind lacks, or a value of another
/// type, throws `std::invalid_argument`.
struct Recipe {
  const Kind* kind = nullptr;
  std::string algorithm;              ///< oneDNN's name, if the kind takes one
  std::vector<Parameter> parameters;  ///< one for each of the kind's
  bool training = false;

  explicit Recipe(std::string_view kind_name, std::string algorithm_name = {},
                  std::initializer_list<Named> given = {});

  bool is(std::string_view kind_name) const { return kind->name == kind_name; }
  bool has(std::string_view name) const;
  void set(std::string_view name, Parameter value);
  const Parameter& operator[](std::string_view name) const;
  Index integer(std::string_view name) const { return std::get<Index>((*this)[name]); }
  float real(std::string_view name) const { return std::get<float>((*this)[name]); }
  const Shape& dims(std::string_view name) const { return std::get<Shape>((*this)[name]); }
  const std::vector<float>& reals(std::string_view name) const {
    return std::get<std::vector<float>>((*this)[name]);
  }

  bool operator==(const Recipe&) const = default;
};

/// A post-op: "sum" with its scale in `alpha`, or an algorithm such as "eltwise_relu" or "binary_add".
struct Post {
  std::string algorithm = "sum";
  float alpha = 0;
  float beta = 0;

  bool is_sum() const { return algorithm == "sum"; }
  bool is_eltwise() const { return algorithm.starts_with("eltwise_"); }
  bool is_binary() const { return algorithm.starts_with("binary_"); }
  bool operator==(const Post&) const = default;
};

/// All that it takes to build a primitive.
struct Problem {
  Recipe recipe;
  std::vector<Operand> inputs;  ///< the kind's, then those of binary post-ops in their order, then attributes
  std::vector<Operand> outputs;
  std::vector<Post> posts;

  /// The first output, which post-ops apply to.
  const Desc& output() const { return outputs[0].desc; }

  /// The first input or output that is that argument, or null.
  const Operand* find(Argument argument) const;

  bool operator==(const Problem&) const = default;
};

Problem reorder_problem(Desc from, Desc to);

/// The forward problem that a gradient takes as its hint. Nothing for a problem that is no gradient.
std::optional<Problem> forward_of(const Problem& gradient);

/// For each argument of that forward problem, the gradient's argument whose descriptor it has.
std::vector<std::pair<Argument, Argument>> hint_arguments(const Problem& gradient);

/// The flags of a normalization, which follow from its arguments.
struct NormalizationFlags {
  bool global_stats = false;
  bool scale = false;
  bool shift = false;
};
NormalizationFlags flags_of(const Problem& problem);

/// The kernel of a problem that slides a window. Empty for any other.
Shape kernel_of(const Problem& problem);

/// The alpha and beta with which an eltwise algorithm means the same in every release.
std::pair<float, float> eltwise_parameters(std::string_view algorithm, float alpha, float beta);

/// One line, as "eltwise eltwise_relu alpha=0 beta=0 src=f32:2x3:ab -> dst=f32:2x3:any".
std::string print(const Problem& problem);
std::string print(const Desc& desc);

/// These read what `print` wrote, and throw `std::invalid_argument` for anything else.
Problem parse_problem(std::string_view text);
Desc parse_desc(std::string_view text);

std::size_t hash_of(const Problem& problem);

}  // namespace layoutfuzz::core::onednn
