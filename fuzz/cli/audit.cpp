// The commands on a user's own problems.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <sstream>

#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/audit/auditor.hpp"
#include "fuzz/cli/library.hpp"
#include "fuzz/cli/output.hpp"
#include "fuzz/cli/report.hpp"
#include "fuzz/import/statement.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

using imports::Entry;
using imports::Inventory;

constexpr const char* how_to_log =
    "To make a log, run your program as in `ONEDNN_VERBOSE=1 python serve.py > model.log` (DNNL_VERBOSE=1 "
    "before oneDNN "
    "2.5). A compressed one can be piped in, as in `zcat model.log.gz | layoutfuzz audit -`";

bool names_a_program(const fs::path& file) {
  return names_a_finding(file) || strcasecmp(file.extension().c_str(), ".lf") == 0;
}

// What `import` writes, and the known list has too: "# needs: --isa avx2 --threads 4".
imports::Conditions needs_of(const std::string& text) {
  constexpr std::string_view start = "# needs:";
  const std::size_t at = text.find(start);
  std::istringstream words(
      at == std::string::npos ? "" : text.substr(at + start.size(), text.find('\n', at) - at - start.size()));
  imports::Conditions needs;
  for (std::string word; words >> word;) {
    if (word == "--isa") words >> needs.isa;
    if (word == "--threads") words >> needs.threads;
  }
  return {imports::printable(needs.isa), std::max(needs.threads, 0)};
}

// Gives the number of the file's problems.
Index read_into(Inventory& inventory, const Context& context, const fs::path& file) {
  if (names_a_program(file)) {
    const Case given = context.load(file);
    const imports::Conditions needs = names_a_finding(file)
                                          ? imports::Conditions{given.setup.isa, given.setup.threads}
                                          : needs_of(given.text);
    inventory.entries.push_back({Entry::Form::program, print(given.program), file.string(), 0, 1, needs});
    return 1;
  }
  if (file == "-") return inventory.read(stdin, "-");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!stream) throw BadInput(fmt::format("{}: {}", file.string(), std::strerror(errno)));
  return inventory.read(stream.get(), file.string());
}

// All below a folder that is not hidden. A finding's folder counts as its finding.json.
void add_files(const fs::path& folder, std::vector<fs::path>& files) {
  if (fs::exists(folder / "finding.json")) return files.push_back(folder / "finding.json");
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_directory(error) && !entry.is_symlink(error)) add_files(entry, files);
    if (entry.is_regular_file(error) && !names_a_finding(entry)) files.push_back(entry);
    error.clear();
  }
  if (error) throw BadInput(fmt::format("{}: {}", folder.string(), error.message()));
}

Inventory inventory_of(const Context& context) {
  Inventory inventory;
  for (const std::string& path : context.options.paths) {
    std::error_code absent;
    const bool is_folder = path != "-" && fs::is_directory(path, absent);
    std::vector<fs::path> files;
    if (is_folder) add_files(path, files);
    std::sort(files.begin(), files.end());
    Index problems = is_folder ? 0 : read_into(inventory, context, path);
    for (const fs::path& file : files) {
      const Index own = read_into(inventory, context, file);
      if (own == 0) inventory.notes.push_back(file.string() + " has no oneDNN line");
      problems += own;
    }
    if (problems == 0 || inventory.entries.empty())
      throw BadInput(
          fmt::format("{}: no line tells of a oneDNN primitive or a benchdnn problem. {}", path, how_to_log));
  }
  return inventory;
}

// A program with a subject of its own audits that.
void choose_subject(Context& context) {
  const auto is_bare = [](const SubjectType& subject) { return subject.name == bare_subject; };
  if (!context.options.subject && std::ranges::any_of(context.subjects, is_bare))
    context.options.subject = bare_subject;
}

std::string header_of(const Entry& entry, const std::vector<std::string>& notes) {
  std::string text =
      fmt::format("# {}:{}, run {}: {}\n", imports::printable(fs::path(entry.file).filename().string()),
                  entry.line, counted(entry.runs, "time"), entry.text.substr(0, 2000));
  for (const std::string& note : notes) text += "# Unlike that line, " + note + ".\n";
  const auto& [isa, threads] = entry.conditions;
  const bool has_isa =
      !isa.empty() && isa.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  if (!has_isa && threads == 0) return text;
  return text + "# needs:" + (has_isa ? " --isa " + isa : "") +
         (threads > 0 ? fmt::format(" --threads {}", threads) : "") + "\n";
}

}  // namespace

int audit_workload(Context& context) {
  choose_subject(context);
  const Options& options = context.options;
  const Setup setup = context.setup();
  const Inventory inventory = inventory_of(context);
  Output output(context, "audit");
  audit::Auditor auditor(
      inventory.entries, output.ledger(),
      {setup, options.isa.has_value(), options.threads.has_value(), context.triage(), context.known()});

  std::optional<Environment> environment;
  std::atomic<bool> stop = false;
  // A worker ends with the thread that made it.
  const auto in_jobs = [&](const std::function<bool(audit::Auditor::Seat&)>& work) {
    std::once_flag first;
    run_jobs(options.jobs, stop, [&](int) {
      for (audit::Auditor::Seat seat; !stop && !context.has_enough(output.ledger()) && work(seat);)
        std::call_once(first, [&] {
          if (!environment) environment = seat->worker().environment();
        });
    });
  };
  in_jobs([&](auto& seat) { return auditor.check_entry(seat); });
  if (options.time) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(*options.time);
    const std::uint64_t seed = context.seed();
    in_jobs([&](auto& seat) {
      return std::chrono::steady_clock::now() < deadline && auditor.check_neighbour(seat, seed);
    });
  }

  Summary summary = output.ledger().summary();
  summary.subject = setup.subject->name;
  summary.fault = setup.fault;
  summary.seed = options.seed;
  summary.environment = *environment;
  summary.workload = auditor.workload();
  summary.workload->notes = inventory.notes;
  const bool saves = options.out || !summary.findings.empty();
  const int status = output.conclude(summary, saves);
  if (!saves) return status;
  output.supersede_others(summary);
  const fs::path page = output.folder() / "report.html";
  write_page(context, Run{output.folder(), load_summary(output.folder() / "summary.json"), true}, page);
  if (!options.json) fmt::print("page: {}\n", page.string());
  return status;
}

int import_workload(Context& context) {
  choose_subject(context);
  const Inventory inventory = inventory_of(context);
  const imports::Target target{Worker::platform_of(context.setup()).onednn, true, context.limits()};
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
  for (const std::string& note : inventory.notes) fmt::print("note: {}\n", note);
  fmt::print("{} in {}, for {} of {}\n", counted(std::ssize(written), "program"), context.out().string(),
             std::ssize(inventory.entries) - refused, counted(std::ssize(inventory.entries), "problem"));
  if (written.empty()) throw BadInput("the language can state none of the problems");
  return 0;
}

}  // namespace layoutfuzz::cli
