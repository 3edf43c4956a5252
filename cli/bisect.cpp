#include "cli/bisect.hpp"

#include <fmt/core.h>

#include "cli/library.hpp"
#include "reports/documents.hpp"

namespace layoutfuzz::cli {
namespace {

// A race may spare one run.
constexpr int runs_to_pass = 3;

}  // namespace

std::vector<Trial> try_libraries(Context context, const fs::path& file,
                                 const std::vector<std::string>& libraries) {
  for (const std::string& library : libraries) {
    if (!names_a_library(library))
      throw BadInput(fmt::format("'{}' names no oneDNN: give a version, a prefix or system", library));
  }
  context.options.subject = bare_subject;
  std::vector<Trial> trials;
  for (const std::string& library : libraries) {
    context.options.library = library;
    const Case given = context.load(file);
    Worker worker(given.setup);
    const std::string& release = worker.environment().onednn;
    Trial trial{library == release ? release : fmt::format("{} ({})", release, library), Result::pass()};
    for (int run = 0; run < runs_to_pass && trial.result.passes(); ++run) {
      const Outcome outcome = worker.run_both_ends(given.program, State::fresh).first;
      if (!given.why_not_checked(outcome).empty()) trial.result = Result::skip();
      if (outcome.failure) trial.result = outcome.failure->kind;
    }
    trials.push_back(std::move(trial));
  }
  return trials;
}

int bisect(Context& context) {
  const std::vector<Trial> trials = try_libraries(context, context.only_input(), context.options.libraries);
  const Verdict verdict = judge(trials);
  std::string text;
  for (const Trial& trial : trials)
    text += fmt::format("  {:<24} {}\n", trial.change, in_plain_words(trial.result));
  return context.conclude(verdict, to_text(trials, verdict), text);
}

}  // namespace layoutfuzz::cli
