#include "harness/subjects/core/steps.hpp"

#include <algorithm>
#include <map>

#include <layoutfuzz/harness/fill.hpp>

#include "core/operators/registry.hpp"
#include "harness/lowering/types.hpp"

namespace layoutfuzz::subjects {
namespace {

using lowering::core_type;

core::Request core_request(Request request) {
  static const std::map<Request, core::Request> requests{{Request::write, core::Request::write},
                                                         {Request::inplace, core::Request::inplace},
                                                         {Request::add, core::Request::add},
                                                         {Request::null, core::Request::null}};
  return requests.at(request);
}

core::Quantization::Role core_role(Attribute::Role role) {
  using From = Attribute::Role;
  using To = core::Quantization::Role;
  static const std::map<From, To> roles{{From::scales, To::scales},
                                        {From::zero_points, To::zero_points},
                                        {From::output_scales, To::output_scales},
                                        {From::mx_scales, To::mx_scales}};
  return roles.at(role);
}

}  // namespace

core::Array core_view(const Call& call, const core::Array& x) {
  const Step& step = call.step;
  switch (step.op->form) {
    case Form::slice:
      return x.slice(step.integer("axis"), step.integer("begin"), step.integer("end"), step.integer("step"));
    case Form::at:
      return x.at(step.integer("axis"), step.integer("index"));
    case Form::reshape:
      return x.reshape(step.integers("shape"));
    case Form::permute:
      return x.permute(step.integers("order"));
    case Form::expand:
      return x.expand(step.integers("shape"));
    case Form::unfold:
      return x.unfold(step.integer("axis"), step.integer("size"), step.integer("step"));
    case Form::as_strided:
      return x.as_strided(step.integers("shape"), step.integers("strides"), step.integer("offset"));
    case Form::bitcast:
      return x.bitcast(core_type(call.output->dtype));
    default:
      throw std::logic_error(step.op->name + " is no view");
  }
}

core::Operation core_operation(const Call& call, std::span<const core::Array> operands) {
  const Step& step = call.step;
  core::Given given{
      step.op->name,
      {operands.begin(), operands.begin() + std::ssize(call.inputs)},
      call.output->shape(),
      step.place_of_result(0),
      [&](std::string_view key) -> std::string_view { return step.word(key); },
      [&](std::string_view key) -> const std::vector<double>& { return step.value(key).numbers; },
      [&](std::size_t place) { return step.input_at(place); }};
  core::Operation operation = core::registry().at(step.op->family)(given);
  auto operand = operands.begin() + std::ssize(call.inputs);
  for (const PostOp& post : step.posts) {
    if (post.name == "sum") {
      operation.then_add_output(post.parameter(0), static_cast<std::int32_t>(post.parameter(1)),
                                post.old_type ? std::optional(core_type(*post.old_type)) : std::nullopt);
    } else if (post.name == "prelu") {
      operation.then_prelu(*operand++);
    } else if (post.name == "select") {
      operation.then_select(operand[0], operand[1]);
      operand += 2;
    } else if (post.operand.empty()) {
      operation.then({core::unary_named(post.name), post.parameter(0), post.parameter(1)});
    } else {
      operation.then(core::binary_named(post.name), *operand++);
    }
  }
  for (const auto& [role, target, name, mask, groups] : step.attributes)
    operation.with({core_role(role), target, *operand++, mask, groups});
  for (const core::onednn::Mode& mode : core::onednn::modes()) {
    if (step.has(mode.name)) operation.in_mode(mode.name, step.word(mode.name));
  }
  if (step.integer("fallback") != 0) operation.through_fallback();
  return operation;
}

std::vector<core::Destination> core_destinations(const Call& call, std::span<const core::Array> operands) {
  const Step& step = call.step;
  auto existing = operands.end() - std::ranges::count(step.results, false, &Destination::is_new);
  std::vector<core::Destination> destinations;
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    core::Destination& one = destinations.emplace_back(core::Destination{step.place_of_result(i)});
    if (!call.makes(i)) one.array = *existing++;
    one.request = core_request(call.request_for(i));
    if (i > 0 || step.has("dtype")) one.dtype = core_type(call.results[i]->dtype);
  }
  destinations[0].layout = step.word("layout");
  return destinations;
}

// Arrays go by the graph's own names, since two parameters may be one array of the call.
std::vector<core::Array> trace_body(const Call& call, core::Trace& trace,
                                    std::span<const core::Array> parameters) {
  const Graph& graph = *call.step.graph;
  std::map<std::string, core::Array> arrays;
  const auto named = [&](const std::vector<std::string>& names) {
    std::vector<core::Array> found;
    found.reserve(names.size());
    for (const std::string& name : names) found.push_back(arrays.at(name));
    return found;
  };
  for (std::size_t i = 0; i < parameters.size(); ++i) arrays.emplace(graph.parameters[i], parameters[i]);
  for (std::size_t place = 0; place < graph.steps.size(); ++place) {
    const Step& own = graph.steps[place];
    const Call& inner = call.body[place];
    const std::vector<core::Array> operands = named(own.uses());
    if (own.op->computes()) {
      const std::vector<core::Array> results =
          trace.results(core_operation(inner, operands), core_destinations(inner, operands));
      for (std::size_t i = 0; i < results.size(); ++i) arrays.emplace(own.results[i].name, results[i]);
    } else if (own.op->is_view()) {
      arrays.emplace(own.result(), core_view(inner, operands[0]));
    } else if (own.op->form == Form::relayout) {
      trace.relayout(operands[0], own.word("layout"), relayout_dims(inner.step, *inner.inputs[0]));
    } else {
      const ArrayInfo& made = *inner.output;
      arrays.emplace(own.result(), trace.array(fill(inner.step, made.dtype, count(made.shape())),
                                               made.shape(), core_type(made.dtype), own.word("layout")));
    }
  }
  return named(graph.returned);
}

}  // namespace layoutfuzz::subjects
