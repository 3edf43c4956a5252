#include "audit/audit.hpp"

#include "cli/output.hpp"
#include "harness/support/jobs.hpp"

namespace layoutfuzz::cli {
namespace {

// Room for the largest layer of a language model in f32, with a packed copy of its weights.
constexpr double audit_memory = 6 * 0x1p30;

// Each has the threads that the log names, and more jobs would crowd those.
constexpr int most_usual_jobs = 8;

struct AuditCommand {
  Choices choices;
  GeneratorFlags generator;
  OutputFlags output;
  WorkloadFlags workload;
  std::optional<double> seconds;

  void add_flags(CLI::App& command) {
    workload.add_to(command);
    add_time_flag(command, seconds, "Then check their neighbours for so long");
    add_seed_flag(command, generator.seed, "Of the neighbours that are drawn");
    choices.limits.memory = audit_memory;
    choices.jobs = std::min(usable_cores(), most_usual_jobs);
    add_run_flags(command, choices);
    output.add_to(command);
    command.get_option("--subject")->description("What to test; see `list subjects` [onednn]");
    command.get_option("--isa")->description("The highest instruction set that oneDNN may use [the log's]");
    command.get_option("--library")
        ->description("Use another oneDNN: a version, a prefix or system [the log's]");
    command.get_option("--threads")->description("oneDNN's threads in each job [the log's]");
    command.get_option("--jobs")
        ->description("Worker processes [one for each core, up to 8]")
        ->default_str("");
    command.get_option("--strict")->description("Exit with 1 for a problem that was not checked");
  }

  int run() {
    if (!choices.subject && choices.has_subject(bare_subject)) choices.subject = bare_subject;
    choices.setup();       // refuses a bad flag before the folder is touched
    choices.known_list();  // or a bad list, before the command runs
    output.runs_a_command = !workload.command.empty();
    Output results(output, choices.subjects, "audit");
    const imports::Inventory inventory = workload.inventory(choices, !output.json);
    if (inventory.is_recorded)
      fmt::print(stderr, "layoutfuzz: the command has ended, and what it ran is being checked\n");
    Summary summary = audit::check_workload(choices, inventory, seconds.value_or(0),
                                            seconds ? generator.fixed_seed() : 0, results.store());
    summary.seed = generator.seed;
    return results.conclude(std::move(summary));
  }
};

}  // namespace

void add_audit(Commands& commands) {
  commands.add<AuditCommand>("audit", "Check the problems of your own model, as it runs or from its log");
}

}  // namespace layoutfuzz::cli
