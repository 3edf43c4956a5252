#pragma once

#include <string>
#include <string_view>

namespace layoutfuzz::repro {

/// The includes and the helpers that a reproducer's `main` calls, and no others. The `form` is "@short" or
/// "@full". With "@guard-end" or "@guard-start" too, buffers lie between guard pages and canaries as the
/// harness's do.
std::string prelude_for(std::string_view main, std::string_view form);

/// Code that makes the instruction of an `illegal-instruction` failure fault on any processor.
std::string instruction_trap(std::string_view message);

}  // namespace layoutfuzz::repro
