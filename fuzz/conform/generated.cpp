#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/conform/checks.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz::conformance {
namespace {

constexpr std::uint64_t seed = 1;
constexpr int repeated_programs = 100;

// The search for one declared thing ends at whichever comes first.
constexpr int most_drawn = 3000;
constexpr int most_tries = 40;

// What the offer declares, by the names that messages use.
std::string thing(DType dtype) { return fmt::format("the type {}", name_of(dtype)); }
std::string thing(const Operator& op) { return fmt::format("`{}`", op.name); }
std::string thing(Request request) { return fmt::format("req={}", request_names[static_cast<int>(request)]); }
std::string thing(Layouts layouts) {
  constexpr std::array names{"channels_last", "permuted", "channel_blocks", "blocked"};
  return fmt::format("Layouts::{}", names[static_cast<int>(layouts)]);
}
const char* const post_ops = "post_ops";
const char* const stepped_slices = "stepped_slices";

// Each with the offer that draws it soonest.
std::vector<std::pair<std::string, Offer>> declared(const Offer& offer) {
  std::vector<std::pair<std::string, Offer>> all;
  for (const DType dtype : offer.dtypes) all.emplace_back(thing(dtype), offer);
  for (const Layouts layouts : offer.layouts) all.emplace_back(thing(layouts), offer);
  for (const Request request : offer.requests) all.emplace_back(thing(request), offer);
  if (offer.post_ops) all.emplace_back(post_ops, offer);
  if (offer.stepped_slices && offers(offer, Form::slice)) all.emplace_back(stepped_slices, offer);
  for (const Operator& op : operators()) {
    const bool is_always_there = op.form == Form::array || op.form == Form::read || op.form == Form::drop;
    if (is_always_there || !(op.computes() ? offers(offer, op) : offers(offer, op.form))) continue;
    all.emplace_back(thing(op), offer);
    if (op.computes()) all.back().second.operators = {op.name};
  }
  return all;
}

std::vector<std::string> things_of(const Call& call) {
  const Step& step = call.step;
  // Steps with nothing to write show nothing of their operator.
  if (step.request == Request::null) return {thing(step.request)};
  if (call.output != nullptr && count(call.output->shape()) == 0) return {};
  std::vector<std::string> things{thing(*step.op)};
  if (step.op->form == Form::array) things.push_back(thing(call.output->dtype));
  if (!step.out().empty()) things.push_back(thing(step.request));
  if (!step.posts.empty()) things.emplace_back(post_ops);
  if (step.op->form == Form::slice && step.integer("step") > 1) things.emplace_back(stepped_slices);
  if (const std::string& tag = step.word("layout"); !is_row_major(tag)) {
    for (const Layouts layouts :
         {Layouts::channels_last, Layouts::permuted, Layouts::channel_blocks, Layouts::blocked}) {
      if (offers_layout({.layouts = {layouts}}, tag)) things.push_back(thing(layouts));
    }
  }
  return things;
}

// For each step.
std::vector<std::vector<std::string>> things_of(const Program& program) {
  Checker checker({HUGE_VAL, HUGE_VAL});
  std::vector<std::vector<std::string>> things;
  things.reserve(program.steps.size());
  for (const Step& step : program.steps) things.push_back(things_of(checker.add(step)));
  return things;
}

std::string shown(const Program& program, int last_step) {
  std::string text;
  for (int step = 0; step <= last_step; ++step) text += "\n    " + print(program.steps[step]);
  return text;
}

std::string reason_for(const Outcome& outcome, int step) {
  const auto record = std::find_if(outcome.records.begin(), outcome.records.end(),
                                   [&](const StepRecord& one) { return one.step == step; });
  return record == outcome.records.end() ? "" : record->skipped;
}

class Survey {
 public:
  explicit Survey(const Setup& setup) : worker_(setup), offer_(setup.subject->offer) {}

  std::vector<Verdict> verdicts() {
    for (int index = 0; index < repeated_programs && is_sound(); ++index) repeat(index);
    if (!is_sound()) return {skips_, determinism_};
    Verdict offered{"declared is offered"};
    for (const auto& [name, offer] : declared(offer_)) {
      ++offered.cases;
      if (const std::string why = search(name, offer); !why.empty())
        offered.mistakes.push_back(fmt::format("the offer declares {}, but {}", name, why));
    }
    return {skips_, determinism_, offered};
  }

 private:
  struct Record {
    bool works = false;
    std::string trouble;  // the latest, with its advice
  };

  bool is_sound() const { return skips_.mistakes.empty() && determinism_.mistakes.empty(); }

  Outcome run(const Program& program) {
    Outcome outcome = worker_.run(program, Guard::end, State::forgotten);
    const std::vector<std::vector<std::string>> things = things_of(program);
    const int last = outcome.failure ? outcome.failure->step : outcome.steps - 1;
    for (int step = 0; step <= last; ++step) {
      // A process that died has left no record of which steps it skipped.
      const bool failed = outcome.failure && step == last;
      if (outcome.failure && outcome.records.empty() && !failed) continue;
      const std::string reason = reason_for(outcome, step);
      if (!reason.empty()) check_skip(program, step, failed ? &*outcome.failure : nullptr);
      for (const std::string& name : things[step]) {
        Record& record = records_[name];
        const bool excused = reason == not_in_this_release && name == thing(*program.steps[step].op);
        record.works = record.works || (!failed && (reason.empty() || excused));
        if (record.works) continue;
        record.trouble =
            failed
                ? fmt::format("no step with it passes ({}: {}). Check how the adapter passes it on.{}",
                              name_of(outcome.failure->kind), outcome.failure->message, shown(program, step))
                : fmt::format("no step with it runs (\"{}\"). Implement it, or take it out of the offer.",
                              reason);
      }
    }
    return outcome;
  }

  void check_skip(const Program& program, int step, const Failure* failure) {
    ++skips_.cases;
    // The array that stands in for a skipped result is new, and no bystander.
    if (failure == nullptr || failure->kind != FindingKind::bystander ||
        program.steps[step].makes(failure->array) || !skips_.mistakes.empty())
      return;
    skips_.mistakes.push_back(
        fmt::format("the last step is skipped, yet {}. Decide on a skip before anything is written.{}",
                    failure->message, shown(program, step)));
  }

  void repeat(int index) {
    const Program program = generate(offer_, seed, index);
    if (print(program) != print(generate(offer_, seed, index))) {
      determinism_.mistakes.emplace_back(
          "one seed gives two different programs. Offer::refuses must depend on the call alone.");
      return;
    }
    const Outcome first = run(program);
    if (first.failure) return;
    const Outcome second = run(program);
    if (second.failure) return;
    ++determinism_.cases;
    for (int step = 0; step < first.steps; ++step) {
      if (reason_for(first, step).empty() == reason_for(second, step).empty()) continue;
      determinism_.mistakes.push_back(
          "the last step runs one time and is skipped another. Reset the adapter's state in clear() or "
          "forget()." +
          shown(program, step));
      return;
    }
  }

  // Runs programs that use a thing until it works. Gives why it does not, or nothing.
  std::string search(const std::string& name, const Offer& offer) {
    const Record& record = records_[name];
    const auto uses_it = [&](const std::vector<std::string>& things) {
      return std::find(things.begin(), things.end(), name) != things.end();
    };
    for (int drawn = 0, tries = 0; !record.works && drawn < most_drawn && tries < most_tries; ++drawn) {
      Program program;
      try {
        program = generate(offer, seed, repeated_programs + drawn);
      } catch (const std::invalid_argument&) {
        break;  // the rest of the offer leaves no room for the operator
      }
      if (!std::ranges::any_of(things_of(program), uses_it)) continue;
      ++tries;
      run(program);
    }
    // The generator spares single kernels some of what they offer.
    if (record.works || (offer.single_kernels && record.trouble.empty())) return "";
    return !record.trouble.empty()
               ? record.trouble
               : "no generated program gets to it. Take it out, or widen the ranks and `refuses`.";
  }

  Worker worker_;
  const Offer& offer_;
  std::map<std::string, Record> records_;
  Verdict skips_{"skips change nothing"};
  Verdict determinism_{"determinism"};
};

}  // namespace

std::vector<Verdict> on_generated_programs(const Setup& setup) { return Survey(setup).verdicts(); }

}  // namespace layoutfuzz::conformance
