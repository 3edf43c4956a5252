#include "triage/known/graph_words.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"
#include "triage/known/match.hpp"

namespace layoutfuzz {
namespace {

bool has_idle_keys(const Step& step) {
  return std::ranges::all_of(step.keys, [&](const auto& key) {
    return holds("spelling|fallback|shape|axis|layout|dtype|mode", {key.first}) ||
           key.second == step.op->key(key.first)->fallback;
  });
}

// The elements of a pooling's largest window.
Index window_of(const Call& inner) {
  const Shape &x = inner.inputs[0]->shape(), &y = inner.output->shape();
  const Shape kernel = inner.step.op->key("kernel") != nullptr ? inner.step.integers("kernel") : Shape();
  Index window = 1;
  for (std::size_t axis = 2; axis < x.size(); ++axis) {
    const Index adapted = y[axis] == 0 ? 0 : x[axis] / y[axis] + (x[axis] % y[axis] == 0 ? 0 : 2);
    window *= kernel.empty() ? std::min(adapted, x[axis]) : kernel[(axis - 2) % kernel.size()];
  }
  return window;
}

// Steps that may compute the same have the same.
std::string expression_of(const Call& inner) {
  std::string text = inner.step.op->name + print(inner.output->shape());
  std::set<int> storages;
  for (const ArrayInfo* input : inner.inputs) storages.insert(input->storage);
  return inner.step.op->name == "fill" ? text : fmt::format("{} {}", text, fmt::join(storages, " "));
}

// Follows where the contents of each storage of a call come from.
class Dataflow {
 public:
  explicit Dataflow(const Call& call) {
    const Graph& graph = *call.step.graph;
    for (const ArrayInfo* argument : call.inputs) ++users_[*arguments_.insert(argument->storage).first];
    for (std::size_t i = 0; i < call.body.size(); ++i) {
      const Call& inner = call.body[i];
      if (inner.output == nullptr) continue;
      users_[inner.output->storage] += std::ranges::count(graph.returned, graph.steps[i].result());
      if (!inner.step.op->computes()) continue;
      for (const ArrayInfo* operand : inner.operands()) ++users_[operand->storage];
      if (!inner.makes_output()) written_.insert(inner.output->storage);
    }
  }

  // Takes the next step.
  Features words_of(const Call& inner) {
    const Step& step = inner.step;
    Features words;
    if (step.op->form == Form::array) literals_.insert(inner.output->storage);
    if (!step.op->computes()) return words;
    const ArrayInfo& out = *inner.output;
    const bool is_scatter = step.op->name == "scatter" && inner.makes_output();
    if (is_scatter && inner.inputs[2]->storage == inner.inputs[0]->storage) words.insert("self-scatter");
    if (const ArrayInfo* input = is_scatter ? inner.inputs[0] : handed_on(inner)) {
      const int origin = origins_.try_emplace(input->storage, input->storage).first->second;
      if (!inner.makes_output()) {
        if (origin == out.storage) words.insert("overlapping-copy");
        // Once the writes are taken out, a local array that is overwritten whole is a new one.
        if (out.is_whole() && !arguments_.contains(out.storage)) words.insert("identity");
      } else if (is_scatter || written_.contains(out.storage)) {
        if (written_.contains(origin)) words.insert("working-copy");
      } else {
        origins_[out.storage] = origin;
        if (users_[input->storage] > 1) words.insert("identity");
      }
    }
    if (std::ranges::any_of(step.results, &Destination::is_new) &&
        !expressions_.insert(expression_of(inner)).second)
      words.insert("repeated");
    std::set<int> sources;
    for (const ArrayInfo* input : inner.inputs) {
      const bool is_own = input->storage == out.storage;
      if (is_own ? !input->view.same_elements(out.view) || !step.op->traits.elementwise
                 : sources_[input->storage].contains(out.storage))
        words.insert("update");
      sources.insert(input->storage);
      sources.insert(sources_[input->storage].begin(), sources_[input->storage].end());
    }
    sources_[out.storage].merge(sources);
    if (step.op->name == "fill" ||
        std::ranges::all_of(inner.inputs, [&](const ArrayInfo* x) { return is_literal(x); }))
      literals_.insert(out.storage);
    return words;
  }

 private:
  bool is_literal(const ArrayInfo* x) const { return literals_.contains(x->storage); }

  // The input whose numbers a compiler may find to be just those of the result.
  const ArrayInfo* handed_on(const Call& inner) const {
    const Step& step = inner.step;
    const ArrayInfo* x = inner.inputs[0];
    const Shape& shape = inner.output->shape();
    const auto is = [&](const char* names) { return holds(names, {step.op->name}); };
    if (is("add|sub|mul|div|sum") && inner.inputs.size() == 2) {
      if (is_literal(x) != is_literal(inner.inputs[1])) return inner.inputs[is_literal(x) ? 1 : 0];
    }
    if (inner.reads_output()) return nullptr;
    if (is("concat")) {
      const auto is_part = [&](const ArrayInfo* one) {
        return one->storage == x->storage || count(one->shape()) == 0;
      };
      return std::ranges::all_of(inner.inputs, is_part) ? x : nullptr;
    }
    const auto length = [&] { return shape[step.integer("axis")]; };
    const bool is_idle = is("copy|linear|sum|flatten") ? inner.inputs.size() == 1 && has_idle_keys(step)
                         : is("flip|cumsum")           ? length() == 1
                         : is("shuffle") ? step.integer("groups") == 1 || step.integer("groups") == length()
                         : is("*pool")   ? x->shape() == shape && window_of(inner) == 1
                                         : is("pad|reduce|resample") && x->shape() == shape;
    return is_idle ? x : nullptr;
  }

  std::map<int, Index> users_;  // the steps that take each storage, and the caller
  std::set<int> arguments_;
  std::set<int> written_;
  std::set<std::string> expressions_;
  std::set<int> literals_;                // known without any argument
  std::map<int, int> origins_;            // the storage that one is a plain copy of
  std::map<int, std::set<int>> sources_;  // all that it was computed from
};

Program without_gradients(Program program) {
  Step& step = program.steps.back();
  step.inputs.resize(step.graph->parameters.size());
  step.op = find_operator("call");
  step.of.clear();
  step.results.clear();
  return program;
}

}  // namespace

Program with_body_inlined(const Program& program) {
  return inlined_at(without_gradients(program), program.steps.size() - 1);
}

std::vector<Features> words_of_body(const Program& program) {
  // Here its operands are the arguments themselves, and not views of them.
  const std::size_t last = program.steps.size() - 1;
  const Program forward = without_gradients(program), flat = inlined_at(forward, last);
  const Step& step = forward.steps.back();
  Checker checker = checker_after(forward, last);
  const Call call = checker.add(step);
  Dataflow dataflow(call);
  std::map<std::string, Features> views;  // the operators that each view was taken by
  std::vector<Features> all(call.body.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Step& own = step.graph->steps[i];
    const Call& inner = call.body[i];
    if (own.op->is_view()) (views[own.result()] = views[own.inputs[0]]).insert(own.op->name);
    Features features = features_of(flat, static_cast<int>(last + i));
    for (const std::string& view : views[own.out()]) features.insert("through=" + view);
    if (inner.output != nullptr) features.insert(fmt::format("rank={}", inner.output->shape().size()));
    if (holds("pool|adaptive_pool|pool_grad", {own.op->name}))
      features.insert(
          fmt::format("{}{}d={}", own.word("mode"), inner.output->shape().size() - 2, window_of(inner)));
    all[i].insert("step=" + own.op->name);
    for (const std::string& word : dataflow.words_of(inner)) all[i].insert("step=" + word);
    for (const std::string& feature : features) all[i].insert("step=" + own.op->name + "/" + feature);
  }
  return all;
}

}  // namespace layoutfuzz
