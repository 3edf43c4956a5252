#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz {
namespace {

template <std::size_t Size>
void copy_into(std::array<char, Size>& shared, std::string_view text) {
  shared[text.copy(shared.data(), Size - 1)] = '\0';
}

}  // namespace

void note_undocumented(std::string_view reason) { copy_into(probe().progress->undocumented, reason); }

void note_illegal_instruction(const char* message) {
  copy_into(probe().progress->illegal_instruction, message);
}

void note_protection_fault() {
  if (probe().progress->unaligned) note_undocumented("oneDNN's docs allow unaligned buffers only from 3.9");
}

}  // namespace layoutfuzz
