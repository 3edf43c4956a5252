#include "audit/import/statement.hpp"

#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/contents.hpp"
#include "audit/import/problems.hpp"
#include "harness/language/edit.hpp"
#include "harness/lowering/to_program.hpp"
#include "harness/oracle/parts.hpp"

namespace layoutfuzz::imports {
namespace {

using Role = dnn::Attribute::Role;

// 3.0 replaced the one scale of a result by scales of the arguments, and each side has only its own.
void translate_scales(Description& d, bool to_arguments) {
  if (!d.is_product() && d.primitive != "reorder") return;
  if (to_arguments) {
    for (Quantizer& one : d.quantizers) {
      if (one.role != Role::output_scales) continue;
      one.role = Role::scales;
      one.argument = d.is_product() ? "wei" : "src0";
      d.notes.push_back(std::string("its output scales ran as scales of the ") +
                        (d.is_product() ? "weights" : "source") + ", as 3.x has them");
    }
    return;
  }
  Quantizer joined{Role::output_scales, "dst"};
  for (const Quantizer& one : d.quantizers) {
    const bool is_lone = one.mask == "0" || one.mask == "common";
    if (one.role != Role::scales) continue;
    if (!one.groups.empty() || (!is_lone && d.is_product() && one.argument != "wei")) return;
    if (!is_lone) joined.mask = d.is_product() ? "per_oc" : one.mask;
  }
  if (std::erase_if(d.quantizers, [](const Quantizer& one) { return one.role == Role::scales; }) == 0) return;
  d.quantizers.push_back(joined);
  d.notes.emplace_back("its scales ran as one set of output scales, as 2.x has them");
}

// Blocks of 16 channels are a convolution's choice for vectors of 512 bits. With shorter ones only its slow
// reference kernel takes them.
void narrow_blocks(Description& d, Index block) {
  if (!d.primitive.ends_with("convolution")) return;
  for (Memory& memory : d.memories) {
    if (!memory.is_chosen || memory.name == "wei" || !memory.tag.starts_with("aB") ||
        !memory.tag.ends_with("16b"))
      continue;
    memory.tag.replace(memory.tag.size() - 3, 2, std::to_string(block));
    d.notes.push_back("the blocks of 16 channels that oneDNN chose ran as blocks of " +
                      std::to_string(block) + ", its choice for shorter vectors");
  }
}

bool can_be_in_place(const dnn::Problem& problem) {
  const int input = problem.recipe.kind->in_place;
  if (input < 0 || input >= std::ssize(problem.inputs) ||
      std::ranges::any_of(problem.posts, &dnn::Post::is_sum))
    return false;
  const dnn::Desc &from = problem.inputs[input].desc, &to = problem.output();
  return to.layout ? from == to : from.dtype == to.dtype && from.dims == to.dims;
}

void note_sample(Statement& made) {
  Checker checker = checker_after(made.program, made.program.steps.size() - 1);
  const Call call = checker.add(made.program.steps.back());
  const std::optional<parts::Plan> plan = parts::plan_for(call, call.output->shape(), call.output->dtype);
  if (plan && plan->compared < plan->all)
    made.notes.push_back("it ran whole, and a sample of its result was compared: " +
                         std::to_string(plan->compared) + " of " + std::to_string(plan->all) + " parts");
}

Statement state_as_it_is(Description description, const ImportTarget& target) try {
  const bool is_old = target.release.starts_with("2.");
  translate_scales(description, !is_old);
  description.has_common_tags = is_old;
  if (target.channel_block < 16) narrow_blocks(description, target.channel_block);
  const dnn::Problem problem = problem_of(description);
  if (description.in_place && !can_be_in_place(problem))
    throw Unrunnable{"oneDNN's docs let it not run in place"};
  Statement made{lowering::to_program(problem, {.in_place = description.in_place})};
  choose_contents(made.program);
  // A worker is sent the text.
  made.program = parse(print(made.program));
  validate(made.program, target.limits);
  note_sample(made);
  for (std::string& note : description.notes) {
    if (std::ranges::count(made.notes, note) == 0) made.notes.push_back(std::move(note));
  }
  return made;
} catch (const InvalidProgram& error) {
  throw Unrunnable{error.what()};
} catch (const std::logic_error& error) {
  throw Unrunnable{error.what()};
}

}  // namespace

Statement import_problem(const Description& description, const ImportTarget& target) try {
  return state_as_it_is(description, target);
} catch (const Unrunnable&) {
  const std::optional<Description> open = with_open_weights(description);
  if (!open) throw;
  return state_as_it_is(*open, target);
}

std::optional<Description> with_open_weights(Description description) {
  const auto weights = std::ranges::find(description.memories, "wei", &Memory::name);
  if (!description.is_product() || weights == description.memories.end() || weights->is_chosen ||
      !is_blocked(weights->tag))
    return std::nullopt;
  weights->is_chosen = true;
  description.notes.push_back("its weights ran in the layout that this oneDNN asks for, not in " +
                              weights->tag);
  return description;
}

}  // namespace layoutfuzz::imports
