#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <layoutfuzz/core/allocator.hpp>

#include "core/onednn/desc.hpp"

namespace layoutfuzz::core::onednn {

enum class Purpose { operation, staging };

/// A primitive for exactly one problem, with a scratchpad from the core's allocator. For one thread. Where
/// oneDNN lacks memory, its functions throw `std::bad_alloc`.
class Primitive {
 public:
  struct Created {
    std::shared_ptr<Primitive> primitive;  ///< null if oneDNN refuses
    std::string refusal;
  };
  static Created create(const Problem& problem);

  /// The reorder into a form that a primitive chose, which may be no layout.
  static Created packer(const Desc& from, const MemoryForm& to);

  const Problem& problem() const { return problem_; }

  /// oneDNN's name for the implementation.
  const std::string& kernel() const { return kernel_; }

  /// The problem's operands, with what oneDNN chose where they left it open.
  const MemoryForm& input(std::size_t index) const { return forms_[index]; }
  const MemoryForm& output(std::size_t index = 0) const { return forms_[problem_.inputs.size() + index]; }

  /// Runs, and waits. `data` follow the problem's inputs, then its outputs. Throws `std::runtime_error` if
  /// oneDNN fails.
  void execute(std::span<void* const> data, Purpose purpose = Purpose::operation);

  /// What each run allocates, such as a scratchpad.
  std::size_t temporary_bytes() const;

  /// Runs a packer into a new buffer.
  Buffer pack(void* source);

  explicit Primitive(Problem problem) : problem_(std::move(problem)) {}

 private:
  // An argument with the memory object that stands for it.
  struct Slot {
    int argument = 0;
    std::shared_ptr<dnnl_memory> memory;
    std::size_t bytes = 0;  // of a buffer that each run makes for itself
    double constant = 0;    // the bytes of a scale or a zero point
    bool is_on_host = false;
  };

  friend class Builder;

  void run(std::span<void* const> data, void* workspace);
  std::shared_ptr<Primitive> with_scales(const std::vector<float>& scales) const;

  Problem problem_;
  std::function<void(std::span<void* const>)> routine_;  // runs in place of a primitive, if it is set
  std::size_t routine_bytes_ = 0;
  std::shared_ptr<dnnl_primitive_desc> pd_;
  std::shared_ptr<dnnl_primitive> primitive_;  // from the first run on
  std::string kernel_;
  std::vector<MemoryForm> forms_;
  bool non_plain_ = false;
  std::vector<Slot> slots_;                 // the operands, then whatever else the primitive takes
  std::vector<dnnl_exec_arg_t> arguments_;  // the slots that the primitive is told of
  std::shared_ptr<Primitive> forward_;      // fills the workspace of a gradient
  std::shared_ptr<Primitive> packer_;       // brings the next into the form that the primitive dictates
  std::size_t packed_input_ = 0;
  std::optional<std::size_t> constant_input_;  // scales that 2.6 builds into a kernel
  std::vector<float> constant_scales_;         // their values in this one
  std::shared_ptr<Primitive> rescaled_;        // the same primitive for the latest other values
};

}  // namespace layoutfuzz::core::onednn
