#include "triage/known/graph_trigger.hpp"

#include <algorithm>
#include <utility>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"
#include "triage/known/graph_words.hpp"
#include "triage/known/match.hpp"
#include "triage/reduce/graph_passes.hpp"

namespace layoutfuzz {
namespace {

std::size_t last_of(const Program& program) { return program.steps.size() - 1; }

void take_steps(Program& program, const std::string& word) {
  const std::vector<Features> words = words_of_body(program);
  std::set<std::size_t> cut;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].contains(word)) cut.insert(i);
  }
  cut_from_graph(program, cut);
}

// The graph keeps its form, but those steps no longer hand on what an array holds already.
void double_inputs(Program& program, const std::string& word) {
  const std::vector<Features> words = words_of_body(program);
  Graph graph = *program.steps.back().graph;
  std::vector<Step> steps;
  for (std::size_t i = 0; i < words.size(); ++i) {
    Step& step = graph.steps[i];
    for (std::size_t input = 0; words[i].contains(word) && input < step.inputs.size(); ++input) {
      if (static_cast<int>(input) == step.op->traits.index_input) continue;
      const std::string name = "twice_" + step.inputs[input] + "_" + std::to_string(steps.size());
      steps.push_back(
          make_step("linear", {std::exchange(step.inputs[input], name)}).set("alpha", 2).bind(name));
      if (step.request == Request::inplace) step.request = Request::write;
    }
    steps.push_back(std::move(step));
  }
  graph.steps = std::move(steps);
  replace_graph(program, last_of(program), std::move(graph));
}

void spell_steps_as_usual(Program& program, const std::string& word) {
  Graph graph = *program.steps.back().graph;
  for (Step& step : graph.steps) {
    if ("spelling=" + step.word("spelling") == word) step.keys.erase("spelling");
  }
  replace_graph(program, last_of(program), std::move(graph));
}

void compile_nothing(Program& program, const std::string& /*word*/) {
  program = with_compilation(std::move(program), "none");
}

void inline_earlier_calls(Program& program, const std::string& /*word*/) {
  for (std::size_t place = last_of(program); place-- > 0;) {
    if (program.steps[place].graph == program.steps.back().graph) program = inlined_at(program, place);
  }
}

void part_arguments(Program& program, const std::string& /*word*/) {
  const Checker checker = checker_after(program, last_of(program));
  Step call = program.steps.back();
  program.steps.pop_back();
  std::set<int> taken;
  // A constant has to stay the array that it is.
  for (const bool constants : {true, false}) {
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if ((i < call.graph->parameters.size() && call.graph->is_constant(i)) != constants) continue;
      if (taken.insert(checker.find(call.inputs[i])->storage).second || constants) continue;
      program.steps.push_back(make_step("copy", {call.inputs[i]}).bind("apart" + std::to_string(i)));
      call.inputs[i] = program.steps.back().result();
    }
  }
  program.steps.push_back(std::move(call));
}

void write_to_copies(Program& program, const std::string& /*word*/) {
  Checker checker = checker_after(program, last_of(program));
  const Call call = checker.add(program.steps.back());
  Graph graph = *call.step.graph;
  for (std::size_t i = 0; i < graph.parameters.size(); ++i) {
    const auto writes_it = [&](const Call& inner) {
      return !inner.makes_output() && inner.output != nullptr &&
             inner.output->storage == call.inputs[i]->storage;
    };
    if (graph.is_constant(i) || std::ranges::none_of(call.body, writes_it)) continue;
    const std::string own = graph.parameters[i];
    graph.parameters[i] += "_given";
    graph.steps.insert(graph.steps.begin(), make_step("copy", {graph.parameters[i]}).bind(own));
  }
  replace_graph(program, last_of(program), std::move(graph));
}

// The places of the results that lie in the storage of an argument, or else in that of an earlier result.
std::vector<std::size_t> results_sharing(const Program& program, bool with_argument) {
  Checker checker = checker_after(program, last_of(program));
  const Call call = checker.add(program.steps.back());
  std::vector<std::size_t> places;
  std::set<int> earlier;
  for (std::size_t i = 0; call.step.of.empty() && i < call.results.size(); ++i) {
    const int storage = call.results[i]->storage;
    const bool is_given = std::ranges::count(call.inputs, storage, &ArrayInfo::storage) > 0;
    if (with_argument ? is_given : !is_given && !earlier.insert(storage).second)
      places.push_back(call.step.results[i].place);
  }
  return places;
}

// Doubled, since a compiler would take a plain copy away.
void return_apart(Program& program, const std::string& word) {
  Graph graph = *program.steps.back().graph;
  for (const std::size_t i : results_sharing(program, word == "returns-argument")) {
    graph.steps.push_back(
        make_step("linear", {graph.returned[i]}).set("alpha", 2).bind("returned" + std::to_string(i)));
    graph.returned[i] = graph.steps.back().result();
  }
  replace_graph(program, last_of(program), std::move(graph));
}

void vary_constants(Program& program, const std::string& /*word*/) {
  Graph graph = *program.steps.back().graph;
  graph.constants.clear();
  replace_graph(program, last_of(program), std::move(graph));
}

void spell_calls_as_usual(Program& program, const std::string& /*word*/) {
  for (Step& step : program.steps) {
    if (step.op->is_call()) step.keys.erase("spelling");
  }
}

struct GraphEdit {
  const char* words;
  void (*edit)(Program&, const std::string& word);
};

constexpr std::array graph_edits{
    GraphEdit{"step=identity|step=overlapping-copy|step=working-copy", double_inputs},
    GraphEdit{"step=*", take_steps},
    GraphEdit{"spelling=*", spell_steps_as_usual},
    GraphEdit{"compiled", compile_nothing},
    GraphEdit{"called-again|earlier-overlap", inline_earlier_calls},
    GraphEdit{"overlap", part_arguments},
    GraphEdit{"writes-argument", write_to_copies},
    GraphEdit{"returns-argument|returns-aliases", return_apart},
    GraphEdit{"constant", vary_constants},
    GraphEdit{"key:spelling=*", spell_calls_as_usual},
};

}  // namespace

Features words_of_graph(const Program& program) {
  const Step& call = program.steps.back();
  Features words;
  for (Features& of_step : words_of_body(program)) words.merge(of_step);
  if (!results_sharing(program, false).empty()) words.insert("returns-aliases");
  if (call.word("compile") != "none") words.insert("compiled");
  for (std::size_t place = 0; place < last_of(program); ++place) {
    if (program.steps[place].graph == call.graph &&
        features_of(program, static_cast<int>(place)).contains("overlap"))
      words.insert("earlier-overlap");
  }
  return words;
}

bool is_graph_trigger(const std::string& pattern) {
  return std::ranges::any_of(graph_edits, [&](const GraphEdit& row) { return holds(row.words, {pattern}); });
}

void take_from_graph(Program& program, const std::string& word) {
  std::ranges::find_if(graph_edits, [&](const GraphEdit& row) {
    return holds(row.words, {word});
  })->edit(program, word);
}

void cut_from_graph(Program& program, const std::set<std::size_t>& cut) {
  Step& step = program.steps.back();
  Graph graph = *step.graph;
  Checker checker = checker_after(program, last_of(program));
  const Call call = checker.add(step);
  std::set<int> in_sight;  // storages
  for (const ArrayInfo* array : call.inputs) in_sight.insert(array->storage);
  for (const ArrayInfo* array : call.results) in_sight.insert(array->storage);
  for (const std::size_t i : cut) {
    for (std::size_t input = 0; step.of.empty() && input < graph.steps[i].inputs.size(); ++input) {
      if (!in_sight.insert(call.body[i].inputs[input]->storage).second) continue;
      const std::size_t place = graph.returned.size();
      step.results.push_back({"kept" + std::to_string(place), true, place});
      graph.returned.push_back(graph.steps[i].inputs[input]);
    }
  }
  std::size_t place = last_of(program);
  replace_graph(program, place, std::move(graph));
  program = without_graph_steps(program, place, cut);
}

}  // namespace layoutfuzz
