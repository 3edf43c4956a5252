// The part of the builder that makes a history into a graph, and calls that.
#include <algorithm>
#include <set>
#include <utility>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {
namespace {

// In the order of `Profile::Graphs::changes`.
enum class CallChange { none, refilled, relaid, other_array, overlap, earlier_result, dim };

// Whether one of the steps writes in that storage.
bool is_written(const ArrayInfo& x, std::span<const Step> steps, const Checker& checker) {
  const auto is_there = [&](const std::string& name) { return checker.find(name)->storage == x.storage; };
  return std::ranges::any_of(steps, [&](const Step& step) {
    return std::ranges::any_of(step.results,
                               [&](const Destination& one) { return !one.is_new && is_there(one.name); }) ||
           std::ranges::any_of(step.attributes, [&](const Attribute& one) {
             return one.is_written() && is_there(one.operand);
           });
  });
}

}  // namespace

void Builder::choose_constants(Graph& graph) {
  const Checker& checker = history_.checker();
  for (const std::string& name : graph.parameters) {
    const bool is_weights = std::ranges::any_of(graph.steps, [&](const Step& step) {
      return step.op->traits.is_product &&
             std::find(step.inputs.begin() + 1, step.inputs.end(), name) != step.inputs.end();
    });
    const bool is_first = std::ranges::any_of(
        graph.steps, [&](const Step& step) { return !step.inputs.empty() && step.inputs[0] == name; });
    const Profile::Graphs& chances = profile_.graphs;
    if (chance_.percent(is_weights ? chances.constant_weights
                        : is_first ? chances.constant
                                   : chances.constant_operand) &&
        !is_written(*checker.find(name), graph.steps, checker))
      graph.constants.push_back(name);
  }
}

void Builder::choose_returned(Graph& graph) {
  const Profile::Graphs& chances = profile_.graphs;
  const Checker& checker = history_.checker();
  std::set<int> seen;  // the storages that a later step reads, or that are returned
  for (auto step = graph.steps.rbegin(); step != graph.steps.rend(); ++step) {
    for (const Destination& one : step->results) {
      const int storage = checker.find(one.name)->storage;
      const bool is_parameter = std::ranges::count(graph.parameters, one.name) > 0;
      if (!chance_.percent(is_parameter             ? chances.returns_parameter
                           : seen.contains(storage) ? chances.returns_read
                                                    : chances.returns_unread))
        continue;
      graph.returned.insert(graph.returned.begin(), chance_.percent(chances.returns_twice) ? 2 : 1, one.name);
      seen.insert(storage);
    }
    for (const std::string& name : step->op->computes() ? step->inputs : std::vector<std::string>())
      seen.insert(checker.find(name)->storage);
  }
  if (chance_.percent(chances.returns_parameter) && !graph.parameters.empty())
    graph.returned.push_back(chance_.pick(graph.parameters));
}

void Builder::differentiate(Step& call, const std::vector<Wish>& seeds) {
  call.op = find_operator("grad");
  for (std::size_t place = 0; place < call.inputs.size(); ++place) {
    const bool is_float = !is_integer(history_.checker().find(call.inputs[place])->dtype);
    if (is_float && (place == 0 || chance_.percent(profile_.graphs.by_parameter))) call.of.push_back(place);
  }
  for (const Wish& seed : seeds) call.inputs.push_back(history_.make(seed).name);
  call.results.resize(call.of.size());
  for (std::size_t place = 0; place < call.results.size(); ++place) call.results[place].place = place;
  try {
    history_.append(call);
  } catch (const InvalidProgram& error) {
    throw NotOffered{error.what()};
  }
}

void Builder::outline() {
  const Profile::Graphs& chances = profile_.graphs;
  const Checker& checker = history_.checker();
  Graph graph{"g"};
  std::vector<Step> before;
  std::set<std::string> inner;  // the graph's own names
  std::set<int> entered;        // the storages that it has used so far
  for (const Step& step : history_.program().steps) {
    const std::vector<std::string> uses = step.uses();
    const bool uses_inner =
        std::ranges::any_of(uses, [&](const std::string& name) { return inner.contains(name); });
    const bool is_entered = std::ranges::any_of(
        uses, [&](const std::string& name) { return entered.contains(checker.find(name)->storage); });
    const bool is_of_reused =
        !step.results.empty() && checker.storage(*checker.find(step.results[0].name)).reused;
    const bool is_inner =
        step.op->form == Form::array ? !is_of_reused && chance_.percent(chances.inner_array) &&
                                           count(step.integers("shape")) <= chances.most_inner_elements
        : step.op->is_view()
            ? uses_inner || chance_.percent(chances.inner_view)
            : is_entered || (step.op->computes() && !(is_of_reused && step.op->traits.converts));
    if (!is_inner) {
      before.push_back(step);
      continue;
    }
    if (!step.op->may_stand_in_graph()) throw NotOffered{"a graph cannot have " + step.op->name};
    for (const std::string& name : uses) {
      if (!inner.contains(name) && std::ranges::count(graph.parameters, name) == 0)
        graph.parameters.push_back(name);
      entered.insert(checker.find(name)->storage);
    }
    for (const Destination& one : step.results) {
      if (one.is_new) inner.insert(one.name);
      entered.insert(checker.find(one.name)->storage);
    }
    graph.steps.push_back(step);
  }
  choose_constants(graph);
  choose_returned(graph);
  std::vector<Wish> seeds;
  for (const std::string& name : graph.returned)
    seeds.push_back({checker.find(name)->shape(), checker.find(name)->dtype});

  written_.clear();
  const std::map<std::string, std::string> names = history_.restart_with(std::move(before));
  Step call = make_step("call");
  for (const std::string& name : graph.parameters) call.inputs.push_back(names.at(name));
  for (std::size_t place = 0; place < graph.returned.size(); ++place)
    call.results.push_back({"", true, place});
  call.graph = std::make_shared<const Graph>(std::move(graph));
  const auto as_gradient = [&, step = call]() mutable { differentiate(step, seeds); };
  if (seeds.empty() || !chance_.percent(chances.differentiates) || !attempt(as_gradient))
    history_.append(call);
}

// Puts one argument in the storage of another, which is first given room to spare if it has none.
void Builder::overlap_arguments(Step& call, std::size_t place) {
  const auto array = [&](std::size_t input) -> const ArrayInfo& {
    return *history_.checker().find(call.inputs[input]);
  };
  const auto wish_for = [&](std::size_t input) { return Wish{array(input).shape(), array(input).dtype}; };
  const std::size_t others = call.graph->parameters.size() - 1;
  if (others == 0) throw NotOffered{"one argument overlaps no other"};
  const std::size_t other = (place + 1 + chance_.below(static_cast<Index>(others))) % (others + 1);
  if (history_.fits(array(other), wish_for(place)) && chance_.percent(25)) {
    call.inputs[place] = call.inputs[other];
    return;
  }
  const ArrayInfo* shared = &array(other);
  if (chance_.percent(60) || count(shared->root().shape()) < count(array(place).shape())) {
    const Index size =
        std::max(count(shared->shape()), count(array(place).shape())) + chance_.pick({1, 1, 2, 5});
    shared = history_.alias(history_.make({.shape = {size}, .dtype = shared->dtype, .whole = true}),
                            wish_for(other));
  }
  const ArrayInfo* alias = shared != nullptr ? history_.alias(*shared, wish_for(place)) : nullptr;
  if (alias == nullptr) throw NotOffered{"the arguments cannot share a storage"};
  call.inputs[other] = shared->name;
  call.inputs[place] = alias->name;
}

void Builder::call_again(Step call) {
  past_ = Random(chance_.next());
  const Graph& graph = *call.graph;
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < graph.parameters.size(); ++place) {
    if (!graph.is_constant(place)) places.push_back(place);
  }
  const auto change =
      places.empty() ? CallChange::none : static_cast<CallChange>(chance_.weighted(profile_.graphs.changes));
  if (change == CallChange::none) return append_fitted(std::move(call), std::nullopt);

  const std::size_t place = chance_.pick(places);
  const ArrayInfo& x = *history_.checker().find(call.inputs[place]);
  if (!x.live) throw NotOffered{"an argument has ended"};
  Wish wish = history_.like(x, x.shape());
  if (change == CallChange::refilled && !x.read_only) history_.refill(x, wish.domain);
  if (change == CallChange::relaid) history_.relayout(*history_.checker().find(chance_.pick(call.inputs)));
  if (change == CallChange::overlap) overlap_arguments(call, place);
  if (change == CallChange::earlier_result) {
    for (const Destination& one : call.results) {
      if (history_.fits(*history_.checker().find(one.name), wish)) call.inputs[place] = one.name;
    }
  }
  if (change == CallChange::other_array) {
    wish.layout.reset();
    wish.whole = false;
    call.inputs[place] = history_.make(wish).name;
  }
  if (change == CallChange::dim && !x.shape().empty()) {
    // All arguments follow that have this dim, as those of one batch do.
    const Index axis = chance_.percent(50) ? 0 : chance_.below(std::ssize(x.shape())), old = x.shape()[axis];
    const Index dim =
        std::max<Index>(chance_.pick({old - 1, old + 1, old + 1, old + 3, 2 * old, Index{1}}), 1);
    for (const std::size_t each : places) {
      const ArrayInfo& argument = *history_.checker().find(call.inputs[each]);
      Shape shape = argument.shape();
      if (shape.size() != x.shape().size() || std::exchange(shape[axis], dim) != old) continue;
      call.inputs[each] = history_.make(history_.like(argument, shape)).name;
    }
  }
  append_fitted(std::move(call), std::nullopt);
}

}  // namespace layoutfuzz
