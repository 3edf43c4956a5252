#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

enum class Purpose { operation, staging };

/// A primitive for exactly one problem, with a scratchpad from the core's allocator. For one thread.
class Primitive {
 public:
  struct Created {
    std::shared_ptr<Primitive> primitive;  ///< null if oneDNN refuses
    std::string refusal;
  };
  static Created create(const Problem& problem);

  /// oneDNN's name for the implementation.
  const std::string& kernel() const { return kernel_; }

  /// The problem's operands, with what oneDNN chose where they left it open.
  const Desc& input(std::size_t index) const { return inputs_[index]; }
  const Desc& output() const { return output_; }

  /// Runs, and waits. `inputs` follow the problem's. Throws `std::runtime_error` if oneDNN fails.
  void execute(const std::vector<void*>& inputs, void* output, Purpose purpose = Purpose::operation);

 private:
  // An argument with the memory object that stands for it.
  struct Slot {
    int argument = 0;
    std::shared_ptr<dnnl_memory> memory;
    std::size_t bytes = 0;  // of a buffer that each run makes for itself
    double constant = 0;    // the bytes of a scale or a zero point
  };
  friend class Builder;

  void run(const std::vector<void*>& inputs, void* output, void* workspace);

  std::shared_ptr<dnnl_primitive_desc> pd_;
  std::shared_ptr<dnnl_primitive> primitive_;  // from the first run on
  std::string kernel_;
  std::vector<Desc> inputs_;
  Desc output_;
  bool non_plain_ = false;
  std::vector<Slot> slots_;                 // the inputs, the output, then whatever else the primitive takes
  std::vector<dnnl_exec_arg_t> arguments_;  // the slots that the primitive is told of
  std::shared_ptr<Primitive> forward_;      // fills the workspace of a max pooling's gradient
};

}  // namespace layoutfuzz::core::onednn
