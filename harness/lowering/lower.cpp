#include "harness/lowering/lower.hpp"

#include <layoutfuzz/harness/tags.hpp>

#include "core/problem/attributes.hpp"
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
    if (step.op->key(name)->type == Key::Type::word) {
      recipe.set(name, Index{step.choice(name)});
    } else if (std::holds_alternative<Index>(type)) {
      recipe.set(name, name == "axis" ? Signature{step, {x}}.axis() : step.integer(name));
    }
    if (std::holds_alternative<float>(type)) recipe.set(name, step.real(name));
    if (std::holds_alternative<Shape>(type)) recipe.set(name, spatial_key(step, name, x.size() - 2));
    if (std::holds_alternative<std::vector<float>>(type))
      recipe.set(name, std::vector<float>(numbers.begin(), numbers.end()));
  }
  recipe.training = !recipe.has("propagation") &&
                    (step.word("propagation") == "training" || step.op->name.ends_with("_training"));
  for (const dnn::Mode& mode : dnn::modes()) {
    if (step.has(mode.name)) recipe.set_mode(mode.name, step.word(mode.name));
  }
}

std::vector<dnn::Post> posts_of(const Step& step) {
  std::vector<dnn::Post> posts;
  for (const PostOp& post : step.posts) {
    const Step alone{.op = find_operator(post.name)};
    posts.push_back({post.name == "sum"     ? "sum"
                     : post.name == "prelu" ? "binary_prelu"
                                            : bridge_of(*alone.op)->algorithm_of(alone),
                     post.parameter(0), post.parameter(1),
                     post.old_type ? std::optional(core_type(*post.old_type)) : std::nullopt});
  }
  if (step.request == Request::add) posts.push_back({"sum", 1});
  return posts;
}

// It is left open if it is new and the step names no layout, which a reorder, a graph, a routine and run-time
// dims need.
Described result_of(const Call& call, std::size_t index, const dnn::Recipe& recipe, const Shape& dims,
                    const Situation& situation) {
  const ArrayInfo& out = *call.results[index];
  const std::string tag = index == 0 ? call.step.word("layout") : "";
  if (!call.makes(index)) return describe(out, dims, situation);
  const bool is_one_primitive = !recipe.kind->is_pattern && !recipe.kind->is_routine;
  if (tag.empty() && !recipe.is("reorder") && is_one_primitive && recipe.mode("runtime") == "none")
    return {{core_type(out.dtype), dims}};
  return describe(
      out.dtype,
      tag.empty() ? core::Layout::row_major(out.shape()) : core::Layout::from_tag(tag, out.shape()), dims);
}

// The docs allow one overlap: some primitives may write over one input, under the very same descriptor.
void check_overlap(const Plan& plan, const Described& out, const Situation& situation) {
  const dnn::Kind& kind = *plan.problem.recipe.kind;
  for (const Described& x : plan.operands) {
    if (&x == &out || x.array == nullptr || out.array == nullptr || x.array->storage != out.array->storage)
      continue;
    const dnn::Place read = situation.place(x.desc), written = situation.place(out.desc);
    const Index first_read = x.offset + read.origin, first_written = out.offset + written.origin;
    if (first_read >= first_written + written.layout.span() ||
        first_written >= first_read + read.layout.span())
      continue;
    if (&x - plan.operands.data() != kind.in_place || &out != plan.outputs().data() ||
        plan.problem.outputs[0].argument != kind.outputs[0] || x.offset != out.offset ||
        read.origin != written.origin || !read.layout.matches(written.layout))
      throw Unrunnable{"oneDNN's docs forbid this overlap"};
  }
}

// For what has no descriptor when the primitive is made, and so must lie just as the docs say.
Described in_layout(const Described& x, const core::Layout& wanted, const char* what,
                    const Situation& situation) {
  Described strided = by_strides(x, situation);
  if (!strided.desc.layout->matches(wanted)) throw Unrunnable{std::string("oneDNN's docs want ") + what};
  strided.desc = dnn::Desc::of(x.desc.dtype, wanted);
  return strided;
}

void add_input(Plan& plan, dnn::Argument argument, Described x,
               std::optional<dnn::Attribute> attribute = {}) {
  plan.problem.inputs.push_back({argument, x.desc, std::move(attribute)});
  plan.operands.push_back(std::move(x));
}

void add_post_operands(Plan& plan, const Call& call, std::size_t rank, const Situation& situation) {
  auto array = call.post_operands.begin();
  for (const dnn::Post& post : plan.problem.posts) {
    for (std::size_t left = post.operands(); left > 0; --left, ++array) {
      const Shape dims = core::with_rank((*array)->shape(), rank);
      Described x = describe(**array, dims, situation);
      if (post.is_prelu() && (*array)->dtype != DType::f32)
        throw Unrunnable{"oneDNN's docs want the slopes of a post-op in f32"};
      if (post.is_prelu())
        x = in_layout(x, core::Layout::from_tag(channels_last_tag(rank), dims),
                      "the slopes of a post-op dense, with channels last", situation);
      add_input(plan, dnn::Argument::post, std::move(x));
    }
  }
}

// `dims` are those of the inputs and of the result.
void add_attributes(Plan& plan, const Call& call, const std::vector<Shape>& dims,
                    const Situation& situation) {
  const dnn::Kind& kind = *plan.problem.recipe.kind;
  for (std::size_t i = 0; i < call.step.attributes.size(); ++i) {
    const Attribute& given = call.step.attributes[i];
    const ArrayInfo& array = *call.attribute_operands[i];
    const bool of_result = given.target == Attribute::of_result;
    const dnn::Argument argument = of_result ? dnn::Argument::dst : kind.input(given.target);
    const std::optional<dnn::Attribute> attribute =
        dnn::seen_under({problem_role(given.role), given.mask, given.groups,
                         argument == dnn::Argument::multiple_src ? given.target : 0},
                        call.target_of(given).shape(), of_result ? dims.back() : dims[given.target]);
    if (!attribute) throw Unrunnable{"no mask says these scales or zero points over the primitive's dims"};
    const Shape own = core::with_rank(array.shape(), 1);
    Described x = in_layout(describe(array, own, situation), core::Layout::row_major(own),
                            "scales and zero points dense and row-major", situation);
    x.desc = dnn::Desc::of(x.desc.dtype, core::Layout::row_major({count(own)}));
    add_input(plan, argument, std::move(x), attribute);
  }
}

void add_reductions(Plan& plan, const ArrayInfo& source, Index group, const Situation& situation) {
  const std::vector<double> values = situation.values_of(source);
  if (values.empty() || !is_int8(source.dtype))
    throw Unrunnable{"oneDNN takes reductions only of an int8 source with elements"};
  std::vector<double> sums(values.size() / group);
  for (std::size_t i = 0; i < values.size(); ++i) sums[i / group] += values[i];
  const dnn::Desc desc = dnn::Desc::of(core::DType::s32, core::Layout::row_major({std::ssize(sums)}));
  const int every_axis = (1 << plan.operands[0].desc.dims.size()) - 1;
  add_input(plan, dnn::Argument::src, {.desc = desc, .contents = std::move(sums)},
            {{dnn::Attribute::Role::reductions, every_axis, {1, group}}});
}

void add_compensation(Described& x, const Step& step, const char* key) {
  const std::string& word = step.word(key);
  if (word.empty() || word == "none") return;
  const auto mask = static_cast<int>(std::min<Index>(step.integer("compensation_mask"), 1 << max_rank));
  const bool is_whole = x.offset == 0 && x.desc.derivations.empty() && !x.desc.layout->tag.empty() &&
                        (x.array == nullptr || x.array->is_whole());
  if (!is_whole || x.desc.dtype != core::DType::s8 || mask >> x.desc.dims.size() != 0 ||
      count(x.desc.dims) == 0)
    throw Unrunnable{"only a whole array of s8 has compensation, along axes of its own"};
  x.desc.compensation = {word != "zero_point" ? mask : 0, word != "signed" ? mask : 0};
}

void check_runtime_dims(const Plan& plan) {
  const dnn::Problem& problem = plan.problem;
  const Shape &a = problem.inputs[0].desc.dims, &b = problem.inputs[1].desc.dims;
  if (problem.recipe.mode("runtime").starts_with('b') && !std::equal(a.begin(), a.end() - 2, b.begin()))
    throw Unrunnable{"oneDNN's docs let no run-time dim broadcast"};
}

void check_pointer(const Described& x) {
  if (has_four_bits(x.desc.dtype) && x.offset % 2 != 0)
    throw Unrunnable{"no pointer names the second half of a byte"};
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
  if (step.request == Request::add && step.results.size() > 1)
    throw Unrunnable{"a primitive with several results adds to none"};
  Plan plan{{dnn::Recipe(bridge->kind, bridge->algorithm_of(step)), {}, {}, posts_of(step)}};
  dnn::Problem& problem = plan.problem;
  const dnn::Kind& kind = *problem.recipe.kind;
  take_keys(call, problem.recipe);
  if (step.word("relu") == "flag" && problem.posts == std::vector{dnn::Post{"eltwise_relu"}}) {
    problem.posts.clear();
    problem.recipe.set("activation", Index{1});
  }

  std::vector<Shape> dims;
  for (const ArrayInfo* input : call.inputs) dims.push_back(core::with_rank(input->shape(), 1));
  dims.push_back(core::with_rank(call.output->shape(), 1));
  if (bridge->lower != nullptr) bridge->lower(step, problem.recipe, dims);

  const auto as_taken = [&](Described x) {
    return kind.takes_strides() ? by_strides(std::move(x), situation) : x;
  };
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    Described x = as_taken(describe(*call.inputs[i], dims[i], situation));
    add_compensation(x, step, "src_compensation");
    add_input(plan, kind.input(step.place_of_input(i)), std::move(x));
  }
  add_post_operands(plan, call, dims.back().size(), situation);
  add_attributes(plan, call, dims, situation);
  if (step.has("reductions") && step.integer("reductions") > 0)
    add_reductions(plan, *call.inputs[0], step.integer("reductions"), situation);
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    const Shape own = i == 0                            ? dims.back()
                      : problem.recipe.is("prelu_grad") ? dims[1]
                                                        : core::with_rank(call.results[i]->shape(), 1);
    Described& out = plan.operands.emplace_back(as_taken(result_of(call, i, problem.recipe, own, situation)));
    if (kind.takes_strides() && out.array == nullptr)
      out.desc.layout = out.desc.layout->tagged(step.word("layout"));
    add_compensation(out, step, "dst_compensation");
    problem.outputs.push_back({kind.outputs[step.place_of_result(i)], out.desc});
  }

  plan.packs = kind.has_weights() && step.word("weights") == "any";
  if (plan.packs) problem.inputs[1].desc = {problem.inputs[1].desc.dtype, dims[1]};
  if ((kind.has_weights() || kind.is_pattern) && count(dims[1]) == 0)
    throw Unrunnable{"oneDNN's docs forbid weights of zero size"};
  if (kind.is_pattern && !problem.posts.empty())
    throw Unrunnable{"oneDNN's docs list no post-op for the graph"};
  if (problem.recipe.is("matmul")) check_runtime_dims(plan);
  for (const Described& x : plan.operands) {
    check_pointer(x);
    if (problem.writes(&x - plan.operands.data())) check_overlap(plan, x, situation);
  }
  if (kind.name.starts_with("resample") && problem.output().layout)
    check_same_tag(plan.operands[0].desc, problem.output(), situation);
  widen_gaps(plan, step.integer("span"), situation);
  plan.results.assign(call.results.begin(), call.results.begin() + std::ssize(step.results));
  return plan;
}

Plan lower_copy(const ArrayInfo& x, const core::Layout& layout, const Situation& situation) {
  const Described from = describe(x, layout.dims, situation), to = describe(x.dtype, layout, layout.dims);
  check_pointer(from);
  return {dnn::reorder_problem(from.desc, to.desc), {from, to}, false, {&x}};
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
