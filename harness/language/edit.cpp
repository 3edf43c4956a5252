#include "harness/language/edit.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/graph_edit.hpp"

namespace layoutfuzz {
namespace {

constexpr int most_repairs = 10;

// A shape of that count and the same rank, with one dim changed if that is enough.
Shape rescaled(Shape shape, Index size) {
  if (count(shape) == size) return shape;
  Index* widest = nullptr;
  for (Index& dim : shape) {
    const Index others = dim == 0 ? 0 : count(shape) / dim;
    if (others > 0 && size % others == 0 && (widest == nullptr || dim > *widest)) widest = &dim;
  }
  if (widest != nullptr) {
    *widest = size / (count(shape) / *widest);
    return shape;
  }
  shape.assign(std::max<std::size_t>(shape.size(), 1), 1);
  shape[std::min<std::size_t>(1, shape.size() - 1)] = size;
  return shape;
}

// The shape that the parent of a view needs for the view to have `shape`. Changes the view's step to match.
std::optional<Shape> parent_for(Step& step, const Shape& shape, const Shape& parent) {
  Shape wanted = shape;
  const Form form = step.op->form;
  if (step.has("shape")) step.set("shape", shape);
  if (form == Form::reshape) return rescaled(parent, count(shape));
  if (form == Form::expand) return fitted_to_broadcast(parent, shape);
  if (form == Form::bitcast) return shape;
  if (form == Form::as_strided) {
    const reference::View view{shape, step.integers("strides")};
    if (view.strides.size() != shape.size()) return std::nullopt;
    return rescaled(parent, std::max(count(parent), step.integer("offset") + view.extent()));
  }
  if (form == Form::unfold) {
    const Index axis = step.integer("axis");
    if (shape.size() != parent.size() + 1 || shape[axis] == 0) return std::nullopt;
    step.set("size", Shape{shape.back()});
    wanted[axis] = (shape[axis] - 1) * step.integer("step") + shape.back();
    wanted.pop_back();
    return wanted;
  }
  if (shape.size() + (form == Form::at ? 1 : 0) != parent.size()) return std::nullopt;
  if (form == Form::permute) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      wanted[step.integers("order")[axis]] = shape[axis];
    return wanted;
  }
  const Index axis = step.integer("axis");
  if (form == Form::at) {
    wanted.insert(wanted.begin() + axis, parent[axis]);
    return wanted;
  }
  const Index end = step.integer("begin") + std::max<Index>((shape[axis] - 1) * step.integer("step") + 1, 0);
  wanted[axis] = parent[axis] + end - step.integer("end");
  step.set("end", Shape{end});
  return wanted;
}

bool changes_an_array(const Step& step) {
  return step.op->form == Form::relayout || !std::ranges::all_of(step.results, &Destination::is_new) ||
         std::ranges::any_of(step.attributes, &Attribute::is_written);
}

std::string tag_without(const std::string& tag, Index axis) {
  const char gone = static_cast<char>('a' + axis);
  std::string shorter;
  for (const char c : tag) {
    const char letter = lowered(c);
    if (letter != gone) shorter += letter > gone ? static_cast<char>(c - 1) : c;
    while (letter == gone && !shorter.empty() && shorter.back() <= '9') shorter.pop_back();
  }
  return canonical_tag(shorter).value_or("");
}

void drop_axis(Step& step, std::size_t rank, Index axis, bool of_that_rank) {
  for (auto& [key, value] : step.keys) {
    std::vector<double>& numbers = value.numbers;
    const Key::Type type = step.op->key(key)->type;
    const auto gone = static_cast<double>(axis);
    if (type == Key::Type::layout && tag_rank(value.word) == rank) value.word = tag_without(value.word, axis);
    const bool is_per_axis = key == "shape" || step.op->key(key)->is_per_axis;
    if (is_per_axis && numbers.size() == rank) numbers.erase(numbers.begin() + axis);
    if (!of_that_rank || is_per_axis) continue;
    if (type == Key::Type::dims && numbers.size() + 2 == rank && axis >= 2 && rank > 3)
      numbers.erase(numbers.begin() + axis - 2);
    if (key == "order" || key == "axes") std::erase(numbers, gone);
    if (key != "order" && key != "axes" && key != "axis") continue;
    for (double& other : numbers) other -= other > gone ? 1 : 0;
  }
  for (Attribute& attribute : step.attributes) {
    int& mask = attribute.mask;
    if (of_that_rank) mask = (mask & ((1 << axis) - 1)) | (mask >> (axis + 1) << axis);
  }
  if (step.has("layout") && step.word("layout").empty()) step.keys.erase("layout");
}

}  // namespace

Checker checker_after(const Program& program, std::size_t steps) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  for (std::size_t i = 0; i < steps; ++i) checker.add(program.steps[i]);
  return checker;
}

Program without_invalid(const Program& program, const Limits& limits) {
  Program valid;
  Checker checker(limits);
  for (const Step& step : program.steps) {
    try {
      checker.add(step);
      valid.steps.push_back(step);
    } catch (const InvalidProgram&) {
      continue;
    }
  }
  return valid;
}

Program without_unrelated(const Program& program) {
  const Checker checker = checker_after(program, program.steps.size());
  std::set<std::string> names;
  std::set<int> storages;
  Program kept;
  for (auto step = program.steps.rbegin(); step != program.steps.rend(); ++step) {
    const auto is_used = [&](const std::string& name) {
      return storages.contains(checker.find(name)->storage);
    };
    bool matters = kept.steps.empty() || (step->op->form == Form::relayout && is_used(step->inputs[0]));
    for (const Destination& one : step->results)
      matters |= one.is_new ? names.contains(one.name) : is_used(one.name);
    for (const Attribute& one : step->attributes) matters |= one.is_written() && is_used(one.operand);
    matters |= step->graph && std::ranges::any_of(step->inputs, is_used) &&
               std::ranges::any_of(step->graph->steps, changes_an_array);
    // A subject keeps what it has compiled.
    matters |= step->graph && step->graph == program.steps.back().graph;
    if (!matters) continue;
    kept.steps.push_back(*step);
    for (const std::string& name : step->uses()) {
      names.insert(name);
      storages.insert(checker.find(name)->storage);
    }
  }
  std::reverse(kept.steps.begin(), kept.steps.end());
  return kept;
}

void redirect(Program& program, const std::string& from, const std::string& to) {
  for (Step& step : program.steps) {
    for (std::string* name : step.uses()) {
      if (*name == from) *name = to;
    }
  }
}

bool resize(Program& program, const std::string& name, const Shape& shape) {
  const auto maker = std::find_if(program.steps.begin(), program.steps.end(),
                                  [&](const Step& step) { return step.makes(name); });
  if (maker == program.steps.end() || maker->op->is_call()) return false;
  if (!maker->op->is_view() && maker->has("shape")) {
    maker->set("shape", shape);
    if (tag_rank(maker->word("layout")) != shape.size()) maker->keys.erase("layout");
    for (Step& step : program.steps) {
      if (step.op->form == Form::relayout && step.inputs[0] == name && step.has("shape"))
        step.set("shape", rescaled(step.integers("shape"), count(shape)));
    }
    return true;
  }
  try {
    const Checker checker = checker_after(program, maker - program.steps.begin() + 1);
    const ArrayInfo& first = *checker.find(maker->inputs[0]);
    if (maker->op->computes())
      return first.shape() == checker.find(name)->shape() && resize(program, first.name, shape);
    const std::optional<Shape> parent = parent_for(*maker, shape, first.shape());
    return parent && (*parent == first.shape() || resize(program, first.name, *parent));
  } catch (const InvalidProgram&) {
    return false;
  }
}

std::optional<Program> repaired(Program program, const Limits& limits) {
  for (int round = 0; round < most_repairs; ++round) {
    Checker checker(limits);
    std::size_t at = 0;
    try {
      for (; at < program.steps.size(); ++at) checker.add(program.steps[at]);
      return program;
    } catch (const InvalidProgram& error) {
      if (!error.misfit) return std::nullopt;
      Misfit misfit = *error.misfit;
      // A copy before the last step is there to fill its output, so its input gives way.
      const Step& step = program.steps[at];
      if (step.op->traits.converts && misfit.name == step.out() && at + 1 < program.steps.size())
        misfit = {step.inputs[0], checker.find(step.out())->shape()};
      if (!resize(program, misfit.name, misfit.wanted)) return std::nullopt;
    }
  }
  return std::nullopt;
}

Program without_axis(Program program, std::size_t rank, Index axis) {
  const Checker checker = checker_after(program, program.steps.size());
  for (Step& step : program.steps) {
    drop_axis(step, rank, axis, !step.inputs.empty() && checker.find(step.inputs[0])->shape().size() == rank);
  }
  return program;
}

Program renamed(Program program, const std::function<std::string(std::size_t)>& name_for) {
  std::size_t next = 0;
  using Names = std::map<std::string, std::string>;
  const auto bind = [&](Names& names, std::string& name) {
    name = names.emplace(name, name_for(next++)).first->second;
  };
  const auto rename = [&](Names& names, Step& step) {
    for (std::string* name : step.uses()) *name = names.at(*name);
    for (Destination& one : step.results) {
      if (one.is_new) bind(names, one.name);
    }
  };
  Names outer;
  std::set<std::shared_ptr<const Graph>> done{nullptr};
  for (std::size_t place = 0; place < program.steps.size(); ++place) {
    if (!done.contains(program.steps[place].graph)) {
      Graph graph = *program.steps[place].graph;
      Names inner;
      graph.name = "f" + (done.size() > 1 ? std::to_string(done.size()) : "");
      for (std::string& name : graph.parameters) bind(inner, name);
      for (Step& step : graph.steps) rename(inner, step);
      for (auto* list : {&graph.constants, &graph.returned}) {
        for (std::string& name : *list) name = inner.at(name);
      }
      replace_graph(program, place, std::move(graph));
      done.insert(program.steps[place].graph);
    }
    rename(outer, program.steps[place]);
  }
  return program;
}

void append_renamed(Program& program, const Program& more, const std::string& prefix, bool then_drop) {
  for (Step step : more.steps) {
    if (step.op->form == Form::array && !step.has("values")) step.set("fill", Shape{fill_seed(step)});
    for (Destination& one : step.results) one.name.insert(0, one.is_new ? prefix : "");
    for (std::string* name : step.uses()) name->insert(0, prefix);
    program.steps.push_back(std::move(step));
  }
  if (!then_drop) return;
  const Checker checker = checker_after(more, more.steps.size());
  for (const ArrayInfo& array : checker.arrays()) {
    if (array.live) program.steps.push_back(make_step("drop", {prefix + array.name}));
  }
}

}  // namespace layoutfuzz
