#include "harness/subjects/onednn/subject.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "core/problem/attributes.hpp"
#include "core/problem/saturation.hpp"
#include "harness/lowering/fusion.hpp"
#include "harness/subjects/onednn/compensation.hpp"
#include "harness/subjects/onednn/forecast.hpp"

namespace layoutfuzz::subjects {
namespace {

using namespace lowering;

// What oneDNN's own allocations have.
constexpr std::uintptr_t usual_alignment = 64;

bool has_vnni(const executor::Library& library) {
  return library.architecture != "x64" ||
         !std::set<std::string>{"sse41", "avx", "avx2", "avx512_core"}.contains(library.isa);
}

class BareSubject final : public Subject, public TakesPaletteArrays, public Forecasts {
 public:
  BareSubject(std::unique_ptr<executor::Executor> executor, Api api)
      : executor_(std::move(executor)), api_(api) {}

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    allocate(array, layout).fill(values);
    return std::nullopt;
  }

  Skip make_from_palette(const ArrayInfo& array, const std::string& layout,
                         const PaletteArray& contents) override {
    const Storage& storage = allocate(array, layout);
    fill_from_palette(storage.data.get(), storage.dtype, storage.layout, contents);
    return std::nullopt;
  }

  Skip apply(const Call& call) override try {
    const Step& step = call.step;
    note_views(call);
    if (step.op->computes() || step.op->is_call() || step.op->form == Form::relayout) {
      const Plan plan = plan_of(call);
      std::vector<Storage> made = execute(plan);
      for (std::size_t i = 0; i < made.size(); ++i) {
        if (plan.outputs()[i].array == nullptr) keep(*plan.results[i], std::move(made[i]));
      }
    } else if (step.op->form == Form::reuse) {
      storages_[call.output->storage].reuse(core_type(call.output->dtype), call.output->shape());
    } else if (step.op->form == Form::drop) {
      drop(*call.inputs[0]);
    }
    for (const ArrayInfo* result : call.results) handles_[result->storage].insert(result->id);
    return std::nullopt;
  } catch (const Unrunnable& skip) {
    return skip.reason;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override try {
    return contents_of(execute(lower_read(array, situation()))[0].raw()).values;
  } catch (const Unrunnable&) {
    return std::nullopt;
  }

  std::optional<Raw> inspect(const ArrayInfo& array) override { return storages_[array.storage].raw(); }

  void clear() override {
    if (!keeps_storages_) storages_.clear();
    handles_.clear();
  }

  void forget() override { executor_->forget(); }

  std::vector<Forecast> forecast(const Program& program, Patterns patterns) override {
    return subjects::forecast(*executor_, program, patterns);
  }

  ReproducerInput last_context(const Program& program, Guard guard) try {
    const Program before{{program.steps.begin(), program.steps.end() - 1}};
    keeps_storages_ = true;
    const Outcome outcome =
        run(before, *this, {.guard = guard, .offer = api_ == Api::graph ? &fusion_offer() : nullptr});
    if (outcome.failure) throw std::runtime_error("an earlier step fails: " + outcome.failure->message);
    Checker checker({HUGE_VAL, HUGE_VAL});
    for (const Step& step : before.steps) note_views(checker.add(step));
    const Call call = checker.add(program.steps.back());
    note_views(call);
    ReproducerInput input = reproducer_input_of(
        plan_of(call), call, checker, situation(), [&](const ArrayInfo& array) { return *inspect(array); },
        executor_->library().tags);
    input.has_threadpool = executor_->library().has_threadpool;
    return input;
  } catch (const Unrunnable& skip) {
    throw std::runtime_error(skip.reason);
  }

 private:
  void note_views(const Call& call) {
    for (const Call& inner : call.inlined) note_views(inner);
    if (!call.step.op->is_view()) return;
    makers_.resize(call.output->id + 1);
    makers_.back() = &call.step;
  }

  Plan plan_of(const Call& call) {
    const bool is_fused = api_ == Api::graph && (call.step.op->computes() || call.step.op->is_call());
    return (is_fused ? lower_fusion : lower)(call, situation());
  }

  Situation situation() {
    return {
        [this](const ArrayInfo& array) -> const core::Layout& { return storages_.at(array.storage).layout; },
        makers_, [this](const dnn::Desc& desc) { return executor_->place(desc); },
        [this](const ArrayInfo& array) { return values_of(array); }};
  }

  void keep(const ArrayInfo& array, Storage storage) {
    if (std::ssize(storages_) <= array.storage) storages_.resize(array.storage + 1);
    storages_[array.storage] = std::move(storage);
    handles_[array.storage].insert(array.id);
  }

  // The canaries of every live buffer are read after every step, so a buffer goes with its last handle.
  void drop(const ArrayInfo& array) {
    std::set<int>& handles = handles_[array.storage];
    if (handles.erase(array.id) == 1 && handles.empty()) storages_[array.storage].data.reset();
  }

  const Storage& allocate(const ArrayInfo& array, const std::string& layout) {
    const Shape& shape = array.shape();
    keep(array, {core_type(array.dtype),
                 layout.empty() ? core::Layout::row_major(shape) : core::Layout::from_tag(layout, shape)});
    return storages_[array.storage];
  }

  std::vector<double> values_of(const ArrayInfo& array) {
    std::vector<double> all = contents_of(*inspect(array)).values;
    return array.is_whole() ? std::move(all) : reference::gather(all, array.view).values;
  }

  // Each at least once, and in any order.
  std::vector<double> values_among(const ArrayInfo& array) {
    const std::span<const std::byte> bytes = bytes_of(*inspect(array));
    if (!is_int8(array.dtype) || !array.is_whole() || std::ssize(bytes) != count(array.shape()))
      return values_of(array);
    std::array<bool, 256> seen{};
    for (const std::byte byte : bytes) seen[std::to_integer<std::size_t>(byte)] = true;
    std::vector<double> values;
    for (int byte = 0; byte < 256; ++byte) {
      if (seen[byte]) values.push_back(array.dtype == DType::s8 ? static_cast<std::int8_t>(byte) : byte);
    }
    return values;
  }

  // Why the docs promise no result for the values at hand, if they do not.
  std::optional<std::string_view> out_of_range(const Plan& plan, const std::string& kernel) {
    const auto values = [&](std::size_t i) { return values_among(*plan.operands[i].array); };
    const dnn::Recipe& recipe = plan.problem.recipe;
    if (recipe.is("attention") && plan.problem.inputs.size() > 3 && recipe.integer("mask") == 1) {
      const std::vector<double> mask = values(3);
      if (!is_int8(plan.operands[3].array->dtype))
        throw Unrunnable{"a boolean mask has one byte for each element"};
      if (!std::all_of(mask.begin(), mask.end(), [](double x) { return x == 0 || x == 1; }))
        return "a boolean mask has only 0 and 1";
    }
    if (dnn::may_overflow(plan.problem, values))
      return recipe.is("gemm")        ? "oneDNN's docs let this sum overflow in s32"
             : recipe.is("reduction") ? "oneDNN multiplies integers in s32, where this product may overflow"
                                      : "oneDNN's docs let this average overflow in s32";
    if (dnn::may_round(plan.problem, kernel, Release{executor_->library().release}, values))
      return "oneDNN's docs let this gradient add up in bf16";
    if (plan.may_saturate && !has_vnni(executor_->library()))
      return "oneDNN's docs let int8 saturate on these values";
    const bool multiplies = recipe.kind->has_weights() || recipe.is("rnn");
    const auto input = multiplies && executor_->library().architecture == "x64"
                           ? dnn::saturating_input(plan.problem, kernel, values)
                           : std::nullopt;
    if (!input) return std::nullopt;
    return *input == 0 ? "oneDNN's docs let int8 saturate on this source"
                       : "oneDNN's docs let int8 saturate on these weights";
  }

  // Gives a storage for each output, which is empty unless that is new. Where the docs promise no result but
  // oneDNN takes the problem, it runs all the same, since it must not crash or stray, and then counts as
  // skipped.
  std::vector<Storage> execute(const Plan& plan) {
    const Release release{executor_->library().release};
    if (release < first_release(plan.problem.recipe)) throw Unrunnable{not_in_this_release};
    std::optional<std::string_view> doubt = dnn::undocumented(plan.problem, release, situation().placer);
    note_undocumented(doubt.value_or(""));
    const executor::Prepared prepared = executor_->prepare(plan.problem, plan.unpacked());
    if (!prepared.refusal.empty()) throw Unrunnable{std::string(doubt.value_or(prepared.refusal))};
    if (!doubt) doubt = out_of_range(plan, prepared.kernel);

    const Described& out = plan.outputs()[0];
    std::vector<Storage> made(prepared.outputs.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      if (plan.outputs()[i].array != nullptr) continue;
      if (!prepared.outputs[i].layout)
        throw Unrunnable{"oneDNN gives the result the gaps or the offset of an input"};
      made[i] = {plan.outputs()[i].desc.dtype, *prepared.outputs[i].layout};
    }
    Storage given;
    std::vector<Storage*> storages;
    for (const Described& x : plan.operands) {
      if (!x.contents.empty()) (given = {x.desc.dtype, *x.desc.layout}).fill(x.contents);
      storages.push_back(x.array != nullptr   ? &storages_[x.array->storage]
                         : x.contents.empty() ? &made[&x - &out]
                                              : &given);
      if (x.desc.compensation) add_compensation(*storages.back(), x.desc, &x != &out);
    }
    std::vector<std::pair<std::byte*, std::vector<std::byte>>> before;
    for (std::size_t i = 0; doubt && i < storages.size(); ++i) {
      const std::span<std::byte> bytes = storages[i]->bytes();
      if (plan.problem.writes(i)) before.emplace_back(bytes.data(), std::vector(bytes.begin(), bytes.end()));
    }

    launch(plan, storages, release);
    if (!doubt && out.desc.compensation) check_compensation(*storages.back(), out.desc);
    if (!doubt) return made;
    for (const auto& [data, bytes] : before) std::copy(bytes.begin(), bytes.end(), data);
    throw Unrunnable{std::string(*doubt) + "; only its memory accesses were checked"};
  }

  void launch(const Plan& plan, std::span<Storage* const> storages, Release release) {
    std::vector<std::span<std::byte>> buffers;
    std::vector<executor::Handle> handles;
    bool aligned = true;
    for (const Described& x : plan.operands) {
      const std::span<std::byte> bytes = storages[handles.size()]->bytes();
      const auto is_it = [&](std::span<std::byte> buffer) { return buffer.data() == bytes.data(); };
      const std::size_t buffer = std::find_if(buffers.begin(), buffers.end(), is_it) - buffers.begin();
      if (buffer == buffers.size()) buffers.push_back(bytes);
      handles.push_back({buffer, bytes_for(x.desc.dtype, x.offset), x.rows});
      aligned =
          aligned &&
          (reinterpret_cast<std::uintptr_t>(bytes.data()) + handles.back().offset) % usual_alignment == 0;
    }
    probe().progress->unaligned = !aligned && release < dnn::unaligned_since;
    executor_->run(buffers, handles);
  }

  std::unique_ptr<executor::Executor> executor_;
  Api api_;
  std::vector<Storage> storages_;
  std::map<int, std::set<int>> handles_;  // the ids of each storage's arrays, until they are dropped
  std::vector<const Step*> makers_;       // of each view, by its id
  bool keeps_storages_ = false;           // past the end of a program
};

}  // namespace

std::unique_ptr<Subject> make_bare(std::unique_ptr<executor::Executor> executor, Api api) {
  return std::make_unique<BareSubject>(std::move(executor), api);
}

ReproducerInput last_context(std::unique_ptr<executor::Executor> executor, const Program& program,
                             Guard guard, Api api) {
  return BareSubject(std::move(executor), api).last_context(program, guard);
}

}  // namespace layoutfuzz::subjects
