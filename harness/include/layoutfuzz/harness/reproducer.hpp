#pragma once

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

/// The run that a `Reproducer` is to repeat.
struct Occasion {
  std::string subject;
  std::string comments;  ///< the user's own, from the program's file
  Program program;
  std::optional<Failure> failure;  ///< of its last step
  Guard guard = Guard::end;
  Platform platform;
  int threads = 1;
  double timeout = 10;
};

}  // namespace layoutfuzz
