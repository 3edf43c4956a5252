// A body's steps become nodes.
#include <algorithm>
#include <utility>

#include "core/graph/passes.hpp"

namespace layoutfuzz::core {

using graph::Node;
using graph::Slot;

Array Trace::result(const Operation& operation, std::optional<DType> dtype, std::string_view layout) {
  return results(operation, {{operation.definition().first_wanted(), {}, Request::write, dtype, layout}})[0];
}

void Trace::into(const Operation& operation, const Array& out, Request request) {
  results(operation, {{operation.definition().first_wanted(), out, request}});
}

std::vector<Array> Trace::results(const Operation& operation, const std::vector<Destination>& destinations) {
  Node node{.definition = fitted_to(operation, destinations).definition()};
  const Definition& definition = node.definition;
  // An output with a layout would get its memory at once.
  std::vector<Destination> open = destinations;
  for (Destination& to : open) to.layout = {};
  const std::vector<Output> outputs = checked_outputs(definition, open);
  for_each_use(node, [&](const Array& x, graph::Use use) {
    plan_.slot(x);
    if (use.writes) check_writable(x);
  });

  std::vector<Array> arrays;
  unsigned wanted = 0;
  for (const Destination& to : destinations) {
    if (to.array) {
      plan_.slot(arrays.emplace_back(*to.array));
    } else {
      const Shape& shape = arrays.empty() ? definition.shape : definition.results[to.result].shape;
      const Layout layout = to.layout.empty() ? Layout::row_major(shape) : Layout::from_tag(to.layout, shape);
      arrays.push_back(plan_.add_slot(Slot::Sort::local, shape, outputs[arrays.size()].dtype(), layout));
      plan_.slot(arrays.back()).has_layout = !to.layout.empty();
    }
    if (to.array && to.request == Request::null) continue;
    // `inplace` has been checked, and promises nothing that the passes could use or would have to keep.
    node.targets.push_back(
        {arrays.back(), to.array && to.request == Request::add ? Request::add : Request::write});
    wanted |= 1U << to.result;
  }
  if (wanted == 0) return arrays;
  if (wanted != definition.wanted) node.definition = definition.narrowed_to(wanted);
  if (!definition.reads_inputs && definition.quantization.empty()) node.definition.inputs.clear();
  plan_.append(std::move(node));
  return arrays;
}

Array Trace::array(std::span<const double> values, const Shape& shape, DType dtype, std::string_view layout) {
  Array contents = Array::from(values, shape, dtype, layout);
  const Array literal = plan_.add_slot(Slot::Sort::literal, shape, dtype, contents.storage_layout());
  plan_.slot(literal).contents = std::move(contents);
  return plan_.append_copy(literal);
}

void Trace::relayout(const Array& x, std::string_view tag, const Shape& dims) {
  const Array target = plan_.slot(x).copy_of.value_or(x);
  plan_.append({Node::Sort::relayout, {"relayout", {{target}}}, {}, layout_for_storage(target, tag, dims)});
  plan_.slot(target).is_relaid = true;
}

std::vector<Array> graph::add_arguments(Plan& plan, std::span<const Array> arguments,
                                        std::span<const std::size_t> constants) {
  std::vector<Array> parameters;
  for (const Array& x : arguments) {
    const Memory& memory = storage_of(x).memory;
    const std::size_t first = first_in_storage(arguments, x);
    View view = x.view();
    view.generation = 0;
    if (first < parameters.size()) {
      view.storage = parameters[first].view().storage;
    } else {
      view.storage =
          plan.add_slot(Slot::Sort::argument, memory.layout.dims, memory.dtype, memory.layout).view().storage;
      plan.slots.back().argument = first;
    }
    parameters.emplace_back(std::move(view));
  }
  for (const std::size_t place : constants) plan.slot(parameters[place]).is_constant = true;
  return parameters;
}

}  // namespace layoutfuzz::core
