#pragma once

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz::subjects {

/// This project's array library, with its faults. The caller adds the platform.
SubjectType core_subject();

}  // namespace layoutfuzz::subjects
