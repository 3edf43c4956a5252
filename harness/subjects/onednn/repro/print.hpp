#pragma once

#include <layoutfuzz/harness/reproducer.hpp>

#include "harness/lowering/reproducer_input.hpp"

namespace layoutfuzz::repro {

using lowering::ReproducerInput;
namespace dnn = core::onednn;

/// A variable of the environment, and its value.
using Pin = std::pair<std::string_view, std::string>;

/// Those that repeat the run. An occasion without an instruction set, or with 0 threads, does not need that
/// one.
std::vector<Pin> pins_of(const Occasion& occasion);

/// A C++17 program for oneDNN 2.6 and 3.x that makes the call and checks all memory around it. It exits with
/// 0 if all is well, or if oneDNN refuses the primitive descriptor.
std::string as_full_cpp(const ReproducerInput& context, const Occasion& occasion);

/// The same, but it checks only what went wrong, and a small problem fits a screen. To fit, it may check only
/// a few elements, and build only on the occasion's release.
std::string as_cpp(const ReproducerInput& context, const Occasion& occasion);

/// A shell command that gives benchdnn the same problem. Throws `std::runtime_error`, with the reason, if
/// benchdnn cannot express it.
std::string as_benchdnn(const ReproducerInput& context, const Occasion& occasion);

}  // namespace layoutfuzz::repro
