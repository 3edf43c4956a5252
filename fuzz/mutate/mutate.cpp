#include "fuzz/mutate/mutate.hpp"

#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/generate.hpp"
#include "fuzz/generate/history.hpp"
#include "fuzz/mutate/edit.hpp"
#include "fuzz/reduce/passes.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_steps = 60;

// A new program draws every choice again, and so meets a rare combination far sooner than an edit does.
constexpr int fresh_percent = 50;

// Short names that differ from all of `program`'s, however often it was spliced.
Program numbered(Program program, const std::string& prefix) {
  return renamed(std::move(program), [&](std::size_t index) { return prefix + std::to_string(index); });
}

// Without the steps that are not valid or leave the offer, and those that need them.
Program kept_to(const Offer& offer, const Program& program) {
  Program valid = without_invalid(program, mutation_limits);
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

// Mostly one step with its history, since programs that only ever grow leave the fuzzer few runs.
Program excerpt(Program program, Random& random) {
  std::vector<std::size_t> ends;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    if (program.steps[i].op->computes() && program.steps[i].op->name != "copy") ends.push_back(i + 1);
  }
  if (ends.empty() || random.percent(20)) return program;
  program.steps.resize(random.pick(ends));
  return without_unrelated(program);
}

void change_key(Step& step, const Checker& checker, const Offer& offer, Random& random) {
  if (step.op->keys.empty()) return;
  const Key key = random.pick(step.op->keys);
  std::vector<double> numbers = step.value(key.name).numbers;
  const ArrayInfo* result =
      checker.find(step.result.empty() && !step.inputs.empty() ? step.inputs[0] : step.result);
  if (step.has(key.name) && random.percent(20)) {
    step.keys.erase(key.name);
  } else if (key.name == "dtype") {
    step.set_word(key.name, name_of(random.pick(offer.dtypes)));
  } else if (key.type == Key::Type::word) {
    step.set_word(key.name, random.pick(key.choices));
  } else if (key.type == Key::Type::layout && result != nullptr) {
    const std::string tag = History(random, offer, {.odd_layout = 100}).layout(result->shape());
    if (!tag.empty()) step.set_word(key.name, tag);
  } else if (!numbers.empty()) {
    double& number = numbers[random.below(std::ssize(numbers))];
    const bool real = key.type == Key::Type::number || key.type == Key::Type::numbers;
    number = real ? random.pick({-2.0, -0.5, 0.0, 0.25, 1.0, 3.0})
                  : std::max(key.least, number + random.pick({-2.0, -1.0, 1.0, 2.0, 8.0}));
    step.keys[key.name].numbers = numbers;
  }
}

void change_dim(Program& program, const ArrayInfo& array, Random& random) {
  Shape shape = array.shape();
  if (shape.empty()) return;
  Index& dim = shape[random.below(std::ssize(shape))];
  dim = std::max<Index>(
      0, random.pick<Index>({1, dim - 1, dim + 1, dim * 2, dim / 2, dim + 8, 8, 16, 17, 32, 64, 257, 1025}));
  resize(program, array.name, shape);
}

Program changed(Program program, const Offer& offer, Random& random) {
  const Checker checker = checker_after(program, program.steps.size());
  const Index place = random.below(std::ssize(program.steps));
  Step& step = program.steps[place];
  const ArrayInfo& array = checker.arrays()[random.below(std::ssize(checker.arrays()))];
  switch (random.weighted({28, 22, 10, 8, 8, 8, 8, 8})) {
    case 0:
      change_key(step, checker, offer, random);
      break;
    case 1:
      change_dim(program, array, random);
      break;
    case 2:
      if (!step.inputs.empty()) *random.pick(step.uses()) = array.name;
      break;
    case 3:
      if (!step.out.empty()) step.request = static_cast<Request>(random.below(4));
      break;
    case 4: {
      std::vector<const Operator*> alike;
      for (const Operator& op : operators()) {
        if (op.family == step.op->family && offers(offer, op)) alike.push_back(&op);
      }
      if (!alike.empty()) step.op = random.pick(alike);
      std::erase_if(step.keys, [&](const auto& key) { return step.op->key(key.first) == nullptr; });
      break;
    }
    case 5:
      if (step.op->computes())
        step.posts.push_back(random.pick<PostOp>({{"sum", {2}},
                                                  {"relu", {0}},
                                                  {"linear", {2, 1}},
                                                  {"add", {}, array.name},
                                                  {"mul", {}, array.name}}));
      break;
    case 6: {
      Step again = step;
      if (!again.result.empty()) again.result = "again";
      program.steps.push_back(std::move(again));
      break;
    }
    default: {
      Program simpler = program;
      random.pick(passes())(program, place, [&](Program candidate) {
        simpler = std::move(candidate);
        return random.percent(50);
      });
      return simpler;
    }
  }
  return program;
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

Program splice(const Program& a, const Program& b, std::uint64_t seed, const Offer& offer) {
  Random random(seed);
  Program first = numbered(excerpt(kept_to(offer, a), random), "a");
  const Program second = numbered(excerpt(kept_to(offer, b), random), "b");
  first.steps.resize(std::min(first.steps.size(), most_steps - std::min(second.steps.size(), most_steps)));
  Program both = first;
  both.steps.insert(both.steps.end(), second.steps.begin(), second.steps.end());
  for (int tries = 0; tries < 8 && !first.steps.empty() && !second.steps.empty(); ++tries) {
    const std::string from = random.pick(second.steps).result, to = random.pick(first.steps).result;
    Program joined = both;
    redirect(joined, from, to);
    const auto valid = to.empty() ? std::nullopt : reparsed(repaired(joined, mutation_limits));
    if (valid && !refusal(offer, *valid)) return numbered(*valid, "x");
  }
  return numbered(kept_to(offer, both), "x");
}

Program mutate(const Program& program, const Offer& offer, std::uint64_t seed) {
  Random random(seed);
  Program valid = random.percent(fresh_percent) ? Program() : kept_to(offer, program);
  valid.steps.resize(std::min(valid.steps.size(), most_steps));
  for (int tries = 0; tries < 8 && !valid.steps.empty() && random.percent(92); ++tries) {
    const auto candidate = reparsed(repaired(changed(valid, offer, random), mutation_limits));
    if (candidate && !candidate->steps.empty() && !refusal(offer, *candidate) &&
        print(*candidate) != print(valid))
      return numbered(*candidate, "x");
  }
  const Program fresh = generate(offer, random.next(), 0);
  return valid.steps.empty() ? kept_to(offer, fresh) : splice(valid, fresh, random.next(), offer);
}

}  // namespace layoutfuzz
