#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "harness/python/subjects.hpp"
#include "reports/catalogue/catalogue.hpp"

namespace layoutfuzz::cli {
namespace {

struct ListCommand {
  Choices choices;
  std::string topic;
  catalogue::Filter filter;
  bool json = false;
  bool markdown = false;

  void add_flags(CLI::App& command) {
    command.add_option("topic", topic)
        ->required()
        ->check(CLI::IsMember({"ops", "subjects", "faults", "known"}));
    command.add_option("--subject", choices.subject, "Whose operators or faults, or which framework's bugs");
    add_python_flag(command, choices);
    add_known_flag(command, choices);
    command.add_flag("--json", json, "Print the known bugs as JSON");
    command.add_flag("--markdown", markdown, "Print them as tables of causes")->excludes("--json");
    const auto add = [&](const char* name, std::string& value, const char* help) {
      command.add_option(name, value, help)->transform([](const std::string& word) {
        return CLI::detail::to_lower(word);
      });
    };
    add("--op", filter.op, "Only the known bugs that can hit this operator");
    add("--type", filter.type, "Only those that fail with data or weights of this type, or of int8 or int4");
    add("--release", filter.release, "Only those of this oneDNN release");
    add("--processor", filter.processor, "Only those of this instruction set, Arm processor or architecture");
    command.add_option("--reach", filter.reach, "Only those that take no more than this to meet")
        ->transform(CLI::IsMember(std::vector<std::string>(reach_names.begin(), reach_names.end()),
                                  CLI::ignore_case));
  }

  int list_known() const {
    const std::vector<KnownBug> bugs = catalogue::ranked(choices.bugs_of_own_subjects(), filter);
    const std::vector<catalogue::Cause> causes = catalogue::causes_of(bugs);
    if (markdown) {
      fmt::print("{}", catalogue::as_markdown(causes));
    } else if (json) {
      const Setup setup = choices.setup();
      Json all = Json::array();
      for (const KnownBug& bug : bugs)
        all.push_back(json_of(*std::ranges::find(causes, bug.cause, &catalogue::Cause::name), bug, setup));
      fmt::print("{}", dumped(all));
    } else {
      for (const KnownBug& bug : bugs) {
        const bool is_usual = bug.architectures == KnownBug().architectures;
        fmt::print("{:<42} {:<20} {:<10} {:<12} {}{}\n", bug.name,
                   fmt::to_string(fmt::join(bug.releases, " ")), name_of(bug.severity.reach),
                   name_of(bug.severity.harm), bug.title,
                   is_usual ? "" : fmt::format(" On {}.", fmt::join(bug.architectures, " and ")));
      }
      std::fflush(stdout);
      fmt::print(stderr, "{} programs of {} causes, the worst first; `{} explain NAME` tells more\n",
                 bugs.size(), causes.size(), program_name());
    }
    return 0;
  }

  int run() {
    if (topic == "known") return list_known();
    const SubjectType& subject = *choices.setup().subject;
    if (json) throw BadInput("--json: only the known bugs are listed as JSON");
    if (markdown || !(filter.op + filter.type + filter.release + filter.processor + filter.reach).empty())
      throw BadInput("only the known bugs can be filtered, or listed as Markdown");
    if (topic == "ops") {
      for (const Operator& op : operators()) {
        if (op.computes() && offers(subject.offer, op)) fmt::print("{:<22} {}\n", op.name, op.summary);
      }
    } else if (topic == "subjects") {
      std::vector<std::pair<std::string, std::string>> rows;
      for (const SubjectType& type : choices.subjects) rows.emplace_back(type.name, type.summary);
      std::ranges::copy(python::builtin_summaries(), std::back_inserter(rows));
      std::size_t width = 8;
      for (const auto& [name, summary] : rows) width = std::max(width, name.size());
      for (const auto& [name, summary] : rows) fmt::print("{:<{}} {}\n", name, width, summary);
    } else {
      for (const InjectableFault& fault : subject.faults)
        fmt::print("{:<28} {:<18} {}\n", fault.name, fault.source, fault.mistake);
    }
    return 0;
  }
};

}  // namespace

void add_list(Commands& commands) {
  commands.add<ListCommand>("list", "List operators, subjects, faults or known bugs");
}

}  // namespace layoutfuzz::cli
