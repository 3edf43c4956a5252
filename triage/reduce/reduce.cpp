#include "triage/reduce/reduce.hpp"

#include <algorithm>
#include <chrono>
#include <unordered_set>

#include "harness/language/edit.hpp"
#include "harness/language/graph_edit.hpp"
#include "triage/reduce/graph_passes.hpp"
#include "triage/reduce/passes.hpp"
#include "triage/reduce/simplicity.hpp"
#include "triage/severity.hpp"

namespace layoutfuzz {
namespace {

using Clock = std::chrono::steady_clock;

// A candidate of more work takes so long that sizes must shrink before anything else is tried.
constexpr double much_work = 1e5;

// Keys that have their default values count as absent.
Program canonical(const Program& program) { return parse(print(program)); }

// Makes candidates valid and canonical, and lets through each simpler one once.
class Sieve {
 public:
  explicit Sieve(const Limits& limits) : limits_(limits) {}

  std::optional<Program> operator()(Program candidate, const Program& current) {
    const std::optional<Program> valid = repaired(std::move(candidate), limits_);
    if (!valid || valid->steps.empty()) return std::nullopt;
    const std::string text = print(*valid);
    if (seen_.contains(text)) return std::nullopt;
    try {
      Program program = parse(text);
      if (!is_simpler(program, current)) return std::nullopt;
      seen_.insert(text);
      return program;
    } catch (const InvalidProgram&) {
      return std::nullopt;  // an edit left a key without a value, or with one out of its range
    }
  }

 private:
  Limits limits_;
  std::unordered_set<std::string> seen_;
};

// Repairing a candidate can grow its arrays, as when one operand stands in for both of a long product.
Limits limits_near(const Program& program, Limits limits) {
  limits.work = std::min(limits.work, 4 * validate(program, {HUGE_VAL, HUGE_VAL}) + 1e6);
  return limits;
}

class Reducer {
 public:
  Reducer(Failing failing, const Test& test, const ReduceOptions& options)
      : best_(std::move(failing)),
        test_(test),
        by_kernel_(options.by_kernel),
        offer_(options.offer),
        sieve_(limits_near(best_.program, options.limits)),
        deadline_(Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                     std::chrono::duration<double>(options.seconds))) {
    best_.program = canonical(best_.program);
  }

  Failing run() {
    sweep(inline_call);
    compile_less();
    if (offer_ != nullptr && !offer_->lesser_compilations.empty()) {
      for (const Pass pass : bold_passes()) sweep(pass);
    }
    for (bool progress = true; progress;) {
      progress = false;
      for (const Pass pass : shrinking_passes()) {
        if (validate(best_.program, {HUGE_VAL, HUGE_VAL}) > much_work) progress |= sweep(pass);
      }
    }
    do {
      for (bool progress = true; progress;) {
        progress = false;
        for (const Pass pass : passes()) progress |= sweep(pass);
      }
    } while (sweep(inline_call) || compile_less() || (!by_kernel_ && sweep(replace_operator)));
    return std::move(best_);
  }

 private:
  // Every later candidate then costs a fraction of the time.
  bool compile_less() {
    return offer_ != nullptr &&
           std::ranges::any_of(offer_->lesser_compilations, [&](const std::string& stage) {
             return takes(with_compilation(best_.program, stage), false);
           });
  }

  // From the last step to the first, staying at a place while the pass gets somewhere there.
  bool sweep(Pass pass) {
    bool progress = false;
    const Attempt attempt = [&](Program candidate) {
      return takes(std::move(candidate),
                   pass == replace_operator || (pass == inline_call && best_.step().op->is_call()));
    };
    for (std::size_t end = best_.program.steps.size(); end > 0 && Clock::now() < deadline_;) {
      const Program current = best_.program;
      const bool taken = pass(current, end - 1, attempt);
      progress |= taken;
      end = std::min(taken ? end : end - 1, best_.program.steps.size());
    }
    return progress;
  }

  bool takes(Program candidate, bool any_operator) {
    // A key `aten` is true only of the graph and the arrays that it was written for.
    const auto is_pinned = [](const Step& step) { return step.has("aten"); };
    if (Clock::now() >= deadline_ || std::ranges::any_of(candidate.steps, is_pinned)) return false;
    std::optional<Program> program = sieve_(std::move(candidate), best_.program);
    if (program && offer_ != nullptr && refusal(*offer_, *program) && !refusal(*offer_, best_.program))
      return false;
    const std::optional<Failure> failure = program ? test_(*program) : std::nullopt;
    if (!failure) return false;
    Failing failing(std::move(*program), *failure);
    // One step cannot have a wrong argument or alias, but has a wrong value or bystander instead.
    const bool is_of_its_kind = best_.step().op->is_call()
                                    ? harm_of(failure->kind) == harm_of(best_.failure.kind)
                                    : failure->kind == best_.failure.kind;
    if (any_operator ? !is_of_its_kind : !fails_alike(failing, best_, by_kernel_)) return false;
    best_ = std::move(failing);
    return true;
  }

  Failing best_;
  const Test& test_;
  bool by_kernel_;
  const Offer* offer_;
  Sieve sieve_;
  Clock::time_point deadline_;
};

}  // namespace

Failing::Failing(Program whole, Failure how) : program(std::move(whole)), failure(std::move(how)) {
  program.steps.resize(failure.step + 1);
}

FailureKey key_of(const Failing& failing) {
  return {failing.failure, *failing.step().op, features_of(failing.program, failing.failure.step)};
}

bool fails_alike(const Failing& a, const Failing& b, bool by_kernel) {
  const auto key = [&](const Failing& one) {
    return FailureKey(one.failure, *one.step().op)
        .at(by_kernel ? FailureKey::Level::kernel : FailureKey::Level::symptom);
  };
  return key(a).is_within(key(b));
}

Failing reduce(Failing failing, const Test& test, const ReduceOptions& options) {
  return Reducer(std::move(failing), test, options).run();
}

std::vector<Program> simplifications(const Program& program) {
  const Program current = canonical(program);
  std::vector<Program> found;
  Sieve sieve({});
  const Attempt collect = [&](Program candidate) {
    if (auto simpler = sieve(std::move(candidate), current)) found.push_back(std::move(*simpler));
    return false;
  };
  // Which step fails is not known here, so cutting the program short comes first.
  for (std::size_t steps = 1; steps < current.steps.size(); ++steps)
    collect({{current.steps.begin(), current.steps.begin() + static_cast<Index>(steps)}});
  for (const Pass pass : passes()) {
    for (std::size_t place = current.steps.size(); place-- > 0;) pass(current, place, collect);
  }
  return found;
}

}  // namespace layoutfuzz
