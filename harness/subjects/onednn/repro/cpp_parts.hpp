// The parts of a C++ reproducer's `main` that have a file of their own. Each gives whole lines.
#pragma once

#include "harness/subjects/onednn/repro/print.hpp"

namespace layoutfuzz::repro {

/// How a reproducer keeps its buffers, and judges them.
class Frame {
 public:
  /// Of `t_NAME`, with its `md` and its `data`, for the buffer of that number.
  virtual std::string declaration(std::size_t buffer, const std::string& name,
                                  const std::string& md) const = 0;

  /// They add to the count in `wrong`. `names` are the buffers'.
  virtual std::string checks(const std::vector<std::string>& names) const = 0;

 protected:
  ~Frame() = default;
};

/// From the buffers over the call to the checks.
std::string call_lines(const ReproducerInput& call, const Frame& frame);

/// `lines`, or a refusal under a release that is too old for the problem.
std::string where_offered(const dnn::Problem& problem, const std::string& lines);

/// The C++ type of an element. The prelude has a class, named as the type is, for each that C++ lacks.
std::string type_of(const dnn::Desc& md);

/// Writes the sums behind the elements of an operand, or `checks` them. `name` is its buffer's.
std::string compensation_call(const ReproducerInput::Operand& operand, const std::string& name, bool checks);

/// The user's comments, and what happened where, as sentences.
std::string summary_of(const Occasion& occasion);

/// `source` without the branches of `#if DNNL_VERSION_...` that the release does not take.
std::string for_release(std::string_view source, Release release);

/// Lines for 2.6 and for 3.x.
std::string by_release(const std::string& old_lines, const std::string& new_lines);

/// As "DNNL_ARG_SRC".
std::string macro_of(dnn::Argument argument);

/// `attr`, with the modes, the scales and zero points, and the post-ops, whose operands have descriptors
/// named as `post_name` says, with "_md". `pointers` are expressions for where each operand lies.
std::string attribute_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers);

/// Those that give `args` what the attributes need.
std::string attribute_arguments(const dnn::Problem& problem, const std::vector<std::string>& pointers);

/// For the input with that number, which is a post-op's.
std::string post_name(const dnn::Problem& problem, std::size_t input);
std::string post_macro(const dnn::Problem& problem, std::size_t input);

/// Calls a GEMM function, or runs the passes of a recurrent network. `mds` are expressions for the operands'
/// descriptors.
std::string routine_lines(const dnn::Problem& problem, const std::vector<std::string>& mds,
                          const std::vector<std::string>& pointers);

/// Builds and runs the problem's pattern through the Graph API.
std::string pattern_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers);

}  // namespace layoutfuzz::repro
