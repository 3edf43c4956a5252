#pragma once

#include <cstddef>

namespace layoutfuzz::executor {

/// Whether that call of `mprotect` is for a recycled buffer of code, which stays writable and executable.
/// Only this project's own programs have the function, since it comes with their own `mmap` and `munmap`.
[[gnu::weak]] bool is_protected_already(void* address, std::size_t bytes, int protection);

}  // namespace layoutfuzz::executor
