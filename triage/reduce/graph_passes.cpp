#include "triage/reduce/graph_passes.hpp"

#include <algorithm>
#include <cmath>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"

namespace layoutfuzz {
namespace {

constexpr Limits no_limits{HUGE_VAL, HUGE_VAL};

template <class T>
void erase_at(std::vector<T>& list, std::size_t index) {
  list.erase(list.begin() + static_cast<Index>(index));
}

// With another graph in the place of that of step `place`, and each of its calls changed to suit.
template <class Change>
Program with_graph(Program program, std::size_t place, Graph graph, Change change) {
  replace_graph(program, place, std::move(graph));
  const std::shared_ptr<const Graph> own = program.steps[place].graph;
  for (Step& step : program.steps) {
    if (step.graph == own) change(step);
  }
  return program;
}

void drop_result(Step& call, std::size_t index) {
  std::erase_if(call.results, [&](const Destination& one) { return one.place == index; });
  for (Destination& one : call.results) one.place -= one.place > index ? 1 : 0;
}

Program without_returned(const Program& program, std::size_t place, std::size_t index) {
  Graph graph = *program.steps[place].graph;
  const std::size_t seed = graph.parameters.size() + index;
  erase_at(graph.returned, index);
  return with_graph(program, place, std::move(graph), [&](Step& call) {
    call.of.empty() ? drop_result(call, index) : erase_at(call.inputs, seed);
  });
}

// Its uses go to `other`, which may be empty if there are none.
Program without_parameter(const Program& program, std::size_t place, std::size_t index,
                          const std::string& other) {
  Graph graph = *program.steps[place].graph;
  const std::string name = graph.parameters[index];
  erase_at(graph.parameters, index);
  std::erase(graph.constants, name);
  std::ranges::replace(graph.returned, name, other);
  Program body{std::move(graph.steps)};
  redirect(body, name, other);
  graph.steps = std::move(body.steps);
  return with_graph(program, place, std::move(graph), [&](Step& call) {
    erase_at(call.inputs, index);
    for (std::size_t i = call.of.size(); i-- > 0;) {
      if (call.of[i] == index) {
        erase_at(call.of, i);
        drop_result(call, i);
      } else if (call.of[i] > index) {
        --call.of[i];
      }
    }
  });
}

bool is_used(const Graph& graph, const std::string& name) {
  return std::ranges::count(graph.returned, name) > 0 ||
         std::ranges::any_of(graph.steps,
                             [&](const Step& step) { return std::ranges::count(step.uses(), name) > 0; });
}

// Without the steps and the parameters that nothing in the graph uses.
Program pruned(Program program, std::size_t place) {
  Graph graph = *program.steps[place].graph;
  for (std::size_t i = graph.steps.size(); i-- > 0;) {
    const std::vector<Destination>& results = graph.steps[i].results;
    if (!results.empty() &&
        std::ranges::none_of(results, [&](const Destination& one) { return is_used(graph, one.name); }))
      erase_at(graph.steps, i);
  }
  replace_graph(program, place, graph);
  for (std::size_t i = graph.parameters.size(); i-- > 0;) {
    if (!is_used(graph, graph.parameters[i])) program = without_parameter(program, place, i, "");
  }
  return program;
}

// The boldest form first: each try may cost a compilation.
bool attempt_pruned(const Program& candidate, std::size_t place, const Attempt& attempt) {
  const Program bare = without_invalid(pruned(candidate, place), no_limits);
  return (!bare.steps.empty() && (attempt(without_unrelated(bare)) || attempt(bare))) ||
         attempt(without_invalid(candidate, no_limits));
}

}  // namespace

bool inline_call(const Program& program, std::size_t place, const Attempt& attempt) {
  return program.steps[place].op->is_call() && attempt(inlined_at(program, place));
}

bool narrow_call(const Program& program, std::size_t place, const Attempt& attempt) {
  const Step& step = program.steps[place];
  if (!step.op->is_call()) return false;
  const Graph& graph = *step.graph;
  if (attempt_pruned(program, place, attempt)) return true;
  if (!step.of.empty()) {
    Program forward = program;
    Step& call = forward.steps[place] =
        make_step("call", {step.inputs.begin(), step.inputs.begin() + std::ssize(graph.parameters)});
    call.graph = step.graph;
    call.keys = step.keys;
    for (std::size_t i = 0; i < graph.returned.size(); ++i)
      call.results.push_back({"result" + std::to_string(place) + "_" + std::to_string(i), true, i});
    if (attempt_pruned(forward, place, attempt)) return true;
  }
  for (std::size_t i = step.of.size(); step.of.size() > 1 && i-- > 0;) {
    Program fewer = program;
    erase_at(fewer.steps[place].of, i);
    drop_result(fewer.steps[place], i);
    if (attempt_pruned(fewer, place, attempt)) return true;
  }
  for (std::size_t i = graph.returned.size(); i-- > 0;) {
    if (attempt_pruned(without_returned(program, place, i), place, attempt)) return true;
  }
  const Checker checker = checker_after(program, place);
  for (std::size_t i = graph.parameters.size(); i-- > 0;) {
    if (!is_used(graph, graph.parameters[i]) && attempt(without_parameter(program, place, i, "")))
      return true;
    for (std::size_t other = 0; other < graph.parameters.size(); ++other) {
      if (other != i && checker.find(step.inputs[i])->shape() == checker.find(step.inputs[other])->shape() &&
          attempt_pruned(without_parameter(program, place, i, graph.parameters[other]), place, attempt))
        return true;
    }
  }
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const ArrayInfo& given = *checker.find(step.inputs[i]);
    const ArrayInfo& first = *std::ranges::find_if(
        checker.arrays(), [&](const ArrayInfo& x) { return x.live && x.shape() == given.shape(); });
    Program shared = program;
    shared.steps[place].inputs[i] = first.name;
    if (&first != &given && attempt_pruned(shared, place, attempt)) return true;
  }
  for (std::size_t i = 0; i < graph.constants.size(); ++i) {
    Graph varying = graph;
    erase_at(varying.constants, i);
    if (attempt(with_graph(program, place, std::move(varying), [](Step& /*call*/) {}))) return true;
  }
  return false;
}

Program without_graph_steps(const Program& program, std::size_t& place, const std::set<std::size_t>& cut) {
  const std::shared_ptr<const Graph> graph = program.steps[place].graph;
  Graph shorter = *graph;
  for (auto i = cut.rbegin(); i != cut.rend(); ++i) erase_at(shorter.steps, *i);
  std::vector<std::pair<std::size_t, std::size_t>> missed;  // a step, and one of its results
  for (const std::size_t i : cut) {
    const std::vector<Destination>& results = graph->steps[i].results;
    for (std::size_t result = 0; result < results.size(); ++result) {
      if (!results[result].is_new || !is_used(shorter, results[result].name)) continue;
      shorter.parameters.push_back(results[result].name);
      missed.emplace_back(i, result);
    }
  }
  Program candidate;
  Checker checker(no_limits);
  for (const Step& step : program.steps) {
    const Call call = checker.add(step);
    Step changed = step;
    for (std::size_t next = 0; step.graph == graph && next < missed.size(); ++next) {
      const Call& inner = call.body[missed[next].first];
      const ArrayInfo& x = *inner.results[missed[next].second];
      const std::size_t parameter = graph->parameters.size() + next;
      Step array = inner.step.op->form == Form::array ? inner.step : make_step("array");
      array.set("shape", x.shape()).set_word("dtype", name_of(x.dtype));
      array.bind("cut" + std::to_string(x.id) + "_" + std::to_string(graph->steps.size()));
      changed.inputs.insert(changed.inputs.begin() + static_cast<Index>(parameter), array.result());
      if (!step.of.empty() && !is_integer(x.dtype)) {
        changed.results.push_back({array.result() + "_gradient", true, changed.of.size()});
        changed.of.push_back(parameter);
      }
      candidate.steps.push_back(std::move(array));
    }
    if (step.graph == graph) place = candidate.steps.size();
    candidate.steps.push_back(std::move(changed));
  }
  replace_graph(candidate, place, std::move(shorter));
  return candidate;
}

bool cut_graph(const Program& program, std::size_t place, const Attempt& attempt) {
  const std::shared_ptr<const Graph>& graph = program.steps[place].graph;
  for (std::size_t i = graph ? graph->steps.size() : 0; i-- > 0;) {
    if (graph->steps[i].results.size() != 1 || graph->steps[i].result().empty()) continue;
    std::size_t moved = place;
    const Program candidate = without_graph_steps(program, moved, {i});
    if (attempt_pruned(candidate, moved, attempt)) return true;
  }
  return false;
}

bool halve_graph(const Program& program, std::size_t place, const Attempt& attempt) {
  const std::shared_ptr<const Graph>& graph = program.steps[place].graph;
  const std::size_t size = graph && place + 1 == program.steps.size() ? graph->steps.size() : 0;
  for (std::size_t length = size / 2; length > 0; length /= 2) {
    for (std::size_t end = size; end > 0; end -= std::min(length, end)) {
      std::set<std::size_t> cut;
      for (std::size_t i = end - std::min(length, end); i < end; ++i) cut.insert(i);
      std::size_t moved = place;
      Program candidate = without_graph_steps(program, moved, cut);
      // To return an argument as it came would only be in the way.
      for (std::size_t i = graph->returned.size(); i-- > 0;) {
        const std::string& name = graph->returned[i];
        if (std::ranges::any_of(cut, [&](std::size_t one) { return graph->steps[one].makes(name); }))
          candidate = without_returned(candidate, moved, i);
      }
      const Program bare = without_invalid(pruned(candidate, moved), no_limits);
      if (!bare.steps.empty() && attempt(without_unrelated(bare))) return true;
    }
  }
  return false;
}

bool drop_spellings(const Program& program, std::size_t place, const Attempt& attempt) {
  if (place + 1 != program.steps.size()) return false;
  Program plain = program;
  const auto attempt_without = [&](bool of_calls) {
    for (Step& step : plain.steps) {
      if (step.op->is_call() == of_calls) step.keys.erase("spelling");
    }
    return attempt(plain);
  };
  if (attempt_without(false)) return true;
  for (std::size_t i = 0; i < plain.steps.size(); ++i) {
    if (!plain.steps[i].graph) continue;
    Graph graph = *plain.steps[i].graph;
    for (Step& inner : graph.steps) inner.keys.erase("spelling");
    replace_graph(plain, i, std::move(graph));
  }
  if (attempt(plain)) return true;
  plain = program;
  return attempt_without(true);
}

bool on_opened_call(const Program& program, std::size_t place, std::span<const Pass> flat_passes,
                    bool from_start, const Attempt& attempt) {
  if (!program.steps[place].op->is_call()) return false;
  const OpenedCall opened(program, place);
  const Attempt closing = [&](Program candidate) {
    const std::optional<Program> valid = repaired(std::move(candidate), no_limits);
    std::optional<Program> whole = valid ? opened.closed(*valid) : std::nullopt;
    return whole && attempt(std::move(*whole));
  };
  for (const Pass pass : flat_passes) {
    for (std::size_t inner = opened.program.steps.size() - 1; inner-- > (from_start ? 0 : opened.first);) {
      if (pass(opened.program, inner, closing)) return true;
    }
  }
  return false;
}

}  // namespace layoutfuzz
