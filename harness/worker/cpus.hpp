#pragma once

#include <array>
#include <string_view>

namespace layoutfuzz {

/// A processor that `--cpu` emulates. scripts/emulate has qemu's models for each.
struct Cpu {
  std::string_view name;
  std::string_view architecture;
  std::string_view isa;  ///< what oneDNN uses there, by which a real one of its kind is known too
};

inline constexpr std::array<Cpu, 4> cpus{{
    {"graviton2", "aarch64", "asimd"},
    {"graviton3", "aarch64", "sve_256"},
    {"graviton4", "aarch64", "sve_128"},
    {"a64fx", "aarch64", "sve_512"},
}};

/// Null if there is none of that name.
constexpr const Cpu* find_cpu(std::string_view name) {
  for (const Cpu& cpu : cpus) {
    if (cpu.name == name) return &cpu;
  }
  return nullptr;
}

}  // namespace layoutfuzz
