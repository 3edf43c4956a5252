#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <layoutfuzz/harness/guards.hpp>

namespace layoutfuzz::repro {

/// The includes and the helpers that a reproducer's `main` calls, and no others. With a `guard`, its buffers
/// lie between guard pages and canaries as the harness's do.
std::string prelude_for(std::string_view main, std::optional<Guard> guard);

/// Only the includes, the engine and the types that `main` uses.
std::string short_prelude_for(std::string_view main);

/// Code that makes the instruction of an `illegal-instruction` failure fault on any processor.
std::string instruction_trap(std::string_view message);

}  // namespace layoutfuzz::repro
