#include "core/faults/faults.hpp"
#include "core/onednn/observer.hpp"
#include "core/runtime/execute.hpp"
#include "core/runtime/locate.hpp"
#include "core/runtime/walk.hpp"

namespace layoutfuzz::core {
namespace {

Memory plain(const Array& x) {
  const Array source =
      is_view_of_blocked(x) && faulty(Fault::fallback_blocked_view) ? mistake::as_plain(x) : x;
  return read_access(source, Layout::row_major(x.shape()), x.dtype());
}

// Gives `kernel` row-major memory for every array, and brings its result into the output.
void run_kernel(const Definition& definition, Output& output) {
  const bool adds = output.request() == Request::add;
  const bool elementwise = definition.in_place_input == 0 && !adds;
  WriteAccess::Options options{Request::write, adds, definition.may_throw};
  std::vector<Memory> memories;
  std::vector<PlainInput> inputs;
  for (const Operand& input : definition.inputs) {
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

}  // namespace

void run_fallback(const Definition& definition, Output& output) {
  if (observer) observer({"plain"});
  run_kernel(definition, output);
}

void run_posts(const Definition& definition, const Array& unfused, Output& output) {
  // One input for the result so far, then one for each array that a post-op reads.
  Definition chain{definition.name, {{unfused}}, definition.shape};
  for (const PostOp& post : definition.posts) {
    if (post.fused.is_sum()) chain.inputs.push_back({*output.array()});
    for (const Array& operand : post.operands) chain.inputs.push_back({operand});
  }
  chain.kernel = [&](std::span<const PlainInput> inputs, const PlainOutput& out) {
    std::vector<Walk> walks;
    for (const PlainInput& input : inputs) walks.push_back(Walk::broadcasting(input.shape, out.shape));
    for (Index i = 0, size = count(out.shape); i < size; ++i) {
      double value = inputs[0][i];
      std::size_t used = 0;
      const auto next = [&](std::optional<DType> as = {}) {
        const PlainInput& input = inputs[++used];
        return load(as.value_or(input.dtype), input.data, walks[used].next());
      };
      for (const auto& [fused, operands, unary, binary] : definition.posts) {
        if (fused.is_eltwise()) {
          value = apply(Activation{unary, fused.alpha, fused.beta}, value);
        } else if (operands.empty()) {
          value += fused.alpha * (next(fused.old_type) - fused.beta);
        } else if (const double other = next(); operands.size() == 2) {
          value = next() != 0 ? value : other;
        } else {
          value = fused.is_prelu() ? (value > 0 ? value : value * other) : apply(binary, value, other);
        }
      }
      out.put(i, value);
    }
  };
  run_kernel(chain, output);
}

}  // namespace layoutfuzz::core
