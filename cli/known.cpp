// `list known` and `explain`.
#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/lines.hpp>

#include "cli/context.hpp"
#include "reports/catalogue/catalogue.hpp"

namespace layoutfuzz::cli {
namespace {

using catalogue::Cause;

std::vector<KnownBug> bugs_of_any_subject(const Context& context) {
  std::vector<KnownBug> bugs = context.known();
  std::erase_if(bugs, [&](const KnownBug& bug) {
    return !bug.subject.empty() && std::ranges::count(context.subjects, bug.subject, &SubjectType::name) == 0;
  });
  return bugs;
}

Json json_of(const Cause& cause, const KnownBug& bug, const Setup& setup) {
  Json json{{"name", bug.name},         {"cause", bug.cause},
            {"title", bug.title},       {"cause_title", cause.sentence},
            {"releases", bug.releases}, {"architectures", bug.architectures},
            {"upstream", bug.upstream}, {"can_show_here", can_show_here(bug, setup)},
            {"needs", needs_of(bug)},   {"program", print(bug.program)}};
  if (bug.measured != nullptr) json.update(Json(*bug.measured));
  json.update({{"reach", name_of(bug.severity.reach)},
               {"harm", name_of(bug.severity.harm)},
               {"processors", catalogue::processors_of(bug)}});
  if (const std::optional<catalogue::Trace>& trace = cause.trace)
    json["trace"] = {{"link", trace->link}, {"mistake", trace->mistake}, {"remedy", trace->remedy}};
  return json;
}

void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

int list_known(Context& context) {
  const Options& options = context.options;
  const std::vector<KnownBug> bugs =
      catalogue::ranked(bugs_of_any_subject(context),
                        {options.op, options.type, options.release, options.processor, options.reach});
  const std::vector<Cause> causes = catalogue::causes_of(bugs);
  if (options.markdown) {
    fmt::print("{}", catalogue::as_markdown(causes));
  } else if (options.json) {
    const Setup setup = context.setup();
    Json all = Json::array();
    for (const KnownBug& bug : bugs)
      all.push_back(json_of(*std::ranges::find(causes, bug.cause, &Cause::name), bug, setup));
    print_json(all);
  } else {
    for (const KnownBug& bug : bugs) {
      const bool is_usual = bug.architectures == KnownBug().architectures;
      fmt::print("{:<42} {:<20} {:<10} {:<12} {}{}\n", bug.name, fmt::to_string(fmt::join(bug.releases, " ")),
                 name_of(bug.severity.reach), name_of(bug.severity.harm), bug.title,
                 is_usual ? "" : fmt::format(" On {}.", fmt::join(bug.architectures, " and ")));
    }
    std::fflush(stdout);
    fmt::print(stderr, "{} programs of {} causes, the worst first; `{} explain NAME` tells more\n",
               bugs.size(), causes.size(), program_name());
  }
  return 0;
}

int explain(Context& context) {
  std::string name = context.options.topic;
  std::ranges::transform(name, name.begin(), lowered);
  const std::vector<Cause> causes = catalogue::causes_of(catalogue::ranked(bugs_of_any_subject(context)));
  const auto tell = [&](const Cause& cause, const KnownBug& bug) {
    if (context.options.json) {
      print_json(json_of(cause, bug, context.setup()));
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
  throw BadInput(fmt::format("'{}' is no known bug; {}", context.options.topic,
                             near.empty()
                                 ? "see `list known`"
                                 : fmt::format("some with that in their names: {}", fmt::join(near, ", "))));
}

}  // namespace layoutfuzz::cli
