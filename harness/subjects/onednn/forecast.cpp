#include "harness/subjects/onednn/forecast.hpp"

#include <cmath>

#include <layoutfuzz/harness/probe.hpp>

#include "harness/lowering/lower.hpp"

namespace layoutfuzz::subjects {
namespace {

using namespace lowering;

class Forecaster {
 public:
  Forecaster(executor::Executor& executor, Patterns patterns) : executor_(executor), patterns_(patterns) {}

  std::vector<Forecast> of(const Program& program) {
    Checker checker({HUGE_VAL, HUGE_VAL});
    std::vector<Forecast> all;
    for (int index = 0; const Step& step : program.steps) {
      probe().progress->step = index++;
      const Call call = checker.add(step);
      if (step.op->is_view()) {
        makers_.resize(call.output->id + 1);
        makers_.back() = &step;
      } else if (step.op->form == Form::relayout) {
        lay_out(*call.inputs[0], checker.storage(*call.inputs[0]));
      }
      for (std::size_t i = 0; i < call.results.size(); ++i) {
        if (call.makes(i) && !step.op->is_view())
          lay_out(*call.results[i], checker.storage(*call.results[i]));
      }
      if (step.op->computes()) all.push_back(ask(call, index - 1));
    }
    return all;
  }

 private:
  void lay_out(const ArrayInfo& array, const StorageInfo& storage) {
    if (std::ssize(layouts_) <= array.storage) layouts_.resize(array.storage + 1);
    layouts_[array.storage] = storage.layout.empty() ? core::Layout::row_major(storage.dims)
                                                     : core::Layout::from_tag(storage.layout, storage.dims);
  }

  Forecast ask(const Call& call, int step) try {
    const Situation situation{
        [&](const ArrayInfo& array) -> const core::Layout& { return layouts_.at(array.storage); }, makers_,
        [&](const dnn::Desc& desc) { return executor_.place(desc); },
        [](const ArrayInfo& array) { return std::vector<double>(count(array.shape())); }};
    const Plan plan = lower(call, situation);
    if (release_ < plan.problem.recipe.kind->since) return {step};
    const bool is_judged = !dnn::undocumented(plan.problem, release_, situation.placer);
    if (plan.problem.recipe.kind->is_pattern && patterns_ == Patterns::unnamed)
      return {step, unnamed_pattern, is_judged};
    executor::Prepared prepared = executor_.prepare(plan.problem, plan.unpacked());
    if (!prepared.refusal.empty()) return {step};
    for (std::size_t i = 0; i < prepared.outputs.size(); ++i) {
      if (!call.makes(i)) continue;
      if (!prepared.outputs[i].layout) return {step};
      if (is_judged) layouts_[call.results[i]->storage] = std::move(*prepared.outputs[i].layout);
    }
    return {step, std::move(prepared.kernel), is_judged};
  } catch (const Unrunnable&) {
    return {step};
  }

  executor::Executor& executor_;
  Patterns patterns_;
  Release release_{executor_.library().release};
  std::vector<core::Layout> layouts_;  // of each storage
  std::vector<const Step*> makers_;    // of each view, by its id
};

}  // namespace

std::vector<Forecast> forecast(executor::Executor& executor, const Program& program, Patterns patterns) {
  return Forecaster(executor, patterns).of(program);
}

}  // namespace layoutfuzz::subjects
