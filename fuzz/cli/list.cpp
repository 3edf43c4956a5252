#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "fuzz/cli/context.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz::cli {
namespace {

std::vector<KnownBug> bugs_of_any_subject(const Context& context) {
  std::vector<KnownBug> bugs = context.known();
  std::erase_if(bugs, [&](const KnownBug& bug) {
    return !bug.subject.empty() && std::ranges::count(context.subjects, bug.subject, &SubjectType::name) == 0;
  });
  return bugs;
}

Json known_as_json(const Context& context) {
  const Setup setup = context.setup();
  Json bugs = Json::array();
  for (const KnownBug& bug : bugs_of_any_subject(context)) {
    bugs.push_back({{"name", bug.name},
                    {"cause", bug.cause},
                    {"title", bug.title},
                    {"releases", bug.releases},
                    {"architectures", bug.architectures},
                    {"upstream", bug.upstream},
                    {"can_show_here", can_show_here(bug, setup)}});
  }
  return bugs;
}

}  // namespace

int list(Context& context) {
  const std::string& topic = context.options.topic;
  const SubjectType& subject = *context.setup().subject;
  if (context.options.json) {
    if (topic != "known") throw BadInput("--json: only the known bugs are listed as JSON");
    fmt::print("{}\n", known_as_json(context).dump(2, ' ', false, Json::error_handler_t::replace));
  } else if (topic == "ops") {
    for (const Operator& op : operators()) {
      if (op.computes() && offers(subject.offer, op)) fmt::print("{:<22} {}\n", op.name, op.summary);
    }
  } else if (topic == "subjects") {
    std::size_t width = 8;
    for (const SubjectType& type : context.subjects) width = std::max(width, type.name.size());
    for (const SubjectType& type : context.subjects)
      fmt::print("{:<{}} {}\n", type.name, width, type.summary);
  } else if (topic == "faults") {
    for (const InjectableFault& fault : subject.faults)
      fmt::print("{:<28} {:<18} {}\n", fault.name, fault.source, fault.mistake);
  } else {
    for (const KnownBug& bug : bugs_of_any_subject(context)) {
      const bool is_usual = bug.architectures == KnownBug().architectures;
      fmt::print("{:<40} {:<20} {}{}\n", bug.name, fmt::to_string(fmt::join(bug.releases, " ")), bug.title,
                 is_usual ? "" : fmt::format(" On {}.", fmt::join(bug.architectures, " and ")));
    }
  }
  return 0;
}

}  // namespace layoutfuzz::cli
