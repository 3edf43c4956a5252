#pragma once

#include <layoutfuzz/harness/transcript.hpp>

#include "reports/finding.hpp"

namespace layoutfuzz::repro {

/// The run that a transcript comes from.
struct Occasion {
  std::string comments;  ///< the user's own, from the program's file
  Program program;       ///< up to the step
  std::optional<Failure> failure;
  Guard guard = Guard::end;
  Environment environment;
  double timeout = 10;
};

/// A C++17 program for oneDNN 2.6 and 3.x that makes the call and checks all memory around it. It exits with
/// 0 if all is well, or if oneDNN refuses the primitive descriptor.
std::string as_cpp(const Transcript& call, const Occasion& occasion);

/// A shell command that gives benchdnn the same problem. Throws `BadInput`, with the reason, if benchdnn
/// cannot express it.
std::string as_benchdnn(const Transcript& call, const Occasion& occasion);

}  // namespace layoutfuzz::repro
