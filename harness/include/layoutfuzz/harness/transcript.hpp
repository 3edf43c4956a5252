// Installed for programs that were written against release 0.1.0. Nothing here calls a `Transcriber`: a
// subject gives its reproducers in `SubjectType::reproducers`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// One call of a oneDNN primitive, with the memory around it and what that should hold afterwards. It is in
/// words and numbers that mean the same in every release.
struct Transcript {
  /// A memory descriptor, and how it was made.
  struct Descriptor {
    struct Derivation {
      enum class Kind { submemory, permute, reshape };
      Kind kind = Kind::reshape;
      Shape dims;       ///< of the result
      Shape arguments;  ///< the offsets of a sub-memory, or where a permutation sends each axis
    };

    DType dtype = DType::f32;
    Shape dims;       ///< before the derivations
    std::string tag;  ///< "any" leaves the choice to oneDNN; with none, `strides` count
    Shape strides;
    std::vector<Derivation> derivations;

    bool is_open() const { return tag == "any"; }
    const Shape& final_dims() const { return derivations.empty() ? dims : derivations.back().dims; }
  };

  /// A whole storage.
  struct Buffer {
    std::string name;
    Descriptor layout;
    std::vector<double> contents;  ///< in logical order; none if the step makes it
  };

  struct Operand {
    std::string argument;  ///< DNNL_ARG_* in lower case, as "diff_dst"; "multiple_src" for any of a list
    Descriptor descriptor;
    std::size_t buffer = 0;
    Index offset = 0;     ///< the elements by which its pointer is moved
    bool packed = false;  ///< it is first reordered to the layout that the primitive asks for

    /// What the descriptor comes to, without derivations: a tag if one gives the very same strides, and the
    /// strides if it has no blocks.
    Descriptor flat;
    Index origin = 0;  ///< the offset of the first element that the descriptor itself holds
  };

  struct Post {
    std::string algorithm;  ///< "sum", with its scale in `alpha`, or as "eltwise_relu" and "binary_add"
    float alpha = 0;
    float beta = 0;
    std::optional<Operand> operand;
  };

  std::string kind;       ///< as "conv" and "conv_grad_data"
  std::string algorithm;  ///< oneDNN's name, if the primitive takes one
  int axis = 0;
  Index size = 0;   ///< of LRN's neighbourhood or shuffle's group; a reorder's zero point
  float alpha = 0;  ///< also a normalization's epsilon
  float beta = 0;
  float k = 0;
  std::vector<std::string> flags;  ///< of a normalization, as "use_scale"
  std::vector<float> scales;       ///< one for each input of a sum; none or one for a reorder
  Shape kernel;
  Shape stride;
  Shape dilation;  ///< 0 is dense
  Shape pad;
  Shape pad_end;

  std::vector<Buffer> buffers;
  std::vector<Operand> inputs;
  Operand output;
  std::vector<Post> posts;

  reference::View written;                   ///< the output's elements in its buffer
  std::vector<reference::Interval> allowed;  ///< for each of them; NaN where nothing is promised
  bool wild = false;                         ///< an input is not finite, so padding may be dirty too

  /// The input or the output that is that argument, or null.
  const Operand* find(std::string_view argument) const {
    for (const Operand& input : inputs) {
      if (input.argument == argument) return &input;
    }
    return output.argument == argument ? &output : nullptr;
  }
};

/// What a subject also is if it runs each step as one primitive.
class Transcriber {
 public:
  virtual ~Transcriber() = default;

  /// Runs all steps of a valid program but the last, and tells how it would run that one. Throws
  /// `std::runtime_error`, with the reason, if that would take no primitive or an earlier step fails.
  virtual Transcript transcribe(const Program& program, Guard guard) = 0;
};

}  // namespace layoutfuzz
