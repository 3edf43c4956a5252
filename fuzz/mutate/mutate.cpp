#include "fuzz/mutate/mutate.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "fuzz/generate/generate.hpp"
#include "harness/language/edit.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_steps = 60;

// A new program draws every choice again, and so meets a rare combination far sooner than an edit does.
constexpr int fresh_percent = 70;

// After so many edits in vain, a new program is taken too.
constexpr int most_edits = 16;

// Short names that differ from all of `program`'s, however often it was spliced.
Program numbered(Program program, const std::string& prefix) {
  return renamed(std::move(program), [&](std::size_t index) { return prefix + std::to_string(index); });
}

// Without the steps that are not valid or leave the offer, and those that need them.
Program kept_to(const Offer& offer, const Program& program) {
  Program valid = without_invalid(program, mutation_limits);
  for (Step& step : valid.steps) step.keys.erase("aten");  // no edit would keep it true
  for (bool changed = true; changed;) {
    Checker checker(mutation_limits);
    Admission admission(offer);
    Program kept;
    for (const Step& step : valid.steps) {
      if (!admission.admit(checker.add(step))) kept.steps.push_back(step);
    }
    changed = kept.steps.size() < valid.steps.size();
    if (changed) valid = without_invalid(kept, mutation_limits);
  }
  return valid;
}

// An edit may leave a key that prints as something the parser refuses.
std::optional<Program> reparsed(const std::optional<Program>& program) {
  try {
    return program ? std::optional(parse(print(*program))) : std::nullopt;
  } catch (const InvalidProgram&) {
    return std::nullopt;
  }
}

}  // namespace

Program excerpt(Program program, Random& random) {
  std::vector<std::size_t> ends;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Operator& op = *program.steps[i].op;
    if (op.is_call() || (op.computes() && !op.traits.converts)) ends.push_back(i + 1);
  }
  if (ends.empty() || random.percent(20)) return program;
  program.steps.resize(random.pick(ends));
  return without_unrelated(program);
}

Program splice(const Program& a, const Program& b, std::uint64_t seed, const Offer& offer) {
  Random random(seed);
  Program first = numbered(excerpt(kept_to(offer, a), random), "a");
  const Program second = numbered(excerpt(kept_to(offer, b), random), "b");
  first.steps.resize(std::min(first.steps.size(), most_steps - std::min(second.steps.size(), most_steps)));
  Program both = first;
  both.steps.insert(both.steps.end(), second.steps.begin(), second.steps.end());
  for (int tries = 0; tries < 8 && !first.steps.empty() && !second.steps.empty(); ++tries) {
    const std::string from = random.pick(second.steps).result(), to = random.pick(first.steps).result();
    Program joined = both;
    redirect(joined, from, to);
    const auto valid = to.empty() ? std::nullopt : reparsed(repaired(joined, mutation_limits));
    if (valid && !refusal(offer, *valid)) return numbered(*valid, "x");
  }
  return numbered(kept_to(offer, both), "x");
}

std::optional<Program> mutated_by(const Mutator& mutator, const Program& program, const Offer& offer,
                                  Random& random) {
  ++mutator.tried;
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < program.steps.size(); ++place) {
    if (mutator.suits(program.steps[place])) places.push_back(place);
  }
  if (places.empty()) return std::nullopt;
  const Checker checker = checker_after(program, program.steps.size());
  if (checker.arrays().empty()) return std::nullopt;
  const std::size_t place = random.pick(places);
  const ArrayInfo& array = checker.arrays()[random.below(std::ssize(checker.arrays()))];
  Mutator::Site site{program, checker, place, array, offer, random};
  mutator.edit(site);
  std::optional<Program> mutant = reparsed(repaired(std::move(site.program), mutation_limits));
  if (!mutant || mutant->steps.empty() || refusal(offer, *mutant) ||
      print(numbered(*mutant, "x")) == print(numbered(program, "x")))
    return std::nullopt;
  ++mutator.yielded;
  return mutant;
}

Program mutate(const Program& program, const Offer& offer, std::uint64_t seed) {
  Random random(seed);
  return edited(random.percent(fresh_percent) ? Program() : kept_to(offer, program), offer, random);
}

Program edited(Program valid, const Offer& offer, Random& random) {
  valid.steps.resize(std::min(valid.steps.size(), most_steps));
  std::vector<int> weights;
  for (const Mutator& mutator : mutators()) weights.push_back(mutator.weight);
  for (int tries = 0; tries < most_edits && !valid.steps.empty(); ++tries) {
    if (std::optional<Program> mutant =
            mutated_by(mutators()[random.weighted(weights)], valid, offer, random))
      return numbered(std::move(*mutant), "x");
  }
  return kept_to(offer, generate(offer, random.next(), 0));
}

std::string mutator_yields() {
  std::string lines;
  for (const Mutator& mutator : mutators()) {
    const std::uint64_t yielded = mutator.yielded, tried = mutator.tried;
    if (tried > 0)
      lines += fmt::format("mutator {}: {} of {} tries gave a changed valid program\n", mutator.name, yielded,
                           tried);
  }
  return lines;
}

}  // namespace layoutfuzz
