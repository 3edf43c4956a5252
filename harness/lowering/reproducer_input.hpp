#pragma once

#include <layoutfuzz/harness/expect.hpp>

#include "harness/lowering/lower.hpp"

namespace layoutfuzz::lowering {

/// A problem, with the memory around it and what that should hold afterwards: all that a reproducer needs. A
/// layout here has a tag only if the release lists that.
struct ReproducerInput {
  /// A whole storage.
  struct Buffer {
    std::string name;
    dnn::Desc desc;
    std::vector<double> contents;  ///< in logical order; none if the step makes it
  };

  /// Where one of the problem's operands lies.
  struct Operand {
    dnn::Argument argument = dnn::Argument::src;
    dnn::Desc desc;  ///< the problem's, unless it is packed
    std::size_t buffer = 0;
    Index offset = 0;     ///< the elements by which its pointer is moved
    bool packed = false;  ///< it is first reordered to the layout that the primitive asks for
    dnn::Desc flat;       ///< what `desc` comes to, with a tag if one gives the very same strides
    Index origin = 0;     ///< the offset of the first element that the descriptor itself holds
    std::optional<dnn::Attribute> attribute;
  };

  struct Written {
    std::size_t buffer = 0;
    reference::View view;                      ///< the elements in it
    std::vector<reference::Interval> allowed;  ///< for each of them; NaN where nothing is promised
  };

  dnn::Problem problem;
  std::vector<Buffer> buffers;
  std::vector<Operand> operands;  ///< the problem's inputs, then its outputs

  std::vector<Written> written;  ///< one for each array that the step changes
  bool wild = false;             ///< an input is outside the contract, so padding may be dirty too
  bool is_sparse = false;        ///< some buffer has gaps that no memory could hold
  bool has_threadpool = false;   ///< oneDNN is built for that runtime

  std::span<const Operand> outputs() const { return std::span(operands).last(problem.outputs.size()); }
  const Operand& output() const { return outputs()[0]; }

  /// The operands that are that argument, without its attributes.
  std::vector<const Operand*> all(dnn::Argument argument) const;
};

/// `plan` is of `call`, the step that `checker` took last, which has not run yet. `inspect` gives an array's
/// storage, and `tags` are those of the release, in order.
ReproducerInput reproducer_input_of(const Plan& plan, const Call& call, const Checker& checker,
                                    const Situation& situation,
                                    const std::function<Raw(const ArrayInfo&)>& inspect,
                                    const std::vector<std::string>& tags);

}  // namespace layoutfuzz::lowering
