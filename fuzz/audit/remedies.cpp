#include "fuzz/audit/remedies.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/exec/processor.hpp"
#include "fuzz/exec/worker.hpp"
#include "fuzz/mutate/edit.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::audit {
namespace {

// No further change is tried after this.
constexpr std::chrono::seconds time_for_remedies(20);

struct Remedy {
  std::string change;
  Program program;
  Setup setup;
};
using Remedies = std::vector<Remedy>;

// Row-major, with channels last, and with the last two dims exchanged.
std::vector<std::string> usual_tags(const Operator& op, std::size_t rank) {
  std::vector<std::string> tags{row_major_tag(rank)};
  if (rank > 2 && !op.traits.on_matrices) tags.push_back(channels_last_tag(rank));
  if (rank == 2 || (rank > 2 && op.traits.on_matrices)) {
    std::string& transposed = tags.emplace_back(row_major_tag(rank));
    std::swap(transposed[rank - 2], transposed[rank - 1]);
  }
  return tags;
}

// The last step gets a dense array in the place of `array`, with the same contents if that is no view.
Program with_layout(Program program, const ArrayInfo& array, const std::string& tag) {
  Step& maker = program.steps[array.root().step];
  if (array.parent == nullptr && maker.out.empty()) {
    maker.set_word("layout", tag);
    return program;
  }
  Step dense = maker.op->form == Form::array ? maker : make_step("array");
  dense.result = array.name + "_dense";
  dense.set("shape", array.shape()).set_word("dtype", name_of(array.dtype)).set_word("layout", tag);
  for (std::string* use : program.steps.back().uses()) {
    if (*use == array.name) *use = dense.result;
  }
  program.steps.insert(program.steps.end() - 1, dense);
  return program;
}

Remedies other_layouts(const Failing& failing, const Setup& setup) {
  const Step& step = failing.step();
  if (!step.op->computes()) return {};
  Checker checker = checker_after(failing.program, failing.program.steps.size() - 1);
  const Call call = checker.add(step);
  const bool packs = step.has("weights") && step.word("weights") == "any";
  Remedies all;
  const auto add = [&](const ArrayInfo& array, const std::string& role) {
    for (const std::string& tag : usual_tags(*step.op, array.shape().size())) {
      const std::string& own = checker.storage(array).layout;
      if (array.shape().size() < 2 ||
          (array.parent == nullptr && (own.empty() ? is_row_major(tag) : own == tag)))
        continue;
      all.push_back({fmt::format("{}{} in the layout {}", role,
                                 array.parent != nullptr ? " as an array of its own" : "", tag),
                     with_layout(failing.program, array, tag), setup});
    }
  };
  for (std::size_t i = 0; i < std::min<std::size_t>(call.inputs.size(), 4); ++i) {
    const bool are_weights = i == 1 && step.op->traits.is_product;
    if (!are_weights || !packs)
      add(*call.inputs[i], i == 0        ? "the source"
                           : are_weights ? "the weights"
                                         : fmt::format("input {}", i + 1));
  }
  add(*call.output, "the result");
  if (step.op->key("weights") != nullptr) {
    all.push_back({packs ? "plain weights" : "the weights in the layout that the kernel asks for",
                   failing.program, setup});
    all.back().program.steps.back().set_word("weights", packs ? "given" : "any");
  }
  return all;
}

// Only the last ones can be left to primitives of their own.
Remedies fewer_posts(const Failing& failing, const Setup& setup) {
  Remedies all;
  Program program = failing.program;
  std::string names;
  for (std::vector<PostOp>& posts = program.steps.back().posts; !posts.empty();) {
    names.insert(0, posts.back().name + (names.empty() ? "" : ", "));
    posts.pop_back();
    all.push_back({fmt::format("the post-op{} {} not fused", all.empty() ? "" : "s", names), program, setup});
  }
  return all;
}

Remedies lower_isas(const Failing& failing, Setup setup, const std::string& isa) {
  const Processor& processor = Processor::of(setup);
  Remedies all;
  for (const std::string& cap : processor.caps()) {
    setup.isa = cap;
    if (processor.is_below(cap, isa))
      all.insert(all.begin(), {"ONEDNN_MAX_CPU_ISA=" + upper_case(cap), failing.program, setup});
  }
  return all;
}

Remedies other_threads(const Failing& failing, Setup setup) {
  Remedies all;
  for (const int own = setup.threads; const int threads : {1, 4, 16}) {
    setup.threads = threads;
    if (threads != own) all.push_back({counted(threads, "thread"), failing.program, setup});
  }
  return all;
}

bool is_valid(const Program& program, const Limits& limits) try {
  validate(program, limits);
  return true;
} catch (const InvalidProgram&) {
  return false;
}

}  // namespace

std::string result_of(const Outcome& outcome) {
  if (outcome.failure) return std::string(name_of(outcome.failure->kind));
  const auto is_unseen = [](const StepRecord& record) { return !record.skipped.empty() || record.unchecked; };
  return std::ranges::any_of(outcome.records, is_unseen) ? "skipped" : "passes";
}

std::vector<Trial> try_remedies(const Failing& failing, const Setup& setup, const std::string& isa,
                                const Limits& limits, const std::vector<Trial>* earlier) {
  const auto deadline = std::chrono::steady_clock::now() + time_for_remedies;
  std::vector<Trial> trials;
  for (const Remedies& sort : {fewer_posts(failing, setup), other_layouts(failing, setup),
                               lower_isas(failing, setup, isa), other_threads(failing, setup)}) {
    for (const Remedy& remedy : sort) {
      const auto has_helped = [&](const Trial& trial) {
        return trial.change == remedy.change && trial.result == "passes";
      };
      if (std::chrono::steady_clock::now() > deadline) return trials;
      if ((earlier != nullptr && std::ranges::none_of(*earlier, has_helped)) ||
          !is_valid(remedy.program, limits))
        continue;
      trials.push_back(
          {remedy.change, result_of(Worker(remedy.setup).run_both_ends(remedy.program, State::kept).first)});
      if (trials.back().result == "passes") break;
    }
  }
  return trials;
}

}  // namespace layoutfuzz::audit
