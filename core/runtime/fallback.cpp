#include "core/faults/faults.hpp"
#include "core/onednn/observer.hpp"
#include "core/runtime/execute.hpp"
#include "core/runtime/locate.hpp"

namespace layoutfuzz::core {
namespace {

Memory plain(const Array& x) {
  const Array source =
      is_view_of_blocked(x) && faulty(Fault::fallback_blocked_view) ? mistake::as_plain(x) : x;
  return read_access(source, Layout::row_major(x.shape()), x.dtype());
}

}  // namespace

// Gives the kernel row-major memory for every array, and brings its result into the output.
void run_fallback(const Definition& definition, Output& output, std::string_view reason) {
  if (observer) observer({.kernel = "plain", .staging = definition.is_post_op, .reason = reason});
  const bool adds = output.request() == Request::add;
  const bool elementwise = definition.in_place_input == 0 && !adds;
  WriteAccess::Options options{Request::write, adds, definition.may_throw};
  std::vector<Memory> memories;
  std::vector<PlainInput> inputs;
  for (const Operand& input : definition.inputs) {
    if (!definition.reads_inputs) break;
    const Memory& memory = memories.emplace_back(plain(input.array));
    options.apart |=
        output.endangers(memory.owner, memory.layout, memory.dtype, elementwise && inputs.empty());
    inputs.push_back({memory.data, memory.dtype, input.array.shape()});
  }

  const Layout layout = Layout::row_major(definition.shape);
  const Array& out = output.settle(layout);
  const bool adds_to_blocked = adds && is_blocked(out);
  if (adds_to_blocked && faulty(Fault::fallback_add_not_loaded)) options.preload = false;
  WriteAccess access(out, layout, out.dtype(), options);
  bool in_place = elementwise && access.memory().data == memories[0].data;
  if (output.request() == Request::inplace && is_blocked(out) && elementwise &&
      faulty(Fault::fallback_inplace))
    in_place = true;
  definition.kernel(inputs, {access.memory().data, out.dtype(), definition.shape, adds, in_place});
  if (adds_to_blocked && faulty(Fault::fallback_add_not_stored)) return;
  access.commit();
}

}  // namespace layoutfuzz::core
