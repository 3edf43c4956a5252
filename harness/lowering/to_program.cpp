#include "harness/lowering/to_program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "core/problem/attributes.hpp"
#include "harness/lowering/bridge.hpp"

namespace layoutfuzz::lowering {
namespace {

// The step of an operator, with its mode, that runs that algorithm and has so many results.
Step step_for(std::string_view kind, std::string_view algorithm, std::size_t results = 1) {
  for (const Operator& op : operators()) {
    const Bridge* bridge = op.computes() ? bridge_of(op) : nullptr;
    if (bridge == nullptr || bridge->kind != kind || op.results < results) continue;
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
    if (const Key& key = *step.op->key(parameter.name); key.type == Key::Type::word) {
      step.set_word(key.name, key.choices.at(recipe.integer(key.name)));
      continue;
    }
    std::vector<double>& numbers = step.keys[std::string(parameter.name)].numbers;
    const dnn::Parameter& value = recipe[parameter.name];
    if (const auto* integer = std::get_if<Index>(&value)) numbers = {static_cast<double>(*integer)};
    if (const auto* real = std::get_if<float>(&value)) numbers = {shortest(*real)};
    if (const auto* dims = std::get_if<Shape>(&value)) numbers.assign(dims->begin(), dims->end());
    if (const auto* reals = std::get_if<std::vector<float>>(&value))
      std::transform(reals->begin(), reals->end(), std::back_inserter(numbers), shortest);
  }
  if (recipe.training && !recipe.has("propagation") && step.op->key("propagation") != nullptr)
    step.set_word("propagation", "training");
  // A mode for which the operator has no key means nothing to its primitive.
  for (const dnn::Mode& mode : dnn::modes()) {
    if (step.op->key(mode.name) != nullptr) step.set_word(std::string(mode.name), recipe.mode(mode.name));
  }
}

void give_compensation(const dnn::Compensation& sums, const char* key, Step& step) {
  if (!sums) return;
  const int mask = std::max(sums.for_signed_source, sums.for_zero_point);
  const bool has_both = sums.for_signed_source != 0 && sums.for_zero_point != 0;
  if (step.op->key(key) == nullptr || (has_both && sums.for_signed_source != sums.for_zero_point) ||
      (step.has("compensation_mask") && step.integer("compensation_mask") != mask))
    throw Unrunnable{"only a copy has compensation, under one mask"};
  step.set("compensation_mask", Shape{mask})
      .set_word(key, has_both                   ? "both"
                     : sums.for_zero_point != 0 ? "zero_point"
                                                : "signed");
}

// Axes of one block may be named in any order, of which oneDNN need not list each.
std::string listed_tag(const core::Layout& layout) {
  if (canonical_tag(layout.tag)) return layout.tag;
  for (const std::string& tag : blocked_tags(layout.dims.size())) {
    const core::Layout listed = core::Layout::from_tag(tag, layout.dims);
    if (listed.blocks == layout.blocks && listed.matches(layout)) return tag;
  }
  throw Unrunnable{"the language has no tag " + layout.tag};
}

// Writes the steps that make a problem's operands.
class Arrays {
 public:
  // An array of `shape` that the bare subject describes as `desc`.
  std::string make(const dnn::Desc& desc, const Shape& shape, const std::vector<double>& values,
                   std::optional<Operator::Domain> usual = {}) {
    const core::Layout layout = desc.layout.value_or(core::Layout::row_major(shape));
    const std::size_t first = program.steps.size();
    std::string name = layout.tag.empty() ? strided(desc.dtype, layout)
                                          : storage(desc.dtype, layout.dims, listed_tag(layout));
    for (const dnn::Derivation& derivation : desc.derivations) name = derived(name, derivation);
    name = reshaped(name, shape);
    if (!values.empty()) fill(program.steps[first], *checker_.find(name), values);
    if (values.empty() && usual)
      program.steps[first].set(usual->are_exponents ? "exponents" : "range", {usual->low, usual->high});
    return name;
  }

  std::string add(Step step) {
    if (step.results.empty()) step.bind("");
    for (std::size_t number = checker_.arrays().size(); Destination & one : step.results) {
      if (one.is_new) one.name = "x" + std::to_string(number++);
    }
    checker_.add(step);
    return program.steps.emplace_back(std::move(step)).result();
  }

  const Shape& shape_of(const std::string& name) const { return checker_.find(name)->shape(); }

  Program program;

 private:
  std::string storage(core::DType dtype, const Shape& dims, const std::string& tag) {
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

  // A larger array in the order of the strides, and slices of it. Where none has those strides, `as_strided`.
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
    bool has_them = true;
    for (auto axis = order.begin(); axis != order.end(); unit *= std::max<Index>(dims[*axis++], 1)) {
      Index outer = 0;
      for (auto later = axis + 1; later != order.end(); ++later)
        outer = std::gcd(outer, layout.strides[*later]);
      if (layout.dims[*axis] > 1) steps[*axis] = std::max<Index>(layout.strides[*axis] / unit, 1);
      dims[*axis] = std::max(outer / unit, (layout.dims[*axis] - 1) * steps[*axis] + 1);
      tag.insert(0, 1, static_cast<char>('a' + *axis));
      has_them = has_them && (layout.dims[*axis] <= 1 || unit * steps[*axis] == layout.strides[*axis]);
    }
    const reference::View view{layout.dims, layout.strides};
    if (!has_them && view.extent() > 0 && !view.may_overlap_itself()) {
      Step window = make_step("as_strided", {storage(dtype, {view.extent()}, "")});
      return add(window.set("shape", view.shape).set("strides", view.strides));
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
    all.resize(count(view.root().shape()), nearest(0, view.dtype));
    const double* next = values.data();
    view.view.for_each([&](Index position) {
      if (!std::isnan(*next)) all[position] = *next;
      ++next;
    });
  }

  Checker checker_{{HUGE_VAL, HUGE_VAL}};
};

PostOp post_op_of(const dnn::Post& post) {
  if (post.is_prelu() || post.is_select()) return {post.is_prelu() ? "prelu" : "select"};
  if (post.is_sum()) {
    PostOp sum{.name = "sum",
               .parameters = {shortest(post.alpha)},
               .old_type = post.old_type ? std::optional(language_type(*post.old_type)) : std::nullopt};
    if (post.beta != 0) sum.parameters.push_back(post.beta);
    return sum;
  }
  PostOp made{step_for(post.is_binary() ? "binary" : "eltwise", post.algorithm).op->name};
  if (post.is_binary()) return made;
  made.parameters = {shortest(post.alpha), shortest(post.beta)};
  made.parameters.resize(default_parameters(made.name).size());
  return made;
}

// What an input must hold for the step to make sense, if not any number will do.
std::optional<Operator::Domain> usual_for(const dnn::Problem& problem, std::size_t input) {
  const dnn::Operand& x = problem.inputs[input];
  if (x.attribute)
    return x.attribute->role == dnn::Attribute::Role::zero_points ? Operator::Domain{0, 7}
                                                                  : Operator::Domain{-2, 2, 1, true};
  const dnn::Recipe& recipe = problem.recipe;
  const bool is_condition = x.argument == dnn::Argument::post ? problem.post_of(input).second == 1
                            : recipe.is("attention")          ? input == 3 && recipe.integer("mask") == 1
                                                              : recipe.is("select") && input == 2;
  return is_condition ? std::optional(Operator::Domain{0, 1}) : std::nullopt;
}

// `shapes` are those of the step's arrays.
Attribute attribute_of(const dnn::Problem& problem, const dnn::Operand& x, const std::vector<Shape>& shapes) {
  const dnn::Operand& about = problem.target_of(x);
  const bool of_result = &about == problem.outputs.data();
  const int target = of_result ? Attribute::of_result : static_cast<int>(&about - problem.inputs.data());
  const std::optional<dnn::Attribute> seen =
      dnn::seen_under(*x.attribute, about.desc.dims, of_result ? shapes.back() : shapes[target]);
  if (!seen) throw Unrunnable{"the language has no such mask for weights in groups"};
  return {language_role(seen->role), target, "", seen->mask, seen->groups};
}

// Whether the step can make its output, of that shape, and so need not fill it first.
bool can_be_new(const dnn::Problem& problem, const Held& held, const Shape& shape) {
  const dnn::Desc& output = problem.output();
  return output.derivations.empty() && output.dims == shape && canonical_tag(output.layout->tag) &&
         held.values.size() <= problem.inputs.size() &&
         std::ranges::none_of(problem.posts, &dnn::Post::is_sum);
}

}  // namespace

Program to_program(const dnn::Problem& problem, const Held& held) try {
  const dnn::Recipe& recipe = problem.recipe;
  const dnn::Kind& kind = *recipe.kind;
  Step step = step_for(kind.name, recipe.algorithm, problem.outputs.size());
  give_keys(recipe, step);
  std::vector<Shape> shapes;
  for (const dnn::Operand& input : problem.inputs) shapes.push_back(input.desc.dims);
  shapes.push_back(problem.output().dims);
  if (const auto undo = bridge_of(*step.op)->raise) undo(recipe, step, shapes);

  Arrays arrays;
  const auto make = [&](const dnn::Desc& desc, std::size_t i) {
    return arrays.make(desc, i < shapes.size() ? shapes[i] : desc.dims,
                       i < held.values.size() ? held.values[i] : std::vector<double>(),
                       i < problem.inputs.size() ? usual_for(problem, i) : std::nullopt);
  };
  std::transform(problem.posts.begin(), problem.posts.end(), std::back_inserter(step.posts), post_op_of);
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    const dnn::Operand& x = problem.inputs[i];
    give_compensation(x.desc.compensation, "src_compensation", step);
    if (x.attribute && x.attribute->role == dnn::Attribute::Role::reductions) {
      step.set("reductions", Shape{x.attribute->groups.empty() ? 1 : x.attribute->groups[1]});
    } else if (x.attribute) {
      Attribute& added = step.attributes.emplace_back(attribute_of(problem, x, shapes));
      added.operand = make(x.desc, i);
      // A view with gaps lacks the leading dims of 1 that lowering adds.
      if (added.target != Attribute::of_result) {
        const Shape &own = arrays.shape_of(step.inputs[added.target]), &seen = shapes[added.target];
        if (own.size() < seen.size() && core::with_rank(own, seen.size()) == seen)
          added.mask >>= seen.size() - own.size();
      }
    } else if (x.argument == dnn::Argument::post) {
      const auto [post, which] = problem.post_of(i);
      (which == 0 ? step.posts[post].operand : step.posts[post].condition) = make(x.desc, i);
    } else {
      for (std::size_t place = step.place_of_input(i);
           place < step.op->operands.size() && kind.inputs[place] != x.argument; ++place)
        step.omitted |= 1U << place;
      step.inputs.push_back(make(x.desc, i));
    }
  }
  give_compensation(problem.output().compensation, "dst_compensation", step);
  if (kind.has_weights() && !problem.inputs[1].desc.layout) step.set_word("weights", "any");

  for (std::size_t i = problem.inputs.size(); const auto& [argument, desc, attribute] : problem.outputs) {
    // A step says nothing of the type and the layout of its later results, so only an array can.
    const bool is_new = step.results.empty() || (desc.is_open() && desc.dtype == core::DType::f32);
    step.results.push_back(
        {is_new ? "x" : make(desc, i), is_new,
         static_cast<std::size_t>(std::ranges::find(kind.outputs, argument) - kind.outputs.begin())});
    ++i;
  }
  const dnn::Desc& output = problem.output();
  if (held.in_place) {
    step.write_into(step.inputs.at(kind.in_place));
  } else if (output.layout && !can_be_new(problem, held, shapes.back())) {
    step.write_into(make(output, problem.inputs.size()));
  } else {
    step.set_word("dtype", name_of(output.dtype));
    if (output.layout) step.set_word("layout", output.layout->tag);
    if (step.op->key("shape") != nullptr) step.set("shape", shapes.back());
  }
  parse(print(step));  // only the parser holds keys to their ranges
  arrays.add(std::move(step));
  return std::move(arrays.program);
} catch (const InvalidProgram& error) {
  throw Unrunnable{error.what()};
}

}  // namespace layoutfuzz::lowering
