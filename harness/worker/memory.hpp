#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace layoutfuzz {
// A failure for want of memory or threads is the machine's, and says nothing of the subject.

/// "out of memory", with the limits that this process is under.
const char* out_of_memory_text();

/// From now on a `new` that fails throws a `std::bad_alloc` with that text. mimalloc's would abort.
void throw_when_out_of_memory();

/// Whether this process has come so near to all that it may map that an allocation may well have failed.
/// It may be called from a signal handler.
bool is_short_of_memory();

/// The line of `log` in which a runtime says that it got no memory or no thread, or nothing.
std::string complaint_of_shortage(std::string_view log);

/// Whether `ulimit -v` or `ulimit -d` holds, so that memory counts even while it is only reserved.
bool has_memory_limit();

/// How many processes the kernel has killed for want of memory since it started.
std::int64_t kills_for_memory();

}  // namespace layoutfuzz
