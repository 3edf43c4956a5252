#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include <layoutfuzz/harness/compare.hpp>
#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/probe.hpp>

#include "harness/language/graph_edit.hpp"
#include "harness/language/palette_array.hpp"
#include "harness/oracle/bitcast.hpp"
#include "harness/oracle/both_ends.hpp"
#include "harness/oracle/expect_call.hpp"
#include "harness/oracle/parts.hpp"
#include "harness/oracle/tight.hpp"

namespace layoutfuzz {
namespace {

// A step gets the timeout once more for each so much of its work, and for that no less than the usual one:
// however soon a small step counts as hung, a reference kernel needs its time.
constexpr double work_per_timeout = 1e7;

// The work of a call says nothing of how long its graph takes to compile, which has a long tail.
constexpr double timeouts_to_compile = 4;

// A storage's bytes when they were last found right. While they stay so, nothing needs decoding.
struct Snapshot {
  Raw raw;
  std::vector<std::byte> bytes;
  bool valid = false;
  bool has_bytes = true;  // a huge palette array is compared with its codes each time
  int seen_at = -1;       // the last step after which it was compared

  bool matches(const Raw& now) const {
    return valid && has_bytes && now.dtype == raw.dtype && now.dims == raw.dims &&
           now.strides == raw.strides && now.blocks == raw.blocks &&
           (bytes.empty() || std::memcmp(now.data, bytes.data(), bytes.size()) == 0);
  }
};

// The steps from `first` to `last`.
struct Steps {
  int first = 0;
  int last = -1;
};

// What the reference computes before it has adopted anything, by step. That is the same in every run.
struct Opening {
  bool is_used_again = false;
  double mirrored_work = -1;  // up to which a program's kernels are mirrored
  std::map<int, std::shared_ptr<const PaletteArray>> arrays;
  int step = -1;
  std::optional<Expectation> expected;
  std::vector<int> origins = {};  // where calls were inlined: the given program's step, for each that runs
};

const Offer everything = Offer::everything();

class Oracle {
 public:
  // After each step of `watched` it looks at all that is live, however much that is, and then it stops.
  Oracle(Subject& subject, const RunOptions& options, Opening& opening,
         std::optional<Steps> watched = std::nullopt)
      : subject_(subject),
        options_(options),
        opening_(opening),
        watched_(watched),
        offer_(options.offer != nullptr ? *options.offer : everything) {}

  Outcome run(const Program& program) {
    set_guard(options_.guard);
    outcome_.records.reserve(program.steps.size());
    storages_.reserve(program.steps.size());
    snapshots_.reserve(program.steps.size());
    for (const Step& step : program.steps) {
      if (watched_ && outcome_.steps > watched_->last) break;
      next_ = &step == &program.steps.back() ? nullptr : &step + 1;
      probe().progress->step = opening_.origins.empty() ? outcome_.steps : opening_.origins[outcome_.steps];
      probe().progress->kernel[0] = '\0';
      probe().progress->undocumented[0] = '\0';
      probe().kernel.clear();
      probe().non_plain = false;
      const double work = checker_.work();
      const Call call = checker_.add(step);
      seconds_ = options_.timeout + std::max(options_.timeout, RunOptions().timeout) *
                                        (checker_.work() - work) / work_per_timeout;
      if (step.op->is_call() && !offer_.lesser_compilations.empty())
        seconds_ += timeouts_to_compile * options_.timeout;
      mirroring.is_wanted = checker_.work() <= opening_.mirrored_work;
      mirroring.seconds = seconds_;
      record_ = {outcome_.steps++};
      outcome_.failure = checked(call);
      record_.kernel = probe().kernel;
      record_.non_plain = probe().non_plain;
      if (step.op->computes() || step.op->is_call() || !record_.skipped.empty())
        outcome_.records.push_back(record_);
      if (!outcome_.failure) continue;
      explain(*outcome_.failure, call);
      break;
    }
    mirroring.is_wanted = false;
    in_subject([&] { subject_.clear(); });
    take_overrun();
    outcome_.triggered = subject_.take_trigger();
    outcome_.work = checker_.work();
    return std::move(outcome_);
  }

  // The steps that may have caused the failure: those since all that is live was last found right.
  Steps suspects() const { return {swept_at_ + 1, record_.step}; }

 private:
  struct SubjectThrew {
    std::string what;
    FindingKind kind = FindingKind::error;
  };

  template <class Action>
  auto in_subject(Action action) -> decltype(action()) {
    const Deadline deadline(seconds_);
    try {
      return action();
    } catch (const std::bad_alloc&) {
      throw;  // the machine's fault, not the subject's
    } catch (const Unavailable&) {
      throw;
    } catch (const SubjectFailure& failure) {
      throw SubjectThrew{failure.what(), failure.kind};
    } catch (const std::exception& error) {
      throw SubjectThrew{error.what()};
    }
  }

  std::optional<Failure> checked(const Call& call) {
    storages_.resize(checker_.storages());
    snapshots_.resize(checker_.storages());
    handles_.resize(checker_.storages());
    for (std::size_t i = 0; i < call.results.size(); ++i) {
      if (call.makes(i)) handles_[call.results[i]->storage].push_back(live_.emplace_back(call.results[i]));
    }
    bool sweeps = is_sweep_due();
    std::optional<Failure> failure;
    try {
      failure = perform(call);
      sweeps = sweeps || out_of_range_;
      if (!failure) failure = sweeps ? check_live(call, live_) : check_near(call);
    } catch (const SubjectThrew& threw) {
      failure = {.kind = threw.kind, .message = threw.what};
    }
    if (!failure && !sweeps) return std::nullopt;
    // Wrong values often follow from an overrun, so that comes first.
    if (auto overrun = take_overrun())
      return Failure{.kind = FindingKind::out_of_bounds, .message = *overrun};
    if (failure) return failure;
    swept_at_ = record_.step;
    // The mildest kind must hide no other.
    return out_of_range_;
  }

  bool is_sweep_due() const {
    return next_ == nullptr || (watched_ && record_.step >= watched_->first) ||
           static_cast<std::size_t>(record_.step - swept_at_) >= steps_per_sweep(live_.size());
  }

  bool skipped(const Skip& skip) {
    if (skip) record_.skipped = *skip;
    return skip.has_value();
  }

  std::optional<Failure> perform(const Call& call) {
    const Step& step = call.step;
    present_.resize(checker_.arrays().size(), false);
    const Skip refused = admission_.admit(call);
    const std::vector<const ArrayInfo*> operands = call.operands();
    if (!std::all_of(operands.begin(), operands.end(),
                     [&](const ArrayInfo* array) { return present_[array->id]; })) {
      record_.skipped = "an operand comes from a skipped step";
      return std::nullopt;
    }
    if (step.op->computes()) return compute(call, refused);
    if (step.op->is_call()) return call_graph(call, refused);
    if (skipped(refused)) return std::nullopt;
    if (step.op->form == Form::read) return read(*call.inputs[0]);
    if (step.op->form == Form::array) {
      skipped(make_array(*call.output, step));
      return std::nullopt;
    }
    may_have_adopted_ = may_have_adopted_ || step.op->form == Form::relayout;
    if (skipped(in_subject([&] { return subject_.apply(call); }))) return std::nullopt;
    if (call.makes_output()) present_[call.output->id] = true;
    const int storage = call.inputs[0]->storage;
    if (step.op->form == Form::reuse) {
      const Index size = count(call.output->shape());
      storages_[storage] = {std::vector<double>(size), std::vector<bool>(size, false)};
      snapshots_[storage] = {};
    } else if (checker_.storage(*call.inputs[0]).handles == 0) {
      storages_[storage] = {};
      snapshots_[storage] = {};
    }
    return std::nullopt;
  }

  std::string layout_for(const Step& step) const {
    return offers_layout(offer_, step.word("layout")) ? step.word("layout") : "";
  }

  // Any other subject takes and gives a double for each element.
  Skip too_large(const ArrayInfo& array) const {
    if (count(array.shape()) <= max_elements || dynamic_cast<TakesPaletteArrays*>(&subject_) != nullptr)
      return std::nullopt;
    return "the subject takes no array of more than 2^27 elements";
  }

  Skip make_array(const ArrayInfo& array, const Step& step) {
    const Index size = count(array.shape());
    if (Skip skip = too_large(array)) return skip;
    if (size < least_palette_elements) return make(array, layout_for(step), fill(step, array.dtype, size));
    std::shared_ptr<const PaletteArray> unkept;
    std::shared_ptr<const PaletteArray>& palette =
        may_have_adopted_ || !opening_.is_used_again ? unkept : opening_.arrays[record_.step];
    if (!palette) palette = palette_fill(step, array.dtype, size);
    if (!palette) return make(array, layout_for(step), fill(step, array.dtype, size));
    auto* direct = dynamic_cast<TakesPaletteArrays*>(&subject_);
    const std::vector<double> values = direct != nullptr ? std::vector<double>() : palette->values();
    Skip skip = in_subject([&] {
      return direct != nullptr ? direct->make_from_palette(array, layout_for(step), *palette)
                               : subject_.make(array, layout_for(step), values);
    });
    present_[array.id] = !skip;
    storages_[array.storage].palette = palette;
    return skip;
  }

  // The state of an array's storage, with a double for each element.
  Expected& in_full(const ArrayInfo& array) {
    Expected& storage = storages_[array.storage];
    if (storage.palette) storage.values = std::exchange(storage.palette, nullptr)->values();
    return storage;
  }

  Skip make(const ArrayInfo& array, const std::string& layout, std::vector<double> values) {
    Skip skip = in_subject([&] { return subject_.make(array, layout, values); });
    present_[array.id] = !skip;
    storages_[array.storage].values = std::move(values);
    return skip;
  }

  std::optional<std::vector<double>> read_out(const ArrayInfo& array) {
    auto values = in_subject([&] { return subject_.read(array); });
    if (values && std::ssize(*values) != count(array.shape())) {
      throw SubjectThrew{fmt::format("reading '{}' gives {} elements, not {}", array.name, values->size(),
                                     count(array.shape()))};
    }
    return values;
  }

  bool is_held(const ArrayInfo& array) const {
    return array.live && present_[array.id] && !admission_.is_stale(array);
  }

  // A loose view may be a copy of just its own elements.
  bool is_inspectable(const ArrayInfo& array) const {
    return offer_.aliasing == Aliasing::shared || array.is_whole();
  }

  std::optional<Raw> inspect(const ArrayInfo& array) {
    if (!is_inspectable(array)) return std::nullopt;
    std::optional<Raw> raw = in_subject([&] { return subject_.inspect(array); });
    const ArrayInfo& root = array.root();
    if (raw && raw->dtype == array.dtype) raw->dtype = root.dtype;
    if (raw && (count(raw->dims) != count(root.shape()) || raw->dtype != root.dtype)) {
      throw SubjectThrew{fmt::format("'{}' is {} of {}, not {} of {}", root.name, print(raw->dims),
                                     name_of(raw->dtype), print(root.shape()), name_of(root.dtype))};
    }
    return raw;
  }

  // oneDNN documents that a reorder may convert elements through f32.
  bool may_round(const ArrayInfo& array) const {
    return offer_.moves_through_f32 && !array.is_bitcast() && is_integer(array.dtype) &&
           limits_of(array.dtype).high > 0x1p24;
  }

  static void adopt_rounded(Expected& storage, const ArrayInfo& array, const std::vector<double>& values) {
    const double* next = values.data();
    array.view.for_each([&](Index position) {
      const double actual = *next++;
      if (storable(storage.values[position], array.dtype).contains(actual)) storage.values[position] = actual;
    });
  }

  std::optional<Failure> read(const ArrayInfo& array) {
    const auto values = read_out(array);
    if (skipped(values ? Skip() : "the subject cannot read the array out")) return std::nullopt;
    const Index unknown = count_unknown(array, in_full(array));
    outcome_.left_out += unknown;
    outcome_.compared += std::ssize(*values) - unknown;
    if (!may_round(array)) return compare_kept(array, in_full(array), *values, FindingKind::value);
    Expected rounded = in_full(array);
    adopt_rounded(rounded, array, *values);
    return compare_kept(array, rounded, *values, FindingKind::value);
  }

  std::optional<Expectation> expectation(const Call& call, tight::Bounds bounds) const {
    return tight::expect(call, storages_, offers(offer_, Extension::infinities), bounds);
  }

  void record_kinds(const Call& call) {
    for (const ArrayInfo* array : call.operands()) {
      const Snapshot& snapshot = snapshots_[array->storage];
      record_.kinds.push_back(
          kind_of(*array, checker_.storage(*array), snapshot.valid ? &snapshot.raw : nullptr));
    }
  }

  // The look at all that is live, which follows each step, covers the bystanders and the padding.
  std::optional<Failure> call_graph(const Call& call, const Skip& refused) {
    may_have_adopted_ = true;
    CallExpectation expected(call, storages_, offers(offer_, Extension::infinities));
    record_kinds(call);
    if (skipped(expected.is_defined() ? refused : "an operand was to be written by a skipped step") ||
        skipped(in_subject([&] { return subject_.apply(call); }))) {
      for (const ArrayInfo* result : call.results) {
        if (expected.is_defined() && result->parent == nullptr) stand_in(*result, "", expected.of(*result));
      }
      expected.take_back();
      return std::nullopt;
    }
    record_.unchecked = expected.is_wild();
    for (const ArrayInfo* result : call.results) present_[result->id] = true;
    for (const ArrayInfo* array : expected.changed()) {
      if (!is_held(*array)) continue;
      const std::vector<double> actual = elements_of(*array);
      if (auto failure = expected.compare_and_adopt(*array, actual, outcome_)) return failure;
      snapshots_[array->storage].valid = false;
    }
    expected.finish();
    if (offer_.aliasing == Aliasing::loose) return std::nullopt;
    std::vector<const ArrayInfo*> held = live_;
    std::erase_if(held, [&](const ArrayInfo* array) { return !is_held(*array); });
    return compare_aliasing(call, held, [&](const ArrayInfo& array) {
      return in_subject([&] { return subject_.storage_of(array); });
    });
  }

  // A view that the subject has made out of sight must be read, since its storage cannot show where it lies.
  std::vector<double> elements_of(const ArrayInfo& array) {
    std::optional<std::vector<double>> values;
    const bool is_new_view = array.parent != nullptr && array.step == record_.step;
    if (is_new_view && (values = read_out(array))) return std::move(*values);
    if (const std::optional<Raw> raw = inspect(array)) return elements_in(*raw, array);
    if ((values = read_out(array))) return std::move(*values);
    throw SubjectThrew{fmt::format("'{}' can be neither inspected nor read", array.name)};
  }

  // The reference adopts nothing, so this is for the last step.
  std::optional<Failure> compute_in_parts(const Call& call, const parts::Plan& plan, const Skip& refused) {
    const ArrayInfo& out = *call.output;
    record_kinds(call);
    if (skipped(refused) || skipped(too_large(out)) ||
        skipped(in_subject([&] { return subject_.apply(call); })))
      return std::nullopt;
    present_[out.id] = true;
    snapshots_[out.storage].seen_at = record_.step;
    std::optional<Raw> raw = inspect(out);
    std::vector<double> values;
    if (!raw || raw->dims != out.shape()) {
      values = elements_of(out);
      raw = {reinterpret_cast<const std::byte*>(values.data()), DType::f64, out.shape(), out.view.strides};
    }
    const Index compared = outcome_.compared;
    std::optional<Failure> failure =
        parts::compare(call, plan, *raw, storages_, offers(offer_, Extension::infinities), outcome_);
    record_.tight = tight::takes(call, out.shape());
    record_.unchecked = !failure && outcome_.compared == compared;
    if (failure && failure->kind == FindingKind::range) out_of_range_ = std::exchange(failure, std::nullopt);
    return failure;
  }

  std::optional<Failure> compute(const Call& call, const Skip& refused) {
    const auto is_defined = [&](const ArrayInfo* array) {
      const std::vector<bool>& defined = storages_[array->storage].defined;
      return std::ranges::find(defined, false) == defined.end();
    };
    if (next_ == nullptr) {
      const std::optional<parts::Plan> plan = parts::plan_for(call, call.output->shape(), call.output->dtype);
      if (plan && std::ranges::all_of(call.operands(), is_defined))
        return compute_in_parts(call, *plan, refused);
    }
    const bool opens = !std::exchange(may_have_adopted_, true) && opening_.is_used_again;
    // Without bounds a result can only pass, so nothing else may follow from it.
    const bool is_alone = call.results.size() == 1;
    const auto anew = [&] { return expectation(call, is_alone ? tight::Bounds::none : tight::Bounds::all); };
    if (opens && std::exchange(opening_.step, record_.step) != record_.step) opening_.expected = anew();
    const std::optional<Expectation> later = opens ? std::nullopt : anew();
    const std::optional<Expectation>& expected = opens ? opening_.expected : later;
    if (skipped(expected ? Skip() : "an operand was to be written by a skipped step")) return std::nullopt;
    record_kinds(call);
    if (skipped(refused) || skipped(in_subject([&] { return subject_.apply(call); }))) {
      for (std::size_t i = 0; i < call.results.size(); ++i) {
        if (call.makes(i))
          stand_in(*call.results[i], i == 0 ? layout_for(call.step) : "", expected->results[i]);
      }
      return std::nullopt;
    }
    if (call.step.request == Request::null) return std::nullopt;

    record_.unchecked = expected->wild;
    record_.tight = expected->tight;
    for (const ArrayInfo* out : call.results) present_[out->id] = true;
    for (std::size_t i = 0; i < call.results.size(); ++i) {
      if (auto failure = check_result(call, i, *expected, expected->tight && is_alone)) return failure;
    }
    return std::nullopt;
  }

  // If it `lacks_bounds`, `expected` takes the sums of the step as exact.
  std::optional<Failure> check_result(const Call& call, std::size_t index, const Expectation& expected,
                                      bool lacks_bounds) {
    const ArrayInfo& out = *call.results[index];
    Expected& storage = in_full(out);
    if (call.makes(index)) storage.values.resize(count(out.shape()));
    storage.wild = storage.wild || expected.wild;
    const std::optional<Raw> raw = inspect(out);
    const Contents contents = raw ? contents_of(*raw) : Contents();
    std::optional<std::vector<double>> part;
    if (!raw || out.parent != nullptr) {
      part = !raw               ? read_out(out)
             : out.is_bitcast() ? elements_in(*raw, out)
                                : reference::gather(contents.values, out.view).values;
      if (!part) throw SubjectThrew{fmt::format("'{}' can be neither inspected nor read", out.name)};
    }
    const std::vector<double>& actual = part ? *part : contents.values;
    Index left_out = 0;
    std::optional<Failure> out_of_range;
    const auto compare = [&](const reference::Result& result) {
      left_out = count_left_out(out, result, actual);
      out_of_range = compare_range(out, result, actual);
      return compare_result(out, result, actual);
    };
    std::optional<Failure> failure = compare(expected.results[index]);
    if (lacks_bounds && (failure || out_of_range))
      failure = compare(expectation(call, tight::Bounds::all)->results[index]);
    if (failure) return failure;
    if (out_of_range) out_of_range_ = std::move(out_of_range);
    outcome_.left_out += left_out;
    outcome_.compared += std::ssize(actual) - left_out;
    adopt(storage, out, actual);
    // The rest of a storage is looked at with the last result in it.
    if (!raw ||
        std::ranges::count(std::span(call.results).subspan(index + 1), out.storage, &ArrayInfo::storage) > 0)
      return std::nullopt;
    return check_storage(out.root(), *raw, contents, FindingKind::bystander);
  }

  // The reference adopts a result that passes, so that error never builds up.
  static void adopt(Expected& storage, const ArrayInfo& array, const std::vector<double>& values) {
    const reference::View& view = array.view;
    const double* next = values.data();
    const bool is_bitcast = array.is_bitcast();
    view.for_each([&](Index position) {
      storage.values[position] = is_bitcast ? storage_value(array, *next++) : *next++;
    });
    if (!storage.defined.empty()) view.for_each([&](Index position) { storage.defined[position] = true; });
  }

  // Gives the subject a new result of a step that it skipped, so that the program can go on.
  void stand_in(const ArrayInfo& out, const std::string& layout, const reference::Result& expected) {
    if (refusal(offer_, out)) return;
    std::vector<double> values;
    for (const reference::Number& number : expected.numbers)
      values.push_back(number.specified() ? nearest(number.value, out.dtype) : 1);
    make(out, layout, std::move(values));
  }

  // Between sweeps: the storages of this step, and those of the next, which may wipe out the evidence.
  std::optional<Failure> check_near(const Call& call) {
    std::vector<const ArrayInfo*> near = call.operands();
    near.insert(near.end(), call.results.begin(), call.results.end());
    for (const std::string& name : next_->uses()) near.push_back(checker_.find(name));
    for (const ArrayInfo* array : near) {
      if (array == nullptr) continue;
      if (auto failure = check_live(call, handles_[array->storage])) return failure;
    }
    return std::nullopt;
  }

  std::optional<Failure> check_live(const Call& call, std::vector<const ArrayInfo*>& arrays) {
    const Form form = call.step.op->form;
    std::erase_if(arrays, [](const ArrayInfo* array) { return !array->live; });
    for (const ArrayInfo* each : arrays) {
      const ArrayInfo& array = *each;
      Snapshot& snapshot = snapshots_[array.storage];
      if (!is_held(array) || snapshot.seen_at == record_.step) continue;
      const bool own = (form == Form::array && &array == call.output) ||
                       (form == Form::relayout && array.storage == call.inputs[0]->storage);
      const FindingKind kind = own ? FindingKind::value : FindingKind::bystander;
      std::optional<Failure> failure;
      if (const std::optional<Raw> raw = inspect(array)) {
        if (!snapshot.matches(*raw)) failure = check_storage(array.root(), *raw, kind);
        if (offer_.aliasing == Aliasing::shared) snapshot.seen_at = record_.step;
      } else if (const auto values = read_out(array)) {
        failure = compare_kept(array, in_full(array), *values, kind);
      }
      if (failure) return failure;
    }
    return std::nullopt;
  }

  std::optional<Failure> check_storage(const ArrayInfo& root, const Raw& raw, FindingKind kind) {
    const PaletteArray* palette = storages_[root.storage].palette.get();
    if (palette == nullptr || !holds(raw, *palette)) return check_storage(root, raw, contents_of(raw), kind);
    note_right(root, raw, kind);
    return std::nullopt;
  }

  std::optional<Failure> check_storage(const ArrayInfo& root, const Raw& raw, const Contents& contents,
                                       FindingKind kind) {
    Expected& storage = in_full(root);
    if (kind == FindingKind::value && may_round(root)) adopt_rounded(storage, root, contents.values);
    if (auto failure = compare_kept(root, storage, contents.values, kind)) return failure;
    // Another type may tell apart what the storage's own does not: two NaNs, two zeros, or zero and a
    // subnormal.
    for (const ArrayInfo* view : handles_[root.storage]) {
      if (!view->is_bitcast() || !is_held(*view)) continue;
      if (auto failure = compare_kept(*view, storage, elements_in(raw, *view), kind)) return failure;
    }
    if (auto failure = storage.wild ? std::nullopt : compare_padding(root, contents)) return failure;
    note_right(root, raw, kind);
    return std::nullopt;
  }

  void note_right(const ArrayInfo& root, const Raw& raw, FindingKind kind) {
    const std::span<const std::byte> bytes = bytes_of(raw);
    Snapshot& snapshot = snapshots_[root.storage];
    snapshot.raw = raw;
    snapshot.has_bytes = !storages_[root.storage].palette || count(raw.dims) < parts::least_uncopied_elements;
    if (snapshot.has_bytes) snapshot.bytes.assign(bytes.begin(), bytes.end());
    snapshot.valid = true;
    outcome_.compared += kind == FindingKind::value ? count(raw.dims) : 0;
  }

  void explain(Failure& failure, const Call& call) {
    failure.step = record_.step;
    failure.kernel = probe().kernel.empty() ? probe().progress->kernel.data() : probe().kernel;
    failure.undocumented = probe().progress->undocumented.data();
    failure.operands = declared_operands(checker_, call);
    for (OperandLayout& operand : failure.operands) {
      const ArrayInfo& array = *checker_.find(operand.name);
      const std::optional<Raw> raw =
          is_held(array) && is_inspectable(array) ? subject_.inspect(array) : std::nullopt;
      if (!raw || !operand.layout.empty()) continue;
      operand.storage_dims = raw->dims;
      operand.layout = tag_of(*raw);
    }
  }

  Subject& subject_;
  RunOptions options_;
  Opening& opening_;
  bool may_have_adopted_ = false;
  std::optional<Steps> watched_;
  const Offer& offer_;
  Admission admission_{offer_};
  Checker checker_{{HUGE_VAL, HUGE_VAL}};
  std::vector<Expected> storages_;
  std::vector<Snapshot> snapshots_;
  std::vector<const ArrayInfo*> live_;                  // and those that ended since the last sweep
  std::vector<std::vector<const ArrayInfo*>> handles_;  // the same, by storage
  int swept_at_ = -1;  // the last step after which all that is live was right
  const Step* next_ = nullptr;
  std::optional<Failure> out_of_range_;
  std::vector<bool> present_;  // whether the subject has each array
  Outcome outcome_;
  StepRecord record_;
  double seconds_ = 1;  // that the subject has for the current step
};

Outcome run_as_it_is(const Program& program, Subject& subject, const RunOptions& options, Opening& opening) {
  Steps suspects;
  Outcome outcome = [&] {
    Oracle oracle(subject, options, opening);
    Outcome first = oracle.run(program);
    suspects = oracle.suspects();
    return first;
  }();
  if (!outcome.failure || suspects.first >= suspects.last) return outcome;
  Outcome again = Oracle(subject, options, opening, suspects).run(program);
  again.triggered = again.triggered || outcome.triggered;
  if (again.failure) return again;
  outcome.failure->message +=
      fmt::format("; this or one of the {} steps before it is the cause, and a second run passed",
                  suspects.last - suspects.first);
  return outcome;
}

Outcome run(const Program& program, Subject& subject, const RunOptions& options, Opening& opening) {
  if (!program.has_calls() ||
      offers(options.offer != nullptr ? *options.offer : everything, Extension::graphs))
    return run_as_it_is(program, subject, options, opening);
  opening.origins.clear();
  const Program flat = inlined(program, &opening.origins);
  return folded(run_as_it_is(flat, subject, options, opening), opening.origins);
}

}  // namespace

Outcome run(const Program& program, Subject& subject, const RunOptions& options) {
  Opening opening;
  return run(program, subject, options, opening);
}

Outcome run_at_both_ends(const Program& program, Subject& subject, RunOptions options, double most_work) {
  Opening opening{.is_used_again = true, .mirrored_work = most_work};
  mirroring = {};
  const auto run_with = [&](Guard guard) {
    options.guard = guard;
    probe().progress->guard_at_start = guard == Guard::start;
    return run(program, subject, options, opening);
  };
  Outcome outcome = run_with(Guard::end);
  opening.mirrored_work = -1;
  if (mirroring.was_done && outcome.failure && outcome.failure->kind == FindingKind::out_of_bounds) {
    // The canary may have been a copy's.
    for (const Guard guard : {Guard::end, Guard::start}) {
      if (Outcome again = run_with(guard); again.failure) return again;
    }
  }
  const bool is_settled =
      outcome.failure || outcome.work > most_work || (mirroring.was_done && !mirroring.differs);
  return is_settled ? std::move(outcome) : run_with(Guard::start);
}

}  // namespace layoutfuzz
