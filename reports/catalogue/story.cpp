#include <utility>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>

#include "reports/catalogue/catalogue.hpp"

namespace layoutfuzz::catalogue {
namespace {

constexpr std::array<std::string_view, reach_names.size()> reach_sentences{
    "it fails at a realistic size, on whole arrays in usual layouts",
    "it fails at a realistic size, but only on a view or in an unusual layout",
    "it has not been tried at realistic sizes", "no realistic problem was found that fails",
    "the library accepts this use, but its docs do not offer it"};

constexpr std::array<std::string_view, harm_names.size()> harm_sentences{
    "values are wrong, and nothing says so", "it reads or writes outside a buffer",
    "the process dies, or the primitive fails to run", "a value is slightly outside the function's range"};

std::string field(std::string_view label, std::string_view text) {
  constexpr std::size_t width = 96;
  std::string lines;
  while (!text.empty()) {
    const std::size_t end =
        text.size() <= width ? text.size() : std::min(text.rfind(' ', width), text.size());
    lines += fmt::format("  {:<12} {}\n", std::exchange(label, ""), text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string listing(std::string_view heading, const std::string& needs, const std::string& program) {
  std::string text = fmt::format("\n{}{}:\n\n", heading, needs.empty() ? "" : ", with " + needs);
  for (const std::string_view line : lines_of(program))
    text += line.empty() ? "" : fmt::format("    {}\n", line);
  return text;
}

std::string measurements(const Measured& measured) {
  std::vector<std::string> types;
  for (const auto& [type, reach] : measured.types)
    types.push_back(reach == measured.severity.reach ? type : fmt::format("{} ({})", type, name_of(reach)));
  return field("types", fmt::to_string(fmt::join(types, ", "))) +
         field("ways around", measured.ways_around.empty()
                                  ? "none was found"
                                  : fmt::to_string(fmt::join(measured.ways_around, "; or ")));
}

}  // namespace

std::string story_of(const Cause& cause, const KnownBug& bug) {
  const auto [reach, is_dated, harm] = bug.severity;
  std::string text =
      fmt::format("{}\n{}\n\n", bug.name, bug.title) +
      field("harm", fmt::format("{}: {}", name_of(harm), harm_sentences[static_cast<std::size_t>(harm)])) +
      field("reach",
            fmt::format("{}: {}", name_of(reach), reach_sentences[static_cast<std::size_t>(reach)])) +
      field("releases", fmt::to_string(fmt::join(bug.releases, ", "))) +
      field("processors", range_of(processors_of(bug)));
  if (bug.measured != nullptr) text += measurements(*bug.measured);
  text += field("upstream", !bug.upstream.empty() ? bug.upstream
                            : cause.was_searched  ? "searched, and nothing found"
                                                  : "not searched");
  if (cause.programs.size() > 1) {
    std::vector<std::string_view> others;
    for (const KnownBug& other : cause.programs) {
      if (other.name != bug.name) others.push_back(other.name);
    }
    text += field("cause", cause.name + ": " + cause.sentence) +
            field("also in", fmt::to_string(fmt::join(others, ", ")));
  }
  if (cause.trace) {
    text += field("source", cause.trace->link) + field("mistake", cause.trace->mistake) +
            field("remedy", cause.trace->remedy);
  }
  text += listing("The smallest program", needs_of(bug), print(bug.program));
  if (bug.measured != nullptr && !bug.measured->program.empty())
    text += listing("At a realistic size on " + bug.measured->release, bug.measured->needs,
                    bug.measured->program);
  return text;
}

}  // namespace layoutfuzz::catalogue
