// A program for the tests of blame and of the workarounds: the core without those, and bare oneDNN. Each
// workaround is also a fault, so that `--inject NAME` turns off that one alone.
#include <layoutfuzz/harness/adapter.hpp>

#include "core/faults/faults.hpp"
#include "core/runtime/workarounds.hpp"
#include "harness/subjects/builtin.hpp"

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() {
  std::vector<SubjectType> types = builtin_subjects();
  for (const core::Workaround& row : core::workarounds_in_force())
    types[0].faults.push_back({std::string(row.name), "oneDNN", "the core lacks this workaround"});
  types[0].create = [create = types[0].create](const std::string& fault) {
    std::unique_ptr<Subject> subject = create(fault);
    if (fault.empty()) core::injection = {core::Fault::workarounds_off};
    for (const core::Workaround& row : core::workarounds_in_force()) {
      if (row.name == fault)
        core::injection = {.fault = core::Fault::workarounds_off, .workaround = row.name};
    }
    return subject;
  };
  return types;
}
