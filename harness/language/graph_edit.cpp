#include "harness/language/graph_edit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/fill.hpp>

#include "harness/language/edit.hpp"

namespace layoutfuzz {
namespace {

// Before each name of an opened graph. No program has it in a name.
constexpr char opened_mark = '.';

template <class Choose>
Program inlined_where(const Program& program, std::vector<int>* origins, Choose is_chosen) {
  std::set<std::string> taken;
  for (const Step& step : program.steps) {
    for (const Destination& one : step.results) taken.insert(one.name);
  }
  Program flat;
  int number = 0;
  Checker checker({HUGE_VAL, HUGE_VAL});
  for (std::size_t place = 0; place < program.steps.size(); ++place) {
    const Call call = checker.add(program.steps[place]);
    if (!call.step.op->is_call() || !is_chosen(place)) {
      flat.steps.push_back(call.step);
    } else {
      std::map<std::string, std::string> names;
      for (const Call& inner : call.inlined) {
        for (const Destination& one : inner.step.results) {
          if (!one.is_new || call.step.makes(one.name)) continue;
          std::string name = one.name.substr(one.name.find('.') + 1);
          while (std::isdigit(name[0]) != 0 || !taken.insert(name).second)
            name = fmt::format("t{}", ++number);
          names[one.name] = name;
        }
        flat.steps.push_back(with_names(inner.step, names));
      }
    }
    if (origins != nullptr) origins->resize(flat.steps.size(), static_cast<int>(place));
  }
  return flat;
}

}  // namespace

Step with_names(Step step, const std::map<std::string, std::string>& names) {
  if (step.op->form == Form::array && !step.has("values")) step.set("fill", Shape{fill_seed(step)});
  const auto change = [&](std::string& name) {
    if (const auto found = names.find(name); found != names.end()) name = found->second;
  };
  for (std::string* name : step.uses()) change(*name);
  for (Destination& one : step.results) {
    if (one.is_new) change(one.name);
  }
  return step;
}

Step alias_of(const ArrayInfo& x) {
  if (x.view.contiguous()) return make_step("reshape", {x.name}).set("shape", x.shape());
  Shape order(x.shape().size());
  std::iota(order.begin(), order.end(), 0);
  return make_step("permute", {x.name}).set("order", order);
}

Program inlined(const Program& program, std::vector<int>* origins) {
  return inlined_where(program, origins, [](std::size_t /*place*/) { return true; });
}

Program inlined_at(const Program& program, std::size_t place) {
  return inlined_where(program, nullptr, [&](std::size_t other) { return other == place; });
}

Program with_compilation(Program program, const std::string& stage) {
  for (Step& step : program.steps) {
    if (step.op->is_call()) step.set_word("compile", stage);
  }
  return program;
}

void replace_graph(Program& program, std::size_t place, Graph graph) {
  const std::shared_ptr<const Graph> old = program.steps[place].graph,
                                     fresh = std::make_shared<const Graph>(std::move(graph));
  for (Step& step : program.steps) {
    if (step.graph == old) step.graph = fresh;
  }
}

OpenedCall::OpenedCall(const Program& whole, std::size_t place)
    : program{{whole.steps.begin(), whole.steps.begin() + static_cast<Index>(place)}},
      whole_(whole),
      place_(place) {
  const Step& call = whole.steps[place];
  const Graph& graph = *call.graph;
  const Checker checker = checker_after(whole, place);
  Step last = make_step("call");
  for (std::size_t i = 0; i < graph.parameters.size(); ++i) {
    // Unlike a reshape, this hands any new shape on to the argument.
    Shape order(checker.find(call.inputs[i])->shape().size());
    std::iota(order.begin(), order.end(), 0);
    last.inputs.push_back(opened_mark + graph.parameters[i]);
    program.steps.push_back(
        make_step("permute", {call.inputs[i]}).set("order", order).bind(last.inputs.back()));
  }
  first = program.steps.size();
  for (Step step : graph.steps) {
    for (Destination& one : step.results) one.name.insert(0, one.is_new ? 1 : 0, opened_mark);
    for (std::string* name : step.uses()) name->insert(0, 1, opened_mark);
    program.steps.push_back(std::move(step));
  }
  for (const std::string& name : graph.returned) last.inputs.push_back(opened_mark + name);
  last.inputs.insert(last.inputs.end(), call.inputs.begin() + std::ssize(graph.parameters),
                     call.inputs.end());
  Graph nothing{"nothing"};
  for (std::size_t i = 0; i < last.inputs.size(); ++i) nothing.parameters.push_back(fmt::format("p{}", i));
  last.graph = std::make_shared<const Graph>(std::move(nothing));
  program.steps.push_back(std::move(last));
}

std::optional<Program> OpenedCall::closed(const Program& edited) const {
  Step call = whole_.steps[place_];
  Graph graph = *call.graph;
  if (edited.steps.empty() || edited.steps.back().graph != program.steps.back().graph) return std::nullopt;
  const auto unmark = [](std::string& name) { name.erase(0, name.starts_with(opened_mark) ? 1 : 0); };
  const auto is_marked = [](const Step& step) { return step.result().starts_with(opened_mark); };
  const auto last = edited.steps.end() - 1;
  auto next = std::find_if(edited.steps.begin(), last, is_marked);
  Program whole{{edited.steps.begin(), next}};
  for (std::size_t i = 0; i < graph.parameters.size(); ++i, ++next) {
    if (next == last || next->result() != opened_mark + graph.parameters[i] || next->inputs.empty())
      return std::nullopt;
    call.inputs[i] = next->inputs[0];
  }
  std::set<std::string> known(graph.parameters.begin(), graph.parameters.end());
  graph.steps.assign(next, last);
  for (Step& step : graph.steps) {
    for (std::string* name : step.uses()) {
      unmark(*name);
      if (!known.contains(*name)) return std::nullopt;
    }
    for (Destination& one : step.results) {
      if (one.is_new) unmark(one.name);
      if (one.is_new && !known.insert(one.name).second) return std::nullopt;
    }
    if (!step.op->may_stand_in_graph()) return std::nullopt;
  }
  for (std::size_t i = 0; i < graph.returned.size(); ++i) {
    unmark(graph.returned[i] = last->inputs[graph.parameters.size() + i]);
    if (!known.contains(graph.returned[i])) return std::nullopt;
  }
  const std::size_t place = whole.steps.size();
  whole.steps.push_back(std::move(call));
  whole.steps.insert(whole.steps.end(), whole_.steps.begin() + static_cast<Index>(place_) + 1,
                     whole_.steps.end());
  replace_graph(whole, place, std::move(graph));
  return whole;
}

}  // namespace layoutfuzz
