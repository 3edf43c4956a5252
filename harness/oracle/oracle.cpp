#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include <layoutfuzz/harness/compare.hpp>
#include <layoutfuzz/harness/fill.hpp>
#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz {
namespace {

// A step gets the timeout once more for each so much of its work.
constexpr double work_per_timeout = 1e7;

// A storage's bytes when they were last found right. While they stay so, nothing needs decoding.
struct Snapshot {
  Raw raw;
  std::vector<std::byte> bytes;
  bool valid = false;
  int seen_at = -1;  // the last step after which it was compared

  bool matches(const Raw& now) const {
    return valid && now.dtype == raw.dtype && now.dims == raw.dims && now.strides == raw.strides &&
           now.blocks == raw.blocks &&
           (bytes.empty() || std::memcmp(now.data, bytes.data(), bytes.size()) == 0);
  }
};

const Offer everything;

class Oracle {
 public:
  Oracle(Subject& subject, const RunOptions& options)
      : subject_(subject),
        options_(options),
        offer_(options.offer != nullptr ? *options.offer : everything) {}

  Outcome run(const Program& program) {
    set_guard(options_.guard);
    outcome_.records.reserve(program.steps.size());
    storages_.reserve(program.steps.size());
    snapshots_.reserve(program.steps.size());
    for (const Step& step : program.steps) {
      probe().progress->step = outcome_.steps;
      probe().progress->kernel[0] = '\0';
      probe().progress->undocumented[0] = '\0';
      probe().kernel.clear();
      probe().non_plain = false;
      const double work = checker_.work();
      const Call call = checker_.add(step);
      seconds_ = options_.timeout * (1 + (checker_.work() - work) / work_per_timeout);
      record_ = {outcome_.steps++};
      outcome_.failure = checked(call);
      record_.kernel = probe().kernel;
      record_.non_plain = probe().non_plain;
      if (step.op->computes() || !record_.skipped.empty()) outcome_.records.push_back(record_);
      if (!outcome_.failure) continue;
      explain(*outcome_.failure, call);
      break;
    }
    in_subject([&] { subject_.clear(); });
    take_overrun();
    outcome_.triggered = subject_.take_trigger();
    outcome_.work = checker_.work();
    return std::move(outcome_);
  }

 private:
  struct SubjectThrew {
    std::string what;
  };

  template <class Action>
  auto in_subject(Action action) -> decltype(action()) {
    struct Watch {
      explicit Watch(double seconds) {
        const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
        probe().progress->deadline = now.count() + static_cast<std::int64_t>(std::min(seconds, 1e9) * 1e9);
      }
      ~Watch() { probe().progress->deadline = 0; }
    } const watch(seconds_);
    try {
      return action();
    } catch (const std::bad_alloc&) {
      throw;  // the machine's fault, not the subject's
    } catch (const std::exception& error) {
      throw SubjectThrew{error.what()};
    }
  }

  std::optional<Failure> checked(const Call& call) {
    std::optional<Failure> failure;
    try {
      failure = perform(call);
      if (!failure) failure = check_live(call);
    } catch (const SubjectThrew& threw) {
      failure = {.kind = FindingKind::error, .message = threw.what};
    }
    // Wrong values often follow from an overrun, so that comes first.
    if (auto overrun = take_overrun())
      return Failure{.kind = FindingKind::out_of_bounds, .message = *overrun};
    return failure;
  }

  bool skipped(const Skip& skip) {
    if (skip) record_.skipped = *skip;
    return skip.has_value();
  }

  std::optional<Failure> perform(const Call& call) {
    const Step& step = call.step;
    present_.resize(checker_.arrays().size(), false);
    if (call.makes_output() && call.output->storage == std::ssize(storages_)) {
      storages_.emplace_back();
      snapshots_.emplace_back();
    }
    const Skip refused = admission_.admit(call);
    const std::vector<const ArrayInfo*> operands = call.operands();
    if (!std::all_of(operands.begin(), operands.end(),
                     [&](const ArrayInfo* array) { return present_[array->id]; })) {
      record_.skipped = "an operand comes from a skipped step";
      return std::nullopt;
    }
    if (step.op->computes()) return compute(call, refused);
    if (skipped(refused)) return std::nullopt;
    if (step.op->form == Form::read) return read(*call.inputs[0]);
    if (step.op->form == Form::array) {
      skipped(make(*call.output, step, fill(step, call.output->dtype, count(call.output->shape()))));
      return std::nullopt;
    }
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

  Skip make(const ArrayInfo& array, const Step& step, std::vector<double> values) {
    const std::string layout = offers_layout(offer_, step.word("layout")) ? step.word("layout") : "";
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
    if (raw && (count(raw->dims) != count(root.shape()) || raw->dtype != root.dtype)) {
      throw SubjectThrew{fmt::format("'{}' is {} of {}, not {} of {}", root.name, print(raw->dims),
                                     name_of(raw->dtype), print(root.shape()), name_of(root.dtype))};
    }
    return raw;
  }

  std::optional<Failure> read(const ArrayInfo& array) {
    const auto values = read_out(array);
    if (skipped(values ? Skip() : "the subject cannot read the array out")) return std::nullopt;
    outcome_.compared += std::ssize(*values);
    return compare_kept(array, storages_[array.storage], *values, FindingKind::value);
  }

  std::optional<Failure> compute(const Call& call, const Skip& refused) {
    const ArrayInfo& out = *call.output;
    const std::optional<Expectation> expected = expect(call, storages_);
    if (skipped(expected ? Skip() : "an operand was to be written by a skipped step")) return std::nullopt;
    for (const ArrayInfo* array : call.operands()) {
      const Snapshot& snapshot = snapshots_[array->storage];
      record_.kinds.push_back(
          kind_of(*array, checker_.storage(*array), snapshot.valid ? &snapshot.raw : nullptr));
    }
    if (skipped(refused) || skipped(in_subject([&] { return subject_.apply(call); }))) {
      if (call.makes_output() && !refusal(offer_, out)) stand_in(call, *expected);
      return std::nullopt;
    }
    present_[out.id] = true;
    if (call.step.request == Request::null) return std::nullopt;

    Expected& storage = storages_[out.storage];
    if (call.makes_output()) storage.values.resize(count(out.shape()));
    storage.wild = storage.wild || expected->wild;
    record_.unchecked = expected->wild;
    const std::optional<Raw> raw = inspect(out);
    const Contents contents = raw ? contents_of(*raw) : Contents();
    std::optional<std::vector<double>> part;
    if (!raw || out.parent != nullptr) {
      part = raw ? reference::gather(contents.values, out.view).values : read_out(out);
      if (!part) throw SubjectThrew{fmt::format("'{}' can be neither inspected nor read", out.name)};
    }
    const std::vector<double>& actual = part ? *part : contents.values;
    if (auto failure = compare_result(out, expected->result, actual)) return failure;
    const std::vector<reference::Number>& numbers = expected->result.numbers;
    outcome_.compared += std::count_if(numbers.begin(), numbers.end(),
                                       [](reference::Number number) { return number.specified(); });
    adopt(storage, out.view, actual);
    return raw ? check_storage(out.root(), *raw, contents, FindingKind::bystander) : std::nullopt;
  }

  // The reference adopts a result that passes, so that error never builds up.
  static void adopt(Expected& storage, const reference::View& view, const std::vector<double>& values) {
    const double* next = values.data();
    view.for_each([&](Index position) { storage.values[position] = *next++; });
    if (!storage.defined.empty()) view.for_each([&](Index position) { storage.defined[position] = true; });
  }

  // Gives the subject the result of a step that it skipped, so that the program can go on.
  void stand_in(const Call& call, const Expectation& expected) {
    std::vector<double> values;
    for (const reference::Number& number : expected.result.numbers) {
      values.push_back(number.specified() ? nearest(number.value, call.output->dtype) : 1);
    }
    make(*call.output, call.step, std::move(values));
  }

  std::optional<Failure> check_live(const Call& call) {
    const Form form = call.step.op->form;
    if (call.makes_output()) live_.push_back(call.output);
    std::erase_if(live_, [](const ArrayInfo* array) { return !array->live; });
    for (const ArrayInfo* each : live_) {
      const ArrayInfo& array = *each;
      Snapshot& snapshot = snapshots_[array.storage];
      if (!is_held(array) || snapshot.seen_at == record_.step) continue;
      const bool own = (form == Form::array && &array == call.output) ||
                       (form == Form::relayout && array.storage == call.inputs[0]->storage);
      const FindingKind kind = own ? FindingKind::value : FindingKind::bystander;
      std::optional<Failure> failure;
      if (const std::optional<Raw> raw = inspect(array)) {
        if (!snapshot.matches(*raw)) failure = check_storage(array.root(), *raw, contents_of(*raw), kind);
        if (offer_.aliasing == Aliasing::shared) snapshot.seen_at = record_.step;
      } else if (const auto values = read_out(array)) {
        failure = compare_kept(array, storages_[array.storage], *values, kind);
      }
      if (failure) return failure;
    }
    return std::nullopt;
  }

  std::optional<Failure> check_storage(const ArrayInfo& root, const Raw& raw, const Contents& contents,
                                       FindingKind kind) {
    const Expected& storage = storages_[root.storage];
    if (auto failure = compare_kept(root, storage, contents.values, kind)) return failure;
    if (auto failure = storage.wild ? std::nullopt : compare_padding(root, contents)) return failure;
    const std::span<const std::byte> bytes = bytes_of(raw);
    Snapshot& snapshot = snapshots_[root.storage];
    snapshot.raw = raw;
    snapshot.bytes.assign(bytes.begin(), bytes.end());
    snapshot.valid = true;
    outcome_.compared += kind == FindingKind::value ? std::ssize(contents.values) : 0;
    return std::nullopt;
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
  const Offer& offer_;
  Admission admission_{offer_};
  Checker checker_{{HUGE_VAL, HUGE_VAL}};
  std::vector<Expected> storages_;
  std::vector<Snapshot> snapshots_;
  std::vector<const ArrayInfo*> live_;
  std::vector<bool> present_;  // whether the subject has each array
  Outcome outcome_;
  StepRecord record_;
  double seconds_ = 1;  // that the subject has for the current step
};

}  // namespace

Outcome run(const Program& program, Subject& subject, const RunOptions& options) {
  return Oracle(subject, options).run(program);
}

}  // namespace layoutfuzz
