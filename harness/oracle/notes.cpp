#include <csignal>

#include <layoutfuzz/harness/guards.hpp>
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

bool note_fault(int signal, const void* info, const void* context) {
  const siginfo_t& fault = *static_cast<const siginfo_t*>(info);
  if (signal != SIGSEGV || fault.si_code <= 0) return false;
  if (fault.si_code == SI_KERNEL) note_protection_fault();
  probe().progress->stray_access = describe_fault(fault.si_addr, context);
  return probe().progress->stray_access[0] != '\0';
}

}  // namespace layoutfuzz
