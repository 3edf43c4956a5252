#include "fuzz/conform/conform.hpp"

#include "cli/command.hpp"
#include "harness/worker/library.hpp"

namespace layoutfuzz::cli {
namespace {

// One mistake, such as a type that cannot be made, may be the cause of dozens.
constexpr std::size_t most_shown = 8;

bool conforms(const Setup& setup) {
  bool passed = true;
  for (const conformance::Verdict& verdict : conformance::conform(setup)) {
    const std::size_t mistakes = verdict.mistakes.size();
    const std::string result = mistakes > 0         ? "FAILED"
                               : verdict.cases == 0 ? "does not apply"
                                                    : fmt::format("ok ({})", verdict.cases);
    fmt::print("{:<22} {}\n", verdict.check, result);
    for (std::size_t i = 0; i < std::min(mistakes, most_shown); ++i)
      fmt::print("  {}\n", verdict.mistakes[i]);
    if (mistakes > most_shown) fmt::print("  and {} more\n", mistakes - most_shown);
    passed = passed && mistakes == 0;
  }
  fmt::print("{} {}\n", setup.subject->name,
             passed ? "conforms" : "does not conform: fix the adapter before you trust its findings");
  return passed;
}

struct ConformCommand {
  Choices choices;

  void add_flags(CLI::App& command) {
    command.add_option("--subject", choices.subject, "Only this one [all but onednn-graph]");
    add_python_flag(command, choices);
    add_timeout_flag(command, choices);
  }

  int run() {
    if (choices.subject || choices.asks_for_python()) return conforms(choices.setup()) ? 0 : 1;
    int status = 0;
    for (const SubjectType& type : choices.subjects) {
      if (type.name == graph_subject) continue;  // oneDNN 2.6 has nothing of its offer
      if (&type != choices.subjects.data()) fmt::print("\n");
      choices.subject = type.name;
      if (!conforms(choices.setup())) status = 1;
    }
    return status;
  }
};

}  // namespace

void add_conform(Commands& commands) {
  commands.add<ConformCommand>("conform", "Tell an adapter's own mistakes from findings");
}

}  // namespace layoutfuzz::cli
