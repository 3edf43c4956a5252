// The part of the checker that takes `call` and `grad`: it inlines the graph's steps.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/checker.hpp>

#include "harness/language/graph_edit.hpp"
#include "harness/language/tape.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t max_inlined_steps = 100'000;

void check_counts(const Step& step) {
  const Signature s{step};
  const Graph& graph = *step.graph;
  const bool is_grad = step.op->name == "grad";
  if (is_grad && step.of.empty()) s.fail("needs of=");
  const std::size_t seeds = is_grad ? graph.returned.size() : 0,
                    results = is_grad ? step.of.size() : graph.returned.size();
  if (step.inputs.size() != graph.parameters.size() + seeds) {
    s.fail(fmt::format("'{}' returns {} arrays, and seed= needs one for each", graph.name,
                       graph.returned.size()));
  }
  if (!step.results.empty() && step.results.back().place >= results) {
    s.fail(is_grad ? fmt::format("of= has only {} parameters", results)
                   : fmt::format("'{}' returns only {} arrays", graph.name, results));
  }
}

// What the names of a graph stand for in one call. An array that it returns has the caller's name at once.
std::map<std::string, std::string> names_in(const Step& call) {
  const Graph& graph = *call.graph;
  std::map<std::string, std::string> names;
  for (std::size_t i = 0; i < graph.parameters.size(); ++i) names[graph.parameters[i]] = call.inputs[i];
  for (const Destination& one : call.results) {
    if (call.of.empty()) names.emplace(graph.returned[one.place], one.name);
  }
  for (const Step& step : graph.steps) {
    for (const Destination& one : step.results) names.emplace(one.name, graph.name + "." + one.name);
  }
  return names;
}

// Each parameter of a `grad` is differentiated by on its own, so no write may get from one to another.
void check_apart(const Call& call) {
  for (const Call& inner : call.body) {
    for (std::size_t i = 0; i < inner.results.size(); ++i) {
      const auto is_reached = [&](const ArrayInfo* input) {
        return share_elements(*input, *inner.results[i]);
      };
      if (inner.makes(i) || std::ranges::count_if(call.inputs, is_reached) < 2) continue;
      throw InvalidProgram(
          call.step.line,
          fmt::format("grad: the graph writes to '{}', which overlaps another argument or a seed",
                      inner.results[i]->name));
    }
  }
}

}  // namespace

void Checker::check_constants(const Call& call) {
  const Graph& graph = *call.step.graph;
  for (std::size_t place = 0; place < graph.parameters.size(); ++place) {
    if (!graph.is_constant(place)) continue;
    const ArrayInfo* given = call.inputs[place];
    const auto first = std::ranges::find_if(
        constants_, [&](const Constant& one) { return one.graph == call.step.graph && one.place == place; });
    if (first == constants_.end()) {
      constants_.push_back({call.step.graph, place, given});
    } else if (first->array != given || first->is_written) {
      Signature{call.step}.fail(
          fmt::format("'{}' is a constant of '{}', but {}", graph.parameters[place], graph.name,
                      first->array != given ? fmt::format("an earlier call gave it '{}'", first->array->name)
                                            : fmt::format("'{}' is written", given->name)));
    }
  }
}

void Checker::add_call(Call& call) {
  const Step& step = call.step;
  const Graph& graph = *step.graph;
  check_counts(step);
  const std::size_t first_array = arrays_.size(), first_storage = storages_.size(),
                    first_step = inlined_.size();
  const auto totals = std::tuple(memory_, work_, spared_, live_arrays_, constants_);
  std::vector<StorageInfo> arguments;
  for (const ArrayInfo* input : call.inputs) arguments.push_back(storage(*input));

  const Tape::Emit emit = [&](Step inner) {
    if (inlined_.size() == max_inlined_steps)
      Signature{step}.fail("the program's calls come to more than the limit of 100000 steps");
    if (inner.line == 0) inner.line = step.line;
    return call.inlined.emplace_back(resolve(inlined_.emplace_back(std::move(inner))));
  };
  try {
    check_constants(call);
    const std::map<std::string, std::string> names = names_in(step);
    std::optional<Tape> tape;
    if (!step.of.empty()) tape.emplace(call, emit);
    for (const Step& own : graph.steps) {
      Step inner = with_names(own, names);
      call.body.push_back(tape ? tape->forward(own, std::move(inner)) : emit(std::move(inner)));
    }
    if (tape) {
      check_apart(call);
      tape->backward();
    }
    for (const Destination& one : step.results) {
      if (find(one.name) == nullptr)
        emit(alias_of(*find(names.at(graph.returned[one.place]))).bind(one.name));
      call.results.push_back(find(one.name));
    }
    check_constants(call);
  } catch (const InvalidProgram& error) {
    for (; arrays_.size() > first_array; arrays_.pop_back()) names_.erase(arrays_.back().name);
    storages_.resize(first_storage);
    inlined_.resize(first_step);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      storages_[call.inputs[i]->storage] = std::move(arguments[i]);
    std::tie(memory_, work_, spared_, live_arrays_, constants_) = totals;
    if (error.line == step.line) throw;
    throw InvalidProgram(error.line, fmt::format("{}, in the call on line {}", error.what(), step.line),
                         error.misfit);
  }
  for (std::size_t id = first_array; id < arrays_.size(); ++id) {
    if (step.makes(arrays_[id].name)) continue;
    names_.erase(arrays_[id].name);
    end(arrays_[id]);
  }
  if (!call.results.empty()) call.output = call.results[0];
}

}  // namespace layoutfuzz
