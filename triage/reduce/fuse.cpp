#include "triage/reduce/fuse.hpp"

#include <algorithm>

#include "harness/language/edit.hpp"

namespace layoutfuzz {
namespace {

// With the step that made that input of step `place` moved there, and that step as its post-op.
std::optional<Program> fused_at(Program program, std::size_t place, std::size_t input) {
  const Checker checker = checker_after(program, place + 1);
  const Step later = program.steps[place];
  const ArrayInfo &between = *checker.find(later.inputs[input]), &out = *checker.find(later.results[0].name);
  Step step = program.steps[between.step];
  std::ptrdiff_t readers = 0;
  for (const Step& one : program.steps) readers += std::ranges::count(one.uses(), between.name);
  const auto is_of_input = [](const Attribute& one) { return one.target != Attribute::of_result; };
  if (!step.op->computes() || step.results.size() > 1 || readers > 1 || is_integer(between.dtype) ||
      between.shape() != out.shape() || !std::ranges::all_of(step.attributes, is_of_input) ||
      std::ranges::any_of(later.attributes, is_of_input))
    return std::nullopt;
  PostOp post{later.op->name, {}, later.inputs.size() > 1 ? later.inputs[1 - input] : ""};
  for (const Key& key : later.op->keys) {
    if (key.type == Key::Type::number) post.parameters.push_back(later.value(key.name).numbers[0]);
  }
  step.posts.push_back(std::move(post));
  step.posts.insert(step.posts.end(), later.posts.begin(), later.posts.end());
  step.results = later.results;
  step.request = later.request == Request::inplace ? Request::write : later.request;
  for (const char* key : {"dtype", "layout", "shape"}) step.keys.erase(key);
  if (later.has("layout")) step.set_word("layout", later.word("layout"));
  if (later.makes(out.name)) step.set_word("dtype", name_of(out.dtype));
  program.steps[place] = std::move(step);
  program.steps.erase(program.steps.begin() + between.step);
  try {
    checker_after(program, program.steps.size());
  } catch (const InvalidProgram&) {
    return std::nullopt;
  }
  return program;
}

}  // namespace

Program with_fused_steps(Program program) {
  for (std::size_t place = 0; place < program.steps.size(); ++place) {
    const Operator& op = *program.steps[place].op;
    if (op.traits.as_post_op == Operator::AsPostOp::never || op.most_inputs > 2) continue;
    std::optional<Program> fused = fused_at(program, place, 0);
    const bool commutes = op.name == "add" || op.name == "mul" || op.name == "min" || op.name == "max";
    if (!fused && commutes) fused = fused_at(program, place, 1);
    if (!fused) continue;
    program = std::move(*fused);
    --place;
  }
  return program;
}

}  // namespace layoutfuzz
