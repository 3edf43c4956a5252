#pragma once

#include <optional>

#include "core/runtime/cache.hpp"
#include "core/runtime/definition.hpp"

namespace layoutfuzz::core {

/// Where a result goes: into an array, or into a new one that is made when the result's layout is known.
class Output {
 public:
  Output(const Array& existing, Request request);
  Output(Shape shape, DType dtype, std::optional<Layout> layout);

  DType dtype() const { return dtype_; }
  Request request() const { return request_; }

  /// The array, if it exists yet.
  const std::optional<Array>& array() const { return array_; }

  /// The array, which is made in `layout` if it does not exist yet.
  const Array& settle(const Layout& layout);

  /// Whether writing the array where it lies would overwrite an input with those bytes, layout and type.
  /// With `elementwise`, it does no harm if they are the very same memory.
  bool endangers(const Buffer& bytes, const Layout& layout, DType dtype, bool elementwise) const;

 private:
  Shape shape_;  // of an array that is still to be made
  DType dtype_;
  Request request_ = Request::write;
  std::optional<Array> array_;
};

/// The array that a primitive reads for one of an operator's inputs.
Array source_of(const Definition& definition, const Operand& input);

/// The best sound primitive for an operator and its outputs. It takes the inputs, then the operands of
/// post-ops, then scales and zero points.
onednn::Choice choose_primitive(const Definition& definition, std::span<const Output> outputs);

/// The same for any values. It reads no element, so the arrays may be stand-ins.
onednn::Choice choose_for_any_values(const Definition& definition, std::span<const Output> outputs);

/// The primitive that `run` will take unless the values are against it. Null if there is none.
std::shared_ptr<onednn::Primitive> foreseen_primitive(const Definition& definition,
                                                      std::span<const Output> outputs);

/// The operation for just the results that have a destination, and for the shape of a copy's output.
Operation fitted_to(const Operation& operation, std::span<const Destination> destinations);

/// Throws unless the destinations, one for each result that is wanted, fit the operator.
std::vector<Output> checked_outputs(const Definition& definition, std::span<const Destination> destinations);

/// Runs an operator in the best way that there is.
void run(const Definition& definition, Output& output);
void run(const Definition& definition, std::span<Output> outputs);

/// What a graph keeps of one of its steps from call to call.
struct Kept {
  struct Operand {
    bool is_constant = false;
    Buffer copy = {};  ///< of a constant that the primitive does not take as it lies
  };

  std::shared_ptr<onednn::Primitive> primitive;
  std::vector<Operand> operands;  ///< in the primitive's order, or none

  void forget_operands() {
    for (Operand& operand : operands) operand.copy.reset();
  }
};

/// Runs the kept primitive, or else as `run` does.
void run(const Definition& definition, std::span<Output> outputs, Kept& kept);

/// Runs an operator through oneDNN. If no sound primitive can, it writes nothing, and gives the reason.
std::optional<std::string_view> run_primitive(const Definition& definition, std::span<Output> outputs);

/// Runs an operator's plain kernel.
void run_fallback(const Definition& definition, Output& output, std::string_view reason);

/// Runs an operator without its post-ops, and then those as operators.
void run_unfused(const Definition& definition, Output& output);

/// Whether a sound reorder makes that form, which is no layout.
bool can_pack(const onednn::MemoryForm& desc);

/// `weights` in the form `desc`, from the storage's cache if they were packed so before. Null if oneDNN
/// cannot pack them.
Buffer packed_weights(const Array& weights, const onednn::MemoryForm& desc);

}  // namespace layoutfuzz::core
