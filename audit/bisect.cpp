#include <fmt/core.h>

#include "audit/audit.hpp"

namespace layoutfuzz::audit {

std::vector<Trial> try_libraries(Choices choices, const fs::path& file,
                                 const std::vector<std::string>& libraries) {
  for (const std::string& library : libraries) {
    if (!names_a_library(library))
      throw BadInput(fmt::format("'{}' names no oneDNN: give a version, a prefix or system", library));
  }
  choices.subject = bare_subject;
  std::vector<Trial> trials;
  for (const std::string& library : libraries) {
    choices.target.library = library;
    const Case given = choices.load(file);
    Worker worker(given.setup);
    const std::string& release = worker.environment().onednn;
    Trial trial{library == release ? release : fmt::format("{} ({})", release, library), Result::pass()};
    for (int run = 0; run < runs_for_a_pass && trial.result.passes(); ++run) {
      const Outcome outcome = worker.run_both_ends(given.program, State::fresh).first;
      if (!given.why_not_checked(outcome).empty()) trial.result = Result::skip();
      if (outcome.failure) trial.result = outcome.failure->kind;
    }
    trials.push_back(std::move(trial));
  }
  return trials;
}

}  // namespace layoutfuzz::audit
