#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <fmt/core.h>

#include <layoutfuzz/fuzz/entry.hpp>
#include <layoutfuzz/fuzz/generate.hpp>
#include <layoutfuzz/fuzz/targets/settings.hpp>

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

[[noreturn]] void refuse(const char* variable, const std::string& name, const char* topic) {
  throw BadInput(fmt::format("{}: '{}' is unknown; `{} list {}` shows what there is", variable, name,
                             program_name(), topic));
}

template <class Named>
const Named& named_by(const char* variable, const std::vector<Named>& all, const char* topic) {
  const std::string name = text_of(variable);
  const auto found = std::find_if(all.begin(), all.end(), [&](const Named& one) { return one.name == name; });
  if (found == all.end()) refuse(variable, name, topic);
  return *found;
}

std::vector<std::string> chosen_operators(const Offer& offer) {
  std::vector<std::string> chosen;
  std::istringstream list(text_of("LAYOUTFUZZ_OPS"));
  for (std::string name; std::getline(list, name, ',');) {
    const std::size_t before = chosen.size();
    for (const Operator& op : operators()) {
      if (op.computes() && offers({{name}}, op) && offers(offer, op)) chosen.push_back(op.name);
    }
    if (chosen.size() == before) refuse("LAYOUTFUZZ_OPS", name, "ops");
  }
  return chosen.empty() ? offer.operators : chosen;
}

}  // namespace

Settings settings_from_environment(const std::vector<SubjectType>& subjects) {
  Settings settings{text_of("LAYOUTFUZZ_SUBJECT").empty()
                        ? subjects[0]
                        : named_by("LAYOUTFUZZ_SUBJECT", subjects, "subjects")};
  settings.subject.offer.operators = chosen_operators(settings.subject.offer);
  if (const std::string fault = text_of("LAYOUTFUZZ_INJECT"); !fault.empty() && fault != "none")
    settings.fault = named_by("LAYOUTFUZZ_INJECT", settings.subject.faults, "faults").name;
  if (const std::string out = text_of("LAYOUTFUZZ_OUT"); !out.empty()) settings.out = out;
  settings.spool = text_of("LAYOUTFUZZ_SPOOL");
  settings.timeout = positive("LAYOUTFUZZ_TIMEOUT", settings.timeout);
  settings.threads = positive("OMP_NUM_THREADS", settings.threads);
  return settings;
}

}  // namespace layoutfuzz::target
