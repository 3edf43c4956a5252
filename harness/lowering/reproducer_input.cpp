#include "harness/lowering/reproducer_input.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <layoutfuzz/harness/compare.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "harness/oracle/expect_call.hpp"

namespace layoutfuzz::lowering {
namespace {

dnn::Desc listed(dnn::Desc desc, const std::vector<std::string>& tags) {
  if (desc.layout && desc.layout->blocks.empty() &&
      !std::binary_search(tags.begin(), tags.end(), desc.layout->tag))
    desc.layout->tag.clear();
  return desc;
}

void flatten(ReproducerInput::Operand& operand, const Situation& situation) {
  operand.flat = operand.desc;
  if (!operand.desc.layout || (operand.desc.derivations.empty() && !operand.desc.layout->tag.empty())) return;
  const auto [layout, origin] = situation.place(operand.desc);
  const std::optional<core::Layout> tagged = layout.tagged();
  operand.flat =
      dnn::Desc::of(operand.desc.dtype, tagged && tagged->strides == layout.strides ? *tagged : layout);
  operand.origin = origin;
}

// What a `read` or a `relayout` of `x` should give.
std::vector<reference::Interval> copy_of(const ArrayInfo& x, const Checker& checker,
                                         const Expected& storage) {
  const std::vector<bool>& defined = checker.storage(x).defined;
  std::vector<reference::Interval> allowed;
  x.view.for_each([&](Index position) {
    const double value = defined.empty() || defined[position] ? storage.values[position] : std::nan("");
    allowed.push_back({value, value});
  });
  return allowed;
}

std::vector<reference::Interval> allowed_for(const reference::Result& expected, DType type) {
  const reference::Interval range = stored_range(expected, type);
  std::vector<reference::Interval> all;
  for (const reference::Number& number : expected.numbers) {
    reference::Interval allowed{number.value, number.value};
    if (number.specified()) {
      allowed = storable(number, type);
      allowed = {std::max(allowed.low, range.low), std::min(allowed.high, range.high)};
    }
    all.push_back(allowed);
  }
  return all;
}

}  // namespace

std::vector<const ReproducerInput::Operand*> ReproducerInput::all(dnn::Argument argument) const {
  std::vector<const Operand*> found;
  for (const Operand& operand : operands) {
    if (operand.argument == argument && !operand.attribute) found.push_back(&operand);
  }
  return found;
}

ReproducerInput reproducer_input_of(const Plan& plan, const Call& call, const Checker& checker,
                                    const Situation& situation,
                                    const std::function<Raw(const ArrayInfo&)>& inspect,
                                    const std::vector<std::string>& tags) {
  const bool copies = !call.step.op->computes() && !call.step.op->is_call();
  ReproducerInput context{plan.problem};
  std::vector<Expected> storages(checker.arrays().size());
  for (const ArrayInfo* array : call.operands())
    storages[array->storage].values = contents_of(inspect(*array)).values;
  // By storage. An operand whose rows are moved apart has a buffer of its own, so its offset counts too.
  std::map<std::pair<int, Index>, std::size_t> buffers;
  for (const auto& [desc, array, offset, contents, rows] : plan.operands) {
    const std::size_t i = context.operands.size(), inputs = plan.problem.inputs.size();
    const dnn::Operand& asked = i < inputs ? plan.problem.inputs[i] : plan.problem.outputs[i - inputs];
    const bool is_sparse = rows.count > 0;
    const auto [entry, is_new] = buffers.emplace(
        std::pair(array != nullptr ? array->storage : -1 - static_cast<int>(i), is_sparse ? offset : -1),
        context.buffers.size());
    if (is_new && is_sparse) {
      context.buffers.push_back(
          {array->name, desc, reference::gather(storages[array->storage].values, array->view).values});
    } else if (!contents.empty()) {
      context.buffers.push_back({"reductions", desc, contents});
    } else if (array == nullptr) {
      context.buffers.push_back({copies ? call.inputs[0]->name + "_copy" : plan.results[i - inputs]->name,
                                 listed(desc.layout ? dnn::Desc::of(desc.dtype, *desc.layout) : desc, tags)});
    } else if (is_new) {
      const core::Layout& layout = situation.layout_of(*array);
      context.buffers.push_back(
          {array->root().name,
           listed(describe(array->dtype, layout, core::with_rank(layout.dims, 1)).desc, tags),
           storages[array->storage].values});
    }
    flatten(
        context.operands.emplace_back(ReproducerInput::Operand{
            asked.argument, listed(desc, tags), entry->second, is_sparse ? 0 : offset, plan.packs && i == 1}),
        situation);
    context.operands.back().attribute = asked.attribute;
    context.buffers[entry->second].desc.compensation = desc.compensation;
    context.is_sparse = context.is_sparse || is_sparse;
  }
  const auto note = [&](std::size_t output, std::vector<reference::Interval> allowed) {
    const Described& x = plan.outputs()[output];
    const bool is_whole = x.array == nullptr || x.rows.count > 0;
    context.written.push_back({context.outputs()[output].buffer,
                               is_whole ? reference::View::whole(x.desc.dims) : x.array->view,
                               std::move(allowed)});
  };
  if (copies) {
    const ArrayInfo& x = *plan.operands[0].array;
    note(0, copy_of(x, checker, storages[x.storage]));
  } else if (call.step.op->is_call()) {
    const CallExpectation expected(call, storages, true);
    for (std::size_t i = 0; i < plan.results.size(); ++i)
      note(i, allowed_for(expected.of(*plan.results[i]), plan.results[i]->dtype));
  } else {
    const Expectation expected = expect(call, storages).value();
    context.wild = expected.wild;
    for (std::size_t i = 0; i < plan.results.size(); ++i)
      note(i, allowed_for(expected.results[i], plan.results[i]->dtype));
    if (const ArrayInfo* scales = call.written_scales())
      context.written.push_back({buffers.at({scales->storage, -1}), scales->view,
                                 allowed_for(expected.results.back(), scales->dtype)});
  }
  return context;
}

}  // namespace layoutfuzz::lowering
