#pragma once

#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz::python {

/// Runs programs in a fork of the server on that socket, under this process's cap and number of threads. If
/// the fork dies, this process dies in the same way.
std::unique_ptr<Subject> make_subject(int runners, std::size_t programs_at_once);

}  // namespace layoutfuzz::python
