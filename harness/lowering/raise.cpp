#include "harness/lowering/raise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/lowering/bridge.hpp"

namespace layoutfuzz::lowering {
namespace {

// The step of an operator, with its mode, that runs that algorithm and gives that output.
Step step_for(std::string_view kind, std::string_view algorithm, std::optional<dnn::Argument> output = {}) {
  const dnn::Kind& row = dnn::kind_named(kind);
  for (const Operator& op : operators()) {
    const Bridge* bridge = op.computes() ? bridge_of(op) : nullptr;
    if (bridge == nullptr || bridge->kind != kind || (output && row.outputs[output_of(op, row)] != output))
      continue;
    const Key* modes = op.key("mode");
    for (const std::string_view mode :
         modes != nullptr ? modes->choices : std::vector<std::string_view>{""}) {
      Step step{.op = &op};
      if (modes != nullptr) step.set_word("mode", mode);
      if (bridge->algorithm_of(step) == algorithm) return step;
    }
  }
  throw Unrunnable{"the language has no " + std::string(kind) + " " + std::string(algorithm)};
}

// The shortest decimal that rounds to it, so that 0.1 is printed so.
double shortest(float value) { return std::stod(fmt::to_string(value)); }

void give_keys(const dnn::Recipe& recipe, Step& step) {
  for (const dnn::Named& parameter : recipe.kind->parameters) {
    if (step.op->key(parameter.name) == nullptr) continue;
    std::vector<double>& numbers = step.keys[std::string(parameter.name)].numbers;
    const dnn::Parameter& value = recipe[parameter.name];
    if (const auto* integer = std::get_if<Index>(&value)) numbers = {static_cast<double>(*integer)};
    if (const auto* real = std::get_if<float>(&value)) numbers = {shortest(*real)};
    if (const auto* dims = std::get_if<Shape>(&value)) numbers.assign(dims->begin(), dims->end());
    if (const auto* reals = std::get_if<std::vector<float>>(&value))
      std::transform(reals->begin(), reals->end(), std::back_inserter(numbers), shortest);
  }
}

// Writes the steps that make a problem's operands.
class Arrays {
 public:
  // An array of `shape` that the bare subject describes as `desc`.
  std::string make(const dnn::Desc& desc, const Shape& shape, const std::vector<double>& values) {
    const core::Layout layout = desc.layout.value_or(core::Layout::row_major(shape));
    const std::size_t first = program.steps.size();
    std::string name =
        layout.tag.empty() ? strided(desc.dtype, layout) : storage(desc.dtype, layout.dims, layout.tag);
    for (const dnn::Derivation& derivation : desc.derivations) name = derived(name, derivation);
    name = reshaped(name, shape);
    if (!values.empty()) fill(program.steps[first], *checker_.find(name), values);
    return name;
  }

  std::string add(Step step) {
    if (step.out.empty()) step.result = "x" + std::to_string(program.steps.size());
    checker_.add(step);
    return program.steps.emplace_back(std::move(step)).result;
  }

  Program program;

 private:
  std::string storage(core::DType dtype, const Shape& dims, const std::string& tag) {
    if (!tag.empty() && !canonical_tag(tag)) throw Unrunnable{"the language has no tag " + tag};
    Step step = make_step("array");
    step.set("shape", dims).set_word("dtype", name_of(dtype));
    if (!tag.empty()) step.set_word("layout", tag);
    return add(std::move(step));
  }

  std::string slice(const std::string& name, Index axis, Index begin, Index end, Index step,
                    const char* via) {
    Step made = make_step("slice", {name});
    made.set("axis", Shape{axis}).set("begin", Shape{begin}).set("end", Shape{end}).set("step", Shape{step});
    return add(made.set_word("via", via));
  }

  // A larger array in the order of the strides, and slices of it.
  std::string strided(core::DType dtype, const core::Layout& layout) {
    if (!layout.blocks.empty()) throw Unrunnable{"the language has no strides between blocks"};
    Shape order(layout.dims.size());  // the innermost axis first
    std::iota(order.rbegin(), order.rend(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
      return std::pair(layout.strides[a], layout.dims[a]) < std::pair(layout.strides[b], layout.dims[b]);
    });
    Shape dims = layout.dims, steps(dims.size(), 1);
    std::string tag;
    Index unit = 1;
    for (auto axis = order.begin(); axis != order.end(); unit *= std::max<Index>(dims[*axis++], 1)) {
      Index outer = 0;
      for (auto later = axis + 1; later != order.end(); ++later)
        outer = std::gcd(outer, layout.strides[*later]);
      if (layout.dims[*axis] > 1) steps[*axis] = std::max<Index>(layout.strides[*axis] / unit, 1);
      dims[*axis] = std::max(outer / unit, (layout.dims[*axis] - 1) * steps[*axis] + 1);
      tag.insert(0, 1, static_cast<char>('a' + *axis));
    }
    std::string name = storage(dtype, dims, tag);
    for (Index axis = 0; axis < std::ssize(dims); ++axis) {
      const Index end = std::max<Index>((layout.dims[axis] - 1) * steps[axis] + 1, 0);
      if (dims[axis] != layout.dims[axis]) name = slice(name, axis, 0, end, steps[axis], "pointer");
    }
    return name;
  }

  // The language reshapes no view with gaps. Lowering does, where it adds a dim of 1 or splits off the
  // groups.
  std::string reshaped(const std::string& name, const Shape& shape) {
    const ArrayInfo& array = *checker_.find(name);
    if (array.shape() == shape || !array.view.contiguous()) return name;
    return add(make_step("reshape", {name}).set("shape", shape));
  }

  std::string derived(std::string name, const dnn::Derivation& derivation) {
    const auto& [kind, dims, arguments] = derivation;
    if (kind == dnn::Derivation::Kind::reshape) return reshaped(name, dims);
    Shape order(dims.size());
    for (Index axis = 0; axis < std::ssize(dims); ++axis) {
      if (kind == dnn::Derivation::Kind::permute) {
        order[arguments[axis]] = axis;
      } else if (dims[axis] != checker_.find(name)->shape()[axis]) {
        name = slice(name, axis, arguments[axis], arguments[axis] + dims[axis], 1, "submemory");
      }
    }
    return kind == dnn::Derivation::Kind::permute ? add(make_step("permute", {name}).set("order", order))
                                                  : name;
  }

  static void fill(Step& root, const ArrayInfo& view, const std::vector<double>& values) {
    std::vector<double>& all = root.keys["values"].numbers;
    all.resize(count(view.root().shape()));
    const double* next = values.data();
    view.view.for_each([&](Index position) {
      all[position] = std::isfinite(*next) ? *next : 0;
      ++next;
    });
  }

  Checker checker_{{HUGE_VAL, HUGE_VAL}};
};

PostOp post_op_of(const dnn::Post& post) {
  if (post.is_sum()) return {"sum", {shortest(post.alpha)}};
  PostOp made{step_for(post.is_binary() ? "binary" : "eltwise", post.algorithm).op->name};
  if (post.is_binary()) return made;
  made.parameters = {shortest(post.alpha), shortest(post.beta)};
  made.parameters.resize(default_parameters(made.name).size());
  return made;
}

}  // namespace

Program raise(const dnn::Problem& problem, const Held& held) try {
  const auto is_attribute = [](const dnn::Operand& x) { return x.attribute.has_value(); };
  if (problem.outputs.size() > 1 || std::any_of(problem.inputs.begin(), problem.inputs.end(), is_attribute))
    throw Unrunnable{"a step has one output, and no scales or zero points as operands"};
  const dnn::Recipe& recipe = problem.recipe;
  Step step = step_for(recipe.kind->name, recipe.algorithm, problem.outputs[0].argument);
  give_keys(recipe, step);
  std::vector<Shape> shapes;
  for (const dnn::Operand& input : problem.inputs) shapes.push_back(input.desc.dims);
  shapes.push_back(problem.output().dims);
  if (const auto undo = bridge_of(*step.op)->raise) undo(recipe, step, shapes);

  Arrays arrays;
  const auto make = [&](const dnn::Desc& desc, std::size_t i) {
    return arrays.make(desc, shapes[i], i < held.values.size() ? held.values[i] : std::vector<double>());
  };
  std::transform(problem.posts.begin(), problem.posts.end(), std::back_inserter(step.posts), post_op_of);
  auto post = problem.posts.begin();
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    const std::string name = make(problem.inputs[i].desc, i);
    if (problem.inputs[i].argument == dnn::Argument::post) {
      post = std::find_if(post, problem.posts.end(), [](const dnn::Post& one) { return one.is_binary(); });
      step.posts.at(post++ - problem.posts.begin()).operand = name;
    } else {
      step.inputs.push_back(name);
    }
  }
  if (recipe.kind->has_weights() && !problem.inputs[1].desc.layout) step.set_word("weights", "any");

  const dnn::Desc& output = problem.output();
  if (held.in_place) {
    step.out = step.inputs.at(recipe.kind->in_place);
  } else if (output.layout) {
    step.out = make(output, problem.inputs.size());
  } else {
    step.set_word("dtype", name_of(output.dtype));
    if (step.op->key("shape") != nullptr) step.set("shape", shapes.back());
  }
  arrays.add(std::move(step));
  return std::move(arrays.program);
} catch (const InvalidProgram& error) {
  throw Unrunnable{error.what()};
}

}  // namespace layoutfuzz::lowering
