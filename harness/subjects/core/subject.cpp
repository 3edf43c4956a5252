#include "harness/subjects/core/subject.hpp"

#include <map>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/runtime/cache.hpp"
#include "core/runtime/storage.hpp"
#include "harness/lowering/types.hpp"
#include "harness/subjects/core/steps.hpp"
#include "harness/subjects/hooks.hpp"
#include "harness/subjects/onednn/storage.hpp"

namespace layoutfuzz::subjects {
namespace {

using lowering::core_type;

class CoreSubject final : public Subject, public TakesPaletteArrays {
 public:
  explicit CoreSubject(const std::string& fault) {
    for (const core::FaultInfo& info : core::faults()) {
      if (info.name == fault) core::injection = {info.fault};
    }
    core::onednn::forget_primitives();
  }

  ~CoreSubject() override {
    core::injection = {};
    core::onednn::forget_primitives();
  }

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    keep(array, core::Array::from(values, array.shape(), core_type(array.dtype), layout));
    return std::nullopt;
  }

  Skip make_from_palette(const ArrayInfo& array, const std::string& layout,
                         const PaletteArray& contents) override {
    if (count(array.shape()) <= max_elements) return make(array, layout, contents.values());
    keep(array, core::Array(array.shape(), core_type(array.dtype), layout));
    const core::Memory& memory = own(array).view().storage->memory;
    fill_from_palette(memory.data, memory.dtype, memory.layout, contents);
    return std::nullopt;
  }

  Skip apply(const Call& call) override {
    const Step& step = call.step;
    std::vector<core::Array> operands;
    for (const ArrayInfo* operand : call.operands()) operands.push_back(own(*operand));
    if (step.op->is_call()) {
      call_graph(call, std::move(operands));
    } else if (step.op->computes()) {
      const std::vector<core::Array> results =
          core_operation(call, operands).results(core_destinations(call, operands));
      for (std::size_t i = 0; i < results.size(); ++i) keep(*call.results[i], results[i]);
    } else if (step.op->is_view()) {
      keep(*call.output, core_view(call, operands[0]));
    } else if (step.op->form == Form::reuse) {
      keep(*call.output, operands[0].reuse(step.integers("shape"), core_type(call.output->dtype)));
    } else if (step.op->form == Form::relayout) {
      operands[0].relayout(step.word("layout"), relayout_dims(step, *call.inputs[0]));
    } else {
      arrays_[call.inputs[0]->id].reset();
    }
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override { return own(array).read(); }

  std::optional<Raw> inspect(const ArrayInfo& array) override {
    const core::Memory& memory = own(array).view().storage->memory;
    return lowering::raw_of(memory.data, memory.dtype, memory.layout);
  }

  void clear() override {
    arrays_.clear();
    graphs_.clear();
  }
  void forget() override { core::onednn::forget_primitives(); }
  bool take_trigger() override { return std::exchange(core::injection.triggered, false); }

 private:
  const core::Array& own(const ArrayInfo& array) const { return *arrays_[array.id]; }

  void keep(const ArrayInfo& array, const core::Array& value) {
    if (std::ssize(arrays_) <= array.id) arrays_.resize(array.id + 1);
    arrays_[array.id] = value;
  }

  // One graph of the core serves all calls of a program's graph, with the plans that it has made.
  const core::Graph& graph_for(const std::shared_ptr<const Graph>& graph) {
    if (const auto found = graphs_.find(graph); found != graphs_.end()) return found->second;
    std::vector<std::size_t> constants;
    for (std::size_t place = 0; place < graph->parameters.size(); ++place) {
      if (graph->is_constant(place)) constants.push_back(place);
    }
    const auto body = [this](core::Trace& trace, std::span<const core::Array> parameters) {
      return trace_body(*call_, trace, parameters);
    };
    return graphs_.try_emplace(graph, body, constants).first->second;
  }

  void call_graph(const Call& call, std::vector<core::Array> arguments) {
    const Step& step = call.step;
    const auto first_seed = arguments.begin() + std::ssize(step.graph->parameters);
    const std::vector<core::Array> seeds(first_seed, arguments.end());
    arguments.erase(first_seed, arguments.end());
    // Only the gradients that the step names are asked for.
    std::vector<std::size_t> of;
    for (const Destination& one : step.results) {
      if (!step.of.empty()) of.push_back(step.of[one.place]);
    }
    call_ = &call;
    const core::Graph& graph = graph_for(step.graph);
    const std::vector<core::Array> results =
        step.of.empty() ? graph.call(arguments) : graph.grad(arguments, of, seeds);
    for (std::size_t i = 0; i < step.results.size(); ++i)
      keep(*call.results[i], results[step.of.empty() ? step.results[i].place : i]);
  }

  Hooks hooks_{true};
  std::vector<std::optional<core::Array>> arrays_;
  std::map<std::shared_ptr<const Graph>, core::Graph> graphs_;
  const Call* call_ = nullptr;  // of the graph that runs
};

}  // namespace

SubjectType core_subject() {
  SubjectType type{.name = "core",
                   .summary = "this project's array library",
                   .offer = Offer::everything(),
                   .create = [](const std::string& fault) { return std::make_unique<CoreSubject>(fault); }};
  type.offer.extensions.push_back(Extension::graphs);
  for (const core::FaultInfo& fault : core::faults())
    type.faults.push_back({std::string(fault.name), std::string(fault.source), std::string(fault.mistake)});
  return type;
}

}  // namespace layoutfuzz::subjects
