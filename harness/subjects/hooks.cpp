#include "harness/subjects/hooks.hpp"

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "core/onednn/observer.hpp"
#include "core/onednn/primitive.hpp"
#include "harness/executor/instructions.hpp"
#include "harness/executor/kernels.hpp"
#include "harness/lowering/to_program.hpp"

namespace layoutfuzz::subjects {
namespace {

namespace dnn = core::onednn;

// More values than this would not fit a program.
constexpr Index most_traced_elements = 30'000;

// A primitive that is about to run, with the layouts that it really has, and the values where they can be
// read.
Program program_of(const dnn::Primitive& primitive, std::span<void* const> data) {
  dnn::Problem problem = primitive.problem();
  const dnn::Kind& kind = *problem.recipe.kind;
  const std::size_t inputs = problem.inputs.size();
  lowering::Held held{{}, kind.in_place >= 0 && data[kind.in_place] == data[inputs]};
  Index elements = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const bool is_input = i < inputs, is_weights = kind.has_weights() && i == 1;
    const dnn::MemoryForm& form = is_input ? primitive.input(i) : primitive.output(i - inputs);
    if (!is_weights) (is_input ? problem.inputs[i] : problem.outputs[i - inputs]).desc = form;
    std::vector<double>& values = held.values.emplace_back();
    if ((elements += count(form.dims)) > most_traced_elements) continue;
    if (form.layout) {
      values =
          contents_of(lowering::raw_of(static_cast<std::byte*>(data[i]), form.dtype, *form.layout)).values;
      continue;
    }
    // Only oneDNN can read these weights. No int8 kernel saturates on small even numbers.
    for (Index element = 0; element < count(form.dims); ++element)
      values.push_back(static_cast<double>(element % 13 * 2 - 12));
  }
  if (!problem.output().layout)
    throw lowering::Unrunnable{"it packs weights, which their primitive's step does too"};
  return lowering::to_program(problem, held);
}

void observe(const core::Launch& launch) {
  note_kernel(launch.kernel, launch.staging, launch.non_plain);
  executor::name_operands(launch);
  if (!probe().trace || launch.primitive == nullptr) return;
  try {
    probe().trace(print(program_of(*launch.primitive, launch.data)));
  } catch (const lowering::Unrunnable&) {
    probe().trace("");
  }
}

}  // namespace

Hooks::Hooks(bool aligned)
    : earlier_allocator_(core::set_allocator([aligned](std::size_t bytes, std::size_t alignment) {
        return guarded_buffer(bytes, aligned ? alignment : 1);
      })) {
  core::observer = observe;
  static const executor::Inspector check = executor::instruction_check(executor::local()->library());
  executor::watch_kernels(check, note_illegal_instruction);
}

Hooks::~Hooks() {
  executor::watch_kernels({}, note_illegal_instruction);
  core::observer = nullptr;
  core::set_allocator(std::move(earlier_allocator_));
}

}  // namespace layoutfuzz::subjects
