#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include <layoutfuzz/core/dtype.hpp>

#include "core/problem/release.hpp"

namespace layoutfuzz::core::onednn {

/// An operand's place in a primitive. `post` is that of each operand of a post-op.
enum class Argument {
  src,
  src_1,
  weights,
  bias,
  dst,
  mean,
  variance,
  scale,
  shift,
  diff_src,
  diff_dst,
  diff_weights,
  diff_scale,
  diff_shift,
  multiple_src,
  post,
  src_2,
  src_3,
  weights_layer,
  weights_iter,
  weights_peephole,
  weights_projection,
  src_iter,
  src_iter_c,
  augru_attention,
  dst_iter,
  dst_iter_c,
  diff_weights_layer,
  diff_weights_iter,
  diff_weights_peephole,
  diff_weights_projection,
  diff_src_iter,
  diff_src_iter_c,
  diff_augru_attention,
  diff_dst_iter,
  diff_dst_iter_c,
  diff_bias,
  dw_weights,  ///< of the depthwise post-op, as is the next
  dw_bias,
};

/// Its DNNL_ARG_ macro in lower case, without the prefix.
std::string_view name_of(Argument argument);

// These throw `std::invalid_argument` for a name that is none.
Argument argument_named(std::string_view name);
DType dtype_named(std::string_view name);

using Parameter = std::variant<Index, float, Shape, std::vector<float>>;

/// A parameter with its name. In a kind, the value is the default, and gives the type.
struct Named {
  std::string_view name;
  Parameter value;
};

/// One of oneDNN's primitives in one direction, or a graph of them: all that is known of it without oneDNN's
/// headers.
struct Kind {
  /// The first release whose docs list each post-op.
  struct Posts {
    Release sum = never;
    Release eltwise = never;
    Release binary = never;
    Release prelu = never;
  };
  /// A row of the docs' table of types, as "src=f32,bf16 dst=src". An argument that it leaves out is free,
  /// but for the tiny types.
  struct Types {
    std::string_view row;
    Release since = always;
    Release until = never;
  };
  /// How oneDNN's C++ API spells it. `{src}`, `{alpha}` and so on stand for arguments and parameters.
  struct Cpp {
    std::string_view type;          ///< its class in 3.x
    std::string_view parameters;    ///< of its primitive descriptor in 3.x, after the engine
    std::string_view parameters_2;  ///< of its operation descriptor in 2.6, if they differ
    std::string_view type_2;        ///< its class in 2.6, if that differs
  };

  /// When the docs give it scales and zero points.
  enum class Quantization {
    none,
    any_type,
    narrow_source,  ///< of eight bits
    of_result,      ///< in int8; the scale of its source multiplies the result
  };

  std::string_view name;
  std::vector<Argument> inputs{Argument::src};   ///< in the operator's order; some may be left out
  std::vector<Argument> outputs{Argument::dst};  ///< a problem has one or more of them
  std::vector<Named> parameters;
  std::string_view forward;  ///< the kind of a gradient's hint
  int in_place = -1;         ///< the input that the first output may overwrite
  Release since = always;    ///< the first release that has it
  Posts posts;
  std::vector<Types> types;  ///< none if the docs allow all
  Cpp cpp;
  std::string_view benchdnn;  ///< its driver, flags and problem, in the words of
                              ///< harness/subjects/onednn/repro/benchdnn.cpp
  Quantization quantization = Quantization::none;
  bool is_pattern = false;  ///< it is no primitive, but runs through the Graph API: see pattern.hpp
  bool is_routine = false;  ///< it is a function or several primitives: see gemm.hpp and recurrent.hpp

  /// The argument of the operator's input with that number. A list of sources takes any number.
  Argument input(std::size_t index) const { return inputs[inputs[0] == Argument::multiple_src ? 0 : index]; }
  bool has_weights() const {
    return inputs.size() > 1 && inputs[1] == Argument::weights && !name.starts_with("prelu");
  }

  /// Whether oneDNN gets a pointer and strides for each operand, and no descriptor.
  bool takes_strides() const { return is_pattern || name == "gemm"; }

  /// Whether oneDNN can be asked for the next implementation.
  bool lists_implementations() const {
    return !takes_strides() && name != "reorder" && inputs[0] != Argument::multiple_src;
  }
};

std::span<const Kind> kinds();

/// Throws `std::invalid_argument` if there is none.
const Kind& kind_named(std::string_view name);

}  // namespace layoutfuzz::core::onednn
