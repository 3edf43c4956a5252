#include <algorithm>

#include <fmt/format.h>

#include "cli/context.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz::cli {

int list(Context& context) {
  const std::string& topic = context.options.topic;
  if (topic == "known") return list_known(context);
  const SubjectType& subject = *context.setup().subject;
  const Options& options = context.options;
  if (options.json) throw BadInput("--json: only the known bugs are listed as JSON");
  if (options.markdown ||
      !(options.op + options.type + options.release + options.processor + options.reach).empty())
    throw BadInput("only the known bugs can be filtered, or listed as Markdown");
  if (topic == "ops") {
    for (const Operator& op : operators()) {
      if (op.computes() && offers(subject.offer, op)) fmt::print("{:<22} {}\n", op.name, op.summary);
    }
  } else if (topic == "subjects") {
    std::size_t width = 8;
    for (const SubjectType& type : context.subjects) width = std::max(width, type.name.size());
    for (const SubjectType& type : context.subjects)
      fmt::print("{:<{}} {}\n", type.name, width, type.summary);
  } else {
    for (const InjectableFault& fault : subject.faults)
      fmt::print("{:<28} {:<18} {}\n", fault.name, fault.source, fault.mistake);
  }
  return 0;
}

}  // namespace layoutfuzz::cli
