#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/lines.hpp>

#include "cli/command.hpp"
#include "reports/catalogue/catalogue.hpp"

namespace layoutfuzz::cli {
namespace {

using catalogue::Cause;

struct ExplainCommand {
  Choices choices;
  std::string topic;
  bool json = false;

  void add_flags(CLI::App& command) {
    command.add_option("name", topic, "Of a bug or a cause; see `list known`")->required();
    add_known_flag(command, choices);
    add_json_flag(command, json);
  }

  int run() {
    const std::string name = lower_case(topic);
    std::vector<KnownBug> bugs = choices.known_bugs();
    std::erase_if(bugs, [&](const KnownBug& bug) {
      return !bug.subject.empty() && !choices.has_subject(bug.subject) &&
             !choices.is_python_subject(bug.subject);
    });
    const std::vector<Cause> causes = catalogue::causes_of(catalogue::ranked(bugs));
    const auto tell = [&](const Cause& cause, const KnownBug& bug) {
      if (json) {
        fmt::print("{}", dumped(json_of(cause, bug, choices.setup())));
      } else {
        fmt::print("{}", catalogue::story_of(cause, bug));
      }
      return 0;
    };
    std::vector<std::string> near;
    for (const Cause& cause : causes) {
      for (const KnownBug& bug : cause.programs) {
        if (upper_case(bug.name) == upper_case(name)) return tell(cause, bug);
        if (near.size() < 5 && bug.name.find(name) != std::string::npos) near.push_back(bug.name);
      }
    }
    if (const auto cause = std::ranges::find(causes, name, &Cause::name); cause != causes.end())
      return tell(*cause, cause->programs[0]);
    throw BadInput(
        fmt::format("'{}' is no known bug; {}", topic,
                    near.empty() ? "see `list known`"
                                 : fmt::format("some with that in their names: {}", fmt::join(near, ", "))));
  }
};

}  // namespace

void add_explain(Commands& commands) {
  commands.add<ExplainCommand>("explain", "Tell the story of one known bug");
}

}  // namespace layoutfuzz::cli
