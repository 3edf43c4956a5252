#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>

#include "audit/audit.hpp"
#include "audit/import/statement.hpp"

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
  return text + print(Needs{entry.conditions.isa, entry.conditions.threads});
}

}  // namespace

Suite write_suite(const Choices& choices, const Inventory& inventory, const fs::path& folder) {
  const imports::ImportTarget target{.release = Worker::platform_of(choices.setup()).onednn,
                                     .limits = choices.limits};
  Suite suite{std::ssize(inventory.entries)};
  for (const Entry& entry : inventory.entries) {
    try {
      const bool is_program = entry.form == Entry::Syntax::program;
      const imports::Statement made =
          is_program ? imports::Statement{parse(entry.text)} : import_problem(description_of(entry), target);
      // The name stays as long as the problem does, whatever else the log gains or loses.
      const std::string text = print(made.program),
                        conditions = entry.conditions.isa + std::to_string(entry.conditions.threads);
      const std::string name = fmt::format("{}-{:016x}.lf", made.program.steps.back().op->name,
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
