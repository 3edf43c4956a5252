// One call of a oneDNN primitive as a value, which prints, parses, compares and hashes. The core, the bare
// subject, the executor and the reproducers all speak in these.
#pragma once

#include <array>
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

/// Sums of int8 weights that follow their elements in memory, so that a kernel need not add them up. Each
/// member is a mask of the axes that are not summed over, or 0 if there are none of that sort.
struct Compensation {
  int for_signed_source = 0;  ///< -128 times the sums
  int for_zero_point = 0;     ///< minus the sums

  explicit operator bool() const { return for_signed_source != 0 || for_zero_point != 0; }
  bool operator==(const Compensation&) const = default;
};

/// An operand as a primitive is told of it.
struct Desc {
  DType dtype = DType::f32;
  Shape dims;
  std::optional<Layout> layout;         ///< before the derivations; none leaves the choice to oneDNN
  std::vector<Derivation> derivations;  ///< applied in order
  Compensation compensation = {};

  static Desc of(DType dtype, const Layout& layout) { return {dtype, layout.dims, layout}; }
  bool is_open() const { return !layout; }
  bool operator==(const Desc&) const = default;
};

/// What a descriptor comes to after its derivations.
struct Place {
  Layout layout;     ///< without a tag
  Index origin = 0;  ///< the offset of its first element
};

/// The slices of an operand along its outermost axis, where its descriptor has them further apart than its
/// buffer does. All sizes are in bytes.
struct Rows {
  std::size_t count = 0;  ///< 0 for any other operand
  std::size_t length = 0;
  std::size_t pitch = 0;      ///< in the buffer
  std::size_t far_pitch = 0;  ///< in the descriptor

  bool operator==(const Rows&) const = default;
};

/// Makes an operand the scales or the zero points of its argument. They lie in one dense row.
struct Attribute {
  enum class Role {
    scales,
    zero_points,
    output_scales,  ///< of `dst`: they multiply the result before the post-ops
    mx_scales,      ///< of `dst`: the primitive computes them, so this input is written
    reductions,     ///< of `src`: the sum of each group
  };
  Role role = Role::scales;
  int mask = 0;  ///< a bit for each dim of the argument along which it varies
  Shape groups;
  int source = 0;  ///< which of a list of sources

  bool operator==(const Attribute&) const = default;
};

struct Operand {
  Argument argument = Argument::src;
  Desc desc;
  std::optional<Attribute> attribute;

  bool operator==(const Operand&) const = default;
};

/// A choice of how a primitive computes, with its words. The first is the default.
struct Mode {
  std::string_view name;
  std::vector<std::string_view> words;
};

/// `fpmath`, `accumulation`, `scratchpad`, `runtime`: the dims of a matmul that only a run is told, as
/// letters of "bmnk", `scalars`: where lone scales and zero points lie, `threadpool`: how the pool of that
/// runtime behaves, and `implementation`: which of those that take the problem, in oneDNN's order.
const std::array<Mode, 7>& modes();

/// What a primitive computes, apart from its operands. A name that its kind lacks, or a value of another
/// type, throws `std::invalid_argument`.
struct Recipe {
  const Kind* kind = nullptr;
  std::string algorithm;              ///< oneDNN's name, if the kind takes one
  std::vector<Parameter> parameters;  ///< one for each of the kind's
  bool training = false;
  std::array<std::uint8_t, 7> chosen{};  ///< the place of each mode's word

  explicit Recipe(std::string_view kind_name, std::string algorithm_name = {},
                  std::initializer_list<Named> given = {});

  bool is(std::string_view kind_name) const { return kind->name == kind_name; }
  bool has(std::string_view name) const;
  void set(std::string_view name, Parameter value);
  std::string_view mode(std::string_view name) const;
  void set_mode(std::string_view name, std::string_view word);
  bool has_modes() const { return chosen != decltype(chosen){}; }

  /// How many implementations are passed over.
  int passed_over() const { return chosen.back(); }

  /// Asks for the next one. False if the mode has no word for it.
  bool pass_over();

  const Parameter& operator[](std::string_view name) const;
  Index integer(std::string_view name) const { return std::get<Index>((*this)[name]); }
  float real(std::string_view name) const { return std::get<float>((*this)[name]); }
  const Shape& dims(std::string_view name) const { return std::get<Shape>((*this)[name]); }
  const std::vector<float>& reals(std::string_view name) const {
    return std::get<std::vector<float>>((*this)[name]);
  }

  bool operator==(const Recipe&) const = default;
};

/// A post-op: "sum" with its scale in `alpha` and its zero point in `beta`, or an algorithm such as
/// "eltwise_relu" or "binary_add". PReLU is "binary_prelu".
struct Post {
  std::string algorithm = "sum";
  float alpha = 0;
  float beta = 0;
  std::optional<DType> old_type = {};  ///< as which a sum reads the output

  bool is_sum() const { return algorithm == "sum"; }
  bool is_eltwise() const { return algorithm.starts_with("eltwise_"); }
  bool is_binary() const { return algorithm.starts_with("binary_"); }
  bool is_prelu() const { return algorithm == "binary_prelu"; }
  bool is_select() const { return algorithm == "binary_select"; }
  std::size_t operands() const { return is_select() ? 2 : is_binary() ? 1 : 0; }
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

  /// The input that holds that attribute of an argument, or null.
  const Operand* find(Argument argument, Attribute::Role role) const;

  /// Whether it writes the operand with that number, among its inputs and then its outputs.
  bool writes(std::size_t operand) const {
    return operand >= inputs.size() ||
           (inputs[operand].attribute && inputs[operand].attribute->role == Attribute::Role::mx_scales);
  }

  /// The operand that an attribute is about.
  const Operand& target_of(const Operand& attribute) const;

  /// For an input that is a post-op's: the number of that post-op, and which of its operands it is.
  std::pair<std::size_t, std::size_t> post_of(std::size_t input) const;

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
  bool rms = false;
};
NormalizationFlags flags_of(const Problem& problem);

/// The arguments that a primitive wants beside the problem's operands: results that nobody asked for, and a
/// shift that no gradient depends on.
std::vector<Argument> spare_arguments(const Problem& problem);

/// Whether a batch normalization or its gradient has the flag that fuses a ReLU.
bool fuses_relu(const Recipe& recipe);

/// Whether a gradient may read a workspace, which its forward primitive must fill first.
bool reads_workspace(const Recipe& recipe);

/// What a convolution with a depthwise post-op is made with in the place of its result: the result before
/// that post-op.
Desc before_depthwise(const Problem& problem);

/// A bit for each of the dims that is not 1.
int mask_of(const Shape& dims);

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
