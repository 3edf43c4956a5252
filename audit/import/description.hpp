// What a line of a log or of a benchdnn batch says of one problem, in the words that the two share.
#pragma once

#include "harness/lowering/describe.hpp"

namespace layoutfuzz::imports {

namespace dnn = core::onednn;

/// All of this room throws it for a line that cannot be read, or that the language cannot state.
using lowering::Unrunnable;

/// An operand, without its dims.
struct Memory {
  std::string name;  ///< as a log has it: "src", "wei", "data", "diff_dst" and so on
  core::DType dtype = core::DType::f32;
  std::string tag = "any";  ///< perhaps an alias, or with benchdnn's `x`; empty for a format that has none
  Shape strides;            ///< if it has gaps
  bool is_chosen = false;   ///< by the library, so another machine may choose otherwise
  bool has_offset = false;
  dnn::Compensation compensation;
  std::string mask;  ///< of a bias or a post-op's operand: a number, or one of benchdnn's policies
};

/// The scales or the zero points of an argument.
struct Quantizer {
  dnn::Attribute::Role role = dnn::Attribute::Role::scales;
  std::string argument;  ///< "src0", "src1", "msrc2", "wei" or "dst"
  std::string mask = "0";
  core::DType dtype = core::DType::f32;
  Shape groups;
};

struct Fused {
  dnn::Post post;
  Memory operand;
};

struct Description {
  std::string primitive;  ///< as a log of 3.x names it, or "attention" or "gated_mlp"
  std::string direction;  ///< as "forward_training" or "backward_data"
  std::string kernel;     ///< that ran, if that is known
  std::vector<Memory> memories;
  std::vector<Quantizer> quantizers;
  std::vector<Fused> posts;
  std::map<std::string, std::string> options;  ///< "alg", "axis", "flags", "fpmath" and the like

  /// The sizes are in one of these, as in "2x3:3x4" or in "mb2ic3oc4".
  std::vector<Shape> shapes;
  std::map<std::string, double> sizes;

  bool in_place = false;
  bool converts_integers = false;  ///< its fpmath mode applies to integers too
  bool has_least_padding = false;  ///< at the end, as benchdnn has it. A log does not say
  bool is_resized = false;         ///< since it was read, so its strides may no longer fit
  bool has_common_tags = false;    ///< only those of 2.6 are to be used, if they will do
  std::vector<std::string> notes;  ///< how it differs from its line

  /// The first memory with one of these names, which are tried in order. The second throws if there is none.
  const Memory* find(std::initializer_list<std::string_view> names) const;
  const Memory& memory(std::initializer_list<std::string_view> names) const;

  std::string option(const std::string& name, const std::string& otherwise = "") const;

  /// Throws if it has no such option.
  const std::string& needed(const std::string& name) const;

  /// Throws if it has no such size, and there is no `otherwise`.
  Index size(const std::string& name, std::optional<Index> otherwise = {}) const;
  const Shape& shape(std::size_t number) const;

  bool is_backward() const { return direction.starts_with("backward"); }
  bool is_product() const {
    return primitive.ends_with("convolution") || primitive == "inner_product" || primitive == "matmul";
  }
};

/// Throws for a primitive that the language lacks, whose other fields then need no reading.
void check_primitive(std::string_view primitive);

/// These take the fields of a log's line from the engine on.
Description read_primitive(std::string_view fields);
Description read_partition(std::string_view fields);

/// Takes a driver, options with one value each, and a problem.
Description read_benchdnn(std::string_view words);

}  // namespace layoutfuzz::imports
