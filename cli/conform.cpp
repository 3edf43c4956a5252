#include "fuzz/conform/conform.hpp"

#include <fmt/core.h>

#include "cli/context.hpp"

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

}  // namespace

int conform(Context& context) {
  if (context.options.subject) return conforms(context.setup()) ? 0 : 1;
  int status = 0;
  for (const SubjectType& type : context.subjects) {
    if (&type != context.subjects.data()) fmt::print("\n");
    context.options.subject = type.name;
    if (!conforms(context.setup())) status = 1;
  }
  return status;
}

}  // namespace layoutfuzz::cli
