#pragma once

#include <cstdio>
#include <string>

#include <unistd.h>

namespace layoutfuzz {

/// Prints a line on standard error, over a campaign's live status if that is there. For any thread.
inline void print_note(const std::string& text) {
  std::fprintf(stderr, "%snote: %s\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", text.c_str());
}

}  // namespace layoutfuzz
