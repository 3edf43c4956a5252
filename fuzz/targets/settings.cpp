#include "fuzz/targets/settings.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>

#include <fmt/core.h>
#include <unistd.h>

#include <layoutfuzz/harness/lines.hpp>

#include "triage/choices.hpp"

namespace layoutfuzz::target {
namespace {

std::string text_of(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

template <class Number>
Number positive(const char* variable, Number fallback) {
  const std::string text = text_of(variable);
  if (text.empty()) return fallback;
  Number number = 0;
  if (!(std::istringstream(text) >> number) || number <= 0)
    throw BadInput(fmt::format("{}: '{}' is not a positive number", variable, text));
  return number;
}

std::vector<std::string> list_of(const char* variable) {
  const std::string text = text_of(variable);
  const std::vector<std::string_view> names = words_of(text, ",");
  return {names.begin(), names.end()};
}

// What follows "-fuzz-programs-" in this program's name.
std::string subject_in_name() {
  constexpr std::string_view marker = "-fuzz-programs-";
  const std::string name = program_invocation_short_name;
  const std::size_t at = name.rfind(marker);
  return at == std::string::npos ? "" : name.substr(at + marker.size());
}

}  // namespace

Settings settings_from_environment(const std::vector<SubjectType>& subjects) {
  const std::string name = text_of("LAYOUTFUZZ_SUBJECT");
  Settings settings{name.empty() ? subjects[0] : chosen_subject(subjects, name, "LAYOUTFUZZ_SUBJECT")};
  const auto named = std::ranges::find(subjects, subject_in_name(), &SubjectType::name);
  if (named != subjects.end()) {
    if (name.empty()) settings.subject = *named;
    const std::string temporary = text_of("TMPDIR");
    settings.out =
        fs::path(temporary.empty() ? "/tmp" : temporary) / fmt::format("layoutfuzz-out-{}", getuid());
  }
  settings.subject.offer = chosen_offer(settings.subject, list_of("LAYOUTFUZZ_OPS"), "LAYOUTFUZZ_OPS");
  settings.fault = chosen_fault(settings.subject, text_of("LAYOUTFUZZ_INJECT"), "LAYOUTFUZZ_INJECT");
  if (const std::string out = text_of("LAYOUTFUZZ_OUT"); !out.empty()) settings.out = out;
  settings.spool = text_of("LAYOUTFUZZ_SPOOL");
  settings.timeout = positive("LAYOUTFUZZ_TIMEOUT", settings.timeout);
  settings.threads = positive("OMP_NUM_THREADS", settings.threads);
  return settings;
}

}  // namespace layoutfuzz::target
