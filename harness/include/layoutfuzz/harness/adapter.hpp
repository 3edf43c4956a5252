#pragma once

// All that the adapter of a subject needs to include.
#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/subject.hpp>
#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz {

/// The subjects of this program, the default first. The sources given to `layoutfuzz_add_subject` define
/// it. It is called before workers fork, so it must start no thread.
std::vector<SubjectType> subject_types();

/// The type of a subject class that takes no arguments and has no faults to inject.
template <class Class>
SubjectType subject_type(const std::string& name, const std::string& summary, const Offer& offer = {}) {
  return {.name = name,
          .summary = summary,
          .offer = offer,
          .faults = {},
          .create = [](const std::string& /*fault*/) { return std::make_unique<Class>(); },
          .platform = {}};
}

}  // namespace layoutfuzz
