#include "fuzz/cli/bisect.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "fuzz/audit/remedies.hpp"
#include "fuzz/cli/library.hpp"

namespace layoutfuzz::cli {
namespace {

// A race may spare one run.
constexpr int runs_to_pass = 3;

bool is_failure(const Trial& trial) { return trial.result != "passes" && trial.result != "skipped"; }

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
    Trial trial{library == release ? release : fmt::format("{} ({})", release, library), "passes"};
    for (int run = 0; run < runs_to_pass && trial.result == "passes"; ++run)
      trial.result = audit::result_of(worker.run_both_ends(given.program, State::fresh).first);
    trials.push_back(std::move(trial));
  }
  return trials;
}

int bisect(Context& context) {
  const std::vector<Trial> trials = try_libraries(context, context.only_input(), context.options.libraries);
  const auto first = std::ranges::find_if(trials, is_failure);
  const auto passes = [](const Trial& trial) { return trial.result == "passes"; };
  const auto after_last = std::find_if(trials.rbegin(), trials.rend(), is_failure).base();
  const auto fixed = first == trials.end() ? first : std::find_if(after_last, trials.end(), passes);
  if (context.options.json) {
    const auto name = [&](auto trial) { return trial == trials.end() ? Json() : Json(trial->change); };
    Json json{{"first", name(first)}, {"fixed_in", name(fixed)}, {"releases", Json::array()}};
    for (const Trial& trial : trials)
      json["releases"].push_back({{"release", trial.change}, {"result", trial.result}});
    fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
    return first != trials.end() ? 1 : 0;
  }
  for (const Trial& trial : trials) fmt::print("  {:<24} {}\n", trial.change, in_plain_words(trial.result));
  if (first == trials.end()) {
    fmt::print("{}\n", std::ranges::any_of(trials, passes)
                           ? "None of them fails."
                           : "None of them runs the program. This is no pass.");
    return 0;
  }
  fmt::print("The first that fails is {}{}.\n", first->change,
             first == trials.begin() ? ", so the bug may be older"
             : !passes(*(first - 1)) ? ", and the one before it does not run the program"
                                     : "");
  if (fixed != trials.end()) fmt::print("It passes again on {}.\n", fixed->change);
  return 1;
}

}  // namespace layoutfuzz::cli
