#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>

#include "audit/import/statement.hpp"
#include "cli/workload.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

using imports::Entry;
using imports::Inventory;

std::string header_of(const Entry& entry, const std::vector<std::string>& notes) {
  std::string text =
      fmt::format("# {}:{}, run {}: {}\n", imports::printable(fs::path(entry.file).filename().string()),
                  entry.line, counted(entry.runs, "time"), entry.text.substr(0, 2000));
  for (const std::string& note : notes) text += "# Unlike that line, " + note + ".\n";
  return text + print(Needs{entry.conditions.isa, entry.conditions.threads});
}

}  // namespace

int import_workload(Context& context) {
  choose_subject(context);
  const Inventory inventory = inventory_of(context);
  const imports::Target target{.release = Worker::platform_of(context.setup()).onednn,
                               .limits = context.limits()};
  std::set<std::string> written;
  Index refused = 0;
  for (const Entry& entry : inventory.entries) {
    try {
      const bool is_program = entry.form == Entry::Form::program;
      const imports::Statement made =
          is_program ? imports::Statement{parse(entry.text)} : state(description_of(entry), target);
      // The name stays as long as the problem does, whatever else the log gains or loses.
      const std::string text = print(made.program),
                        conditions = entry.conditions.isa + std::to_string(entry.conditions.threads);
      const std::string name = fmt::format("{}-{:016x}.lf", made.program.steps.back().op->name,
                                           Random(hash_of(text), hash_of(conditions + text)).next());
      if (written.insert(name).second)
        write_file(context.out() / name, (is_program ? "" : header_of(entry, made.notes)) + text);
    } catch (const imports::Unrunnable& refusal) {
      fmt::print("{}:{}: not imported: {}\n", entry.file, entry.line, refusal.reason);
      ++refused;
    }
  }
  fmt::print("{} in {}, for {} of {}\n", counted(std::ssize(written), "program"), context.out().string(),
             std::ssize(inventory.entries) - refused, counted(std::ssize(inventory.entries), "problem"));
  if (written.empty()) throw BadInput("the language can state none of the problems");
  return 0;
}

}  // namespace layoutfuzz::cli
