#include "harness/lowering/lower.hpp"

#include "harness/language/operators/sliding.hpp"
#include "harness/lowering/bridge.hpp"

namespace layoutfuzz::lowering {
namespace {

// Each parameter is the key of its name, if the operator has that.
void take_keys(const Call& call, dnn::Recipe& recipe) {
  const Step& step = call.step;
  const Shape& x = call.inputs[0]->shape();
  for (const auto& [name, type] : recipe.kind->parameters) {
    if (step.op->key(name) == nullptr) continue;
    const std::vector<double>& numbers = step.value(name).numbers;
    if (std::holds_alternative<Index>(type))
      recipe.set(name, name == "axis" ? Signature{step, {x}}.axis() : step.integer(name));
    if (std::holds_alternative<float>(type)) recipe.set(name, step.real(name));
    if (std::holds_alternative<Shape>(type)) recipe.set(name, spatial_key(step, name, x.size() - 2));
    if (std::holds_alternative<std::vector<float>>(type))
      recipe.set(name, std::vector<float>(numbers.begin(), numbers.end()));
  }
}

std::vector<dnn::Post> posts_of(const Step& step) {
  std::vector<dnn::Post> posts;
  for (const PostOp& post : step.posts) {
    const Step alone{.op = find_operator(post.name)};
    posts.push_back({post.name == "sum" ? "sum" : bridge_of(*alone.op)->algorithm_of(alone),
                     post.parameter(0), post.parameter(1)});
  }
  if (step.request == Request::add) posts.push_back({"sum", 1});
  return posts;
}

// It is left open if it is new and the step names no layout, which a reorder must have.
Described result_of(const Call& call, const dnn::Recipe& recipe, const Shape& dims,
                    const Situation& situation) {
  const ArrayInfo& out = *call.output;
  const std::string& tag = call.step.word("layout");
  if (!call.makes_output()) return describe(out, dims, situation);
  if (tag.empty() && !recipe.is("reorder")) return {{core_type(out.dtype), dims}};
  return describe(
      out.dtype,
      tag.empty() ? core::Layout::row_major(out.shape()) : core::Layout::from_tag(tag, out.shape()), dims);
}

// The docs allow one overlap: some primitives may write over one input, under the very same descriptor.
void check_overlap(const Plan& plan, const Situation& situation) {
  const Described& out = plan.operands.back();
  const dnn::Kind& kind = *plan.problem.recipe.kind;
  for (std::size_t i = 0; i + 1 < plan.operands.size(); ++i) {
    const Described& x = plan.operands[i];
    if (x.array->storage != out.array->storage) continue;
    const dnn::Place read = situation.place(x.desc), written = situation.place(out.desc);
    const Index first_read = x.offset + read.origin, first_written = out.offset + written.origin;
    if (first_read >= first_written + written.layout.span() ||
        first_written >= first_read + read.layout.span())
      continue;
    if (static_cast<int>(i) != kind.in_place || plan.problem.outputs[0].argument != kind.outputs[0] ||
        x.offset != out.offset || read.origin != written.origin || !read.layout.matches(written.layout))
      throw Unrunnable{"oneDNN's docs forbid this overlap"};
  }
}

void check_same_tag(const dnn::Desc& x, const dnn::Desc& y, const Situation& situation) {
  const std::optional<core::Layout> from =
      situation.place(x).layout.tagged(x.layout->dims == x.dims ? x.layout->tag : "");
  if (!from || !situation.place(y).layout.matches(core::Layout::from_tag(from->tag, y.dims)))
    throw Unrunnable{"oneDNN's docs want one tag for the source and the result of a resampling"};
}

Plan lower_computation(const Call& call, const Situation& situation) {
  const Step& step = call.step;
  const Bridge* bridge = bridge_of(*step.op);
  if (bridge == nullptr || step.integer("fallback") != 0)
    throw Unrunnable{"the step asks for a plain kernel"};
  if (step.request == Request::null) throw Unrunnable{"a primitive has no null request"};
  Plan plan{{dnn::Recipe(bridge->kind, bridge->algorithm_of(step)), {}, {}, posts_of(step)}};
  dnn::Problem& problem = plan.problem;
  const dnn::Kind& kind = *problem.recipe.kind;
  take_keys(call, problem.recipe);

  std::vector<Shape> dims;
  for (const ArrayInfo* input : call.inputs) dims.push_back(core::with_rank(input->shape(), 1));
  dims.push_back(core::with_rank(call.output->shape(), 1));
  if (bridge->lower != nullptr) bridge->lower(step, problem.recipe, dims);

  const auto add = [&](dnn::Argument argument, const ArrayInfo& array, const Shape& seen_as) {
    problem.inputs.push_back(
        {argument, plan.operands.emplace_back(describe(array, seen_as, situation)).desc});
  };
  for (std::size_t i = 0; i < call.inputs.size(); ++i) add(kind.input(i), *call.inputs[i], dims[i]);
  for (const ArrayInfo* array : call.post_operands)
    add(dnn::Argument::post, *array, core::with_rank(array->shape(), dims.back().size()));
  const Described& out = plan.operands.emplace_back(result_of(call, problem.recipe, dims.back(), situation));
  problem.outputs.push_back({kind.outputs[output_of(*step.op, kind)], out.desc});

  plan.packs = kind.has_weights() && step.word("weights") == "any";
  if (plan.packs) problem.inputs[1].desc = {problem.inputs[1].desc.dtype, dims[1]};
  if (kind.has_weights() && count(dims[1]) == 0)
    throw Unrunnable{"oneDNN's docs forbid weights of zero size"};
  if (out.array != nullptr) check_overlap(plan, situation);
  if (problem.recipe.is("resample") && out.desc.layout)
    check_same_tag(plan.operands[0].desc, out.desc, situation);
  return plan;
}

Plan lower_copy(const ArrayInfo& x, const core::Layout& layout, const Situation& situation) {
  const Described from = describe(x, layout.dims, situation), to = describe(x.dtype, layout, layout.dims);
  return {dnn::reorder_problem(from.desc, to.desc), {from, to}};
}

}  // namespace

Plan lower_read(const ArrayInfo& array, const Situation& situation) {
  return lower_copy(array, core::Layout::row_major(core::with_rank(array.shape(), 1)), situation);
}

Plan lower(const Call& call, const Situation& situation) {
  const Step& step = call.step;
  if (step.op->computes()) return lower_computation(call, situation);
  if (step.op->form == Form::read) return lower_read(*call.inputs[0], situation);
  if (step.op->form != Form::relayout) throw Unrunnable{"the step runs no primitive"};
  const ArrayInfo& x = *call.inputs[0];
  return lower_copy(x.root(), core::Layout::from_tag(step.word("layout"), relayout_dims(step, x)), situation);
}

}  // namespace layoutfuzz::lowering
