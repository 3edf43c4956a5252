#include <algorithm>

#include <fmt/format.h>

#include "fuzz/cli/context.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz::cli {

int list(Context& context) {
  const std::string& topic = context.options.topic;
  const SubjectType& subject = *context.setup().subject;
  if (topic == "ops") {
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
    for (const KnownBug& bug : context.known()) {
      const auto has_it = [&](const SubjectType& type) {
        return bug.subject.empty() || bug.subject == type.name;
      };
      if (std::none_of(context.subjects.begin(), context.subjects.end(), has_it)) continue;
      const bool is_usual = bug.architectures == KnownBug().architectures;
      fmt::print("{:<40} {:<20} {}{}\n", bug.name, fmt::to_string(fmt::join(bug.releases, " ")), bug.title,
                 is_usual ? "" : fmt::format(" On {}.", fmt::join(bug.architectures, " and ")));
    }
  }
  return 0;
}

}  // namespace layoutfuzz::cli
