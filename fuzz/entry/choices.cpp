#include "fuzz/entry/choices.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "fuzz/entry/entry.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {
namespace {

[[noreturn]] void refuse(std::string_view source, const std::string& cause, const char* topic) {
  throw BadInput(
      fmt::format("{}: {}; `{} list {}` shows what there is", source, cause, program_name(), topic));
}

template <class Named>
const Named& find_named(const std::vector<Named>& all, const std::string& name, std::string_view source,
                        const char* topic) {
  const auto found = std::find_if(all.begin(), all.end(), [&](const Named& one) { return one.name == name; });
  if (found == all.end()) refuse(source, fmt::format("'{}' is unknown", name), topic);
  return *found;
}

}  // namespace

const SubjectType& chosen_subject(const std::vector<SubjectType>& subjects, const std::string& name,
                                  std::string_view source) {
  return find_named(subjects, name, source, "subjects");
}

std::string chosen_fault(const SubjectType& subject, const std::string& name, std::string_view source) {
  if (name.empty() || name == "none") return "";
  if (subject.faults.empty())
    throw BadInput(fmt::format("{}: subject {} has no faults", source, subject.name));
  return find_named(subject.faults, name, source, "faults").name;
}

Offer chosen_offer(const SubjectType& subject, const std::vector<std::string>& names,
                   std::string_view source) {
  Offer narrowed = subject.offer;
  if (!names.empty()) narrowed.operators.clear();
  for (const std::string& name : names) {
    const std::size_t before = narrowed.operators.size();
    for (const Operator& op : operators()) {
      if (offers({{name}}, op) && op.computes() && offers(subject.offer, op))
        narrowed.operators.push_back(op.name);
    }
    if (narrowed.operators.size() == before)
      refuse(source, fmt::format("'{}' is no operator of subject {}", name, subject.name), "ops");
  }
  return narrowed;
}

}  // namespace layoutfuzz
