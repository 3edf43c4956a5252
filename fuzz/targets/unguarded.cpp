// A program for the tests of blame: the core without its workarounds, and bare oneDNN.
#include <layoutfuzz/harness/adapter.hpp>

#include "core/faults/faults.hpp"
#include "harness/subjects/builtin.hpp"

std::vector<layoutfuzz::SubjectType> layoutfuzz::subject_types() {
  std::vector<SubjectType> types = builtin_subjects();
  types[0].create = [create = types[0].create](const std::string& fault) {
    std::unique_ptr<Subject> subject = create(fault);
    if (fault.empty()) core::injection = {core::Fault::workarounds_off};
    return subject;
  };
  return types;
}
