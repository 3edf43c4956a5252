#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>

#include "audit/audit.hpp"
#include "audit/import/statement.hpp"
#include "audit/record/programs.hpp"
#include "harness/worker/processor.hpp"

namespace layoutfuzz::audit {
namespace {

using imports::Entry;
using imports::Inventory;

std::string header_of(const Entry& entry, const std::vector<std::string>& notes) {
  std::string text =
      fmt::format("# {}:{}, run {}: {}\n", imports::printable(fs::path(entry.file).filename().string()),
                  entry.line, counted(entry.runs, "time"), entry.text.substr(0, 2000));
  if (!entry.conditions.release.empty())
    text += fmt::format("{}{}\n", imports::release_comment, imports::printable(entry.conditions.release));
  for (const std::string& note : notes) text += "# Unlike that line, " + note + ".\n";
  if (entry.recorded) text += fmt::format("# subject: {}\n", record::subject_of_calls);
  return text + print(Needs{entry.conditions.isa, entry.conditions.threads});
}

imports::Statement statement_of(const Entry& entry, const imports::ImportTarget& target) {
  if (entry.form == Entry::Syntax::program) return {parse(entry.text)};
  if (!entry.recorded) return import_problem(description_of(entry), target);
  if (entry.recorded->region)
    throw imports::Unrunnable{"a compiled region is checked only as its command runs"};
  record::Stated stated = record::state(*entry.recorded->call, target.limits);
  if (!stated.refusal.empty()) throw imports::Unrunnable{entry.recorded->call->op + ": " + stated.refusal};
  return {std::move(stated.program), std::move(stated.notes)};
}

}  // namespace

Suite write_suite(const Choices& choices, const Inventory& inventory, const fs::path& folder) {
  const imports::ImportTarget target{.release = Processor::of(choices.setup()).release(),
                                     .limits = choices.limits};
  Suite suite;
  for (const Entry& entry : inventory.entries) {
    const bool is_call = entry.recorded && entry.recorded->call;
    if (is_call && record::role_of(*entry.recorded->call) != record::Role::computes) continue;
    ++suite.problems;
    try {
      const bool is_program = entry.form == Entry::Syntax::program;
      const imports::Statement made = statement_of(entry, target);
      const Step& last = made.program.steps.back();
      // The name stays as long as the problem does, whatever else the log gains or loses.
      const std::string text = print(made.program),
                        conditions = entry.conditions.isa + std::to_string(entry.conditions.threads);
      const std::string name = fmt::format("{}-{:016x}.lf", last.graph ? last.graph->name : last.op->name,
                                           Random(hash_of(text), hash_of(conditions + text)).next());
      if (suite.files.insert(name).second)
        write_file(folder / name, (is_program ? "" : header_of(entry, made.notes)) + text);
    } catch (const imports::Unrunnable& refusal) {
      suite.refusals.push_back(
          fmt::format("{}:{}: not imported: {}", entry.file, entry.line, refusal.reason));
    }
  }
  return suite;
}

}  // namespace layoutfuzz::audit
