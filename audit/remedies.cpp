#include "audit/remedies.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "audit/record/edits.hpp"
#include "audit/record/programs.hpp"
#include "harness/language/edit.hpp"
#include "harness/worker/processor.hpp"
#include "harness/worker/worker.hpp"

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
  if (array.parent == nullptr && maker.result() == array.name) {
    maker.set_word("layout", tag);
    return program;
  }
  Step dense = maker.op->form == Form::array ? maker : make_step("array");
  dense.bind(array.name + "_dense");
  dense.set("shape", array.shape()).set_word("dtype", name_of(array.dtype)).set_word("layout", tag);
  for (std::string* use : program.steps.back().uses()) {
    if (*use == array.name) *use = dense.result();
  }
  program.steps.insert(program.steps.end() - 1, dense);
  return program;
}

Remedies other_layouts(const Program& program, const Setup& setup) {
  const Step& step = program.steps.back();
  if (!step.op->computes()) return {};
  Checker checker = checker_after(program, program.steps.size() - 1);
  const Call call = checker.add(step);
  const bool packs = step.has("weights") && step.word("weights") == "any";
  Remedies all;
  const auto add = [&](const ArrayInfo& array, const std::string& role) {
    for (const std::string& tag : usual_tags(*step.op, array.shape().size())) {
      const std::string& own = checker.storage(array).layout;
      if (array.shape().size() < 2 ||
          (array.parent == nullptr && (own.empty() ? is_row_major(tag) : own == tag)))
        continue;
      all.push_back({fmt::format("{}{} in the layout {}{}", role,
                                 array.parent != nullptr ? " as an array of its own" : "", tag,
                                 is_row_major(tag) ? " (row-major)"
                                 : tag == channels_last_tag(tag.size()) && step.op->family != "matmul"
                                     ? " (channels last)"
                                     : ""),
                     with_layout(program, array, tag), setup});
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
    all.push_back(
        {packs ? "plain weights" : "the weights in the layout that the kernel asks for", program, setup});
    all.back().program.steps.back().set_word("weights", packs ? "given" : "any");
  }
  return all;
}

// Only the last ones can be left to primitives of their own.
Remedies fewer_posts(Program program, const Setup& setup) {
  Remedies all;
  std::string names;
  for (std::vector<PostOp>& posts = program.steps.back().posts; !posts.empty();) {
    names.insert(0, posts.back().name + (names.empty() ? "" : ", "));
    posts.pop_back();
    all.push_back({fmt::format("the post-op{} {} not fused", all.empty() ? "" : "s", names), program, setup});
  }
  return all;
}

Remedies lower_isas(const Program& program, Setup setup, const std::string& isa) {
  const Processor& processor = Processor::of(setup);
  Remedies all;
  for (const std::string& cap : processor.caps()) {
    setup.isa = cap;
    if (processor.is_below(cap, isa))
      all.insert(all.begin(), {"ONEDNN_MAX_CPU_ISA=" + upper_case(cap), program, setup});
  }
  return all;
}

Remedies other_threads(const Program& program, Setup setup) {
  Remedies all;
  for (const int own = setup.threads; const int threads : {1, 4, 16}) {
    setup.threads = threads;
    if (threads != own) all.push_back({counted(threads, "thread"), program, setup});
  }
  return all;
}

enum class Sort { posts, layouts, library, isas, threads };

Remedies for_call(Sort sort, const Sized& problem, const Setup& setup, const Circumstances& known) {
  Remedies all = sort == Sort::isas      ? lower_isas(problem.program, setup, known.isa)
                 : sort == Sort::threads ? other_threads(problem.program, setup)
                                         : Remedies();
  for (Remedy& remedy : all)
    remedy.change = sort == Sort::isas ? "set " + remedy.change
                                       : fmt::format("call torch.set_num_threads({})", remedy.setup.threads);
  std::vector<record::Edit> edits;
  if (sort == Sort::layouts) edits = record::other_tensors(*problem.call);
  // Opaque tensors go to oneDNN all the same.
  if (sort == Sort::library && problem.call->may_use_onednn && !problem.call->has_opaque_tensors())
    edits.emplace_back(record::Edit{"set torch.backends.mkldnn.enabled = False", *problem.call})
        .call.may_use_onednn = false;
  for (const record::Edit& edit : edits) {
    const record::Stated stated = record::state(edit.call, known.limits);
    if (stated.refusal.empty()) all.push_back({edit.change, stated.program, setup});
  }
  return all;
}

Remedies remedies_of(Sort sort, const Sized& problem, const Setup& setup, const Circumstances& known) {
  if (problem.call) return for_call(sort, problem, setup, known);
  if (sort == Sort::library) return {};
  const Program& program = problem.program;
  Remedies all = sort == Sort::posts     ? fewer_posts(program, setup)
                 : sort == Sort::layouts ? other_layouts(program, setup)
                 : sort == Sort::isas    ? lower_isas(program, setup, known.isa)
                                         : other_threads(program, setup);
  std::erase_if(all, [&](const Remedy& remedy) { return !is_valid(remedy.program, known.limits); });
  return all;
}

// A size that oneDNN refuses says nothing against a remedy.
Result try_remedy(const Remedy& remedy, Sort sort, const Setup& setup, const Circumstances& known) {
  Worker worker(remedy.setup);
  const auto run = [&](const Program& program) {
    return result_of(program, worker.run_both_ends(program, State::fresh).first);
  };
  for (int i = 0; i < runs_for_a_pass; ++i) {
    if (const Result result = run(remedy.program); !result.passes()) return result;
  }
  for (const Sized& resized : known.other_sizes) {
    for (const Remedy& same : remedies_of(sort, resized, setup, known)) {
      if (same.change != remedy.change) continue;
      if (const Result result = run(same.program); result.fails()) return result;
    }
  }
  return Result::pass();
}

bool is_of_memory(Result result) {
  const std::optional<FindingKind> kind = result.failure();
  return kind &&
         (harm_of(*kind) == Harm::memory || kind == FindingKind::bystander || kind == FindingKind::crash);
}

}  // namespace

std::vector<Trial> try_remedies(const Failing& failing, const Setup& setup, const Circumstances& known) {
  const Instant deadline =
      std::min<Instant>(std::chrono::steady_clock::now() + time_for_remedies, known.deadline);
  std::vector<Trial> trials;
  for (const Sort sort : {Sort::posts, Sort::layouts, Sort::library, Sort::isas, Sort::threads}) {
    // Another number of threads only moves a stray access to where it may go unseen.
    const auto strays = [&] {
      return sort == Sort::threads && (known.corrupts_memory || is_of_memory(failing.failure.kind) ||
                                       std::ranges::any_of(trials, is_of_memory, &Trial::result));
    };
    for (const Remedy& remedy : remedies_of(sort, {failing.program, known.call}, setup, known)) {
      const auto has_helped = [&](const Trial& trial) {
        return trial.change == remedy.change && trial.result.passes();
      };
      if (std::chrono::steady_clock::now() > deadline || strays()) return trials;
      if (std::ranges::count(known.earlier, remedy.change, &Trial::change) > 0 &&
          std::ranges::none_of(known.earlier, has_helped))
        continue;
      trials.push_back({remedy.change, try_remedy(remedy, sort, setup, known)});
      if (trials.back().result.passes()) break;
    }
  }
  return trials;
}

bool is_valid(const Program& program, const Limits& limits) try {
  validate(program, limits);
  return true;
} catch (const InvalidProgram&) {
  return false;
}

}  // namespace layoutfuzz::audit
