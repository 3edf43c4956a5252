#pragma once

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz {
// What a user chose by name. `source` is the flag or the variable, for the `BadInput` that these throw.

const SubjectType& chosen_subject(const std::vector<SubjectType>& subjects, const std::string& name,
                                  std::string_view source);

/// The name of one of the subject's faults, or the empty one for that and for "none".
std::string chosen_fault(const SubjectType& subject, const std::string& name, std::string_view source);

/// The subject's offer with only those operators and families, or all of it for no name.
Offer chosen_offer(const SubjectType& subject, const std::vector<std::string>& names,
                   std::string_view source);

}  // namespace layoutfuzz
