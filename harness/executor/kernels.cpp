// oneDNN has no hook for the code that it generates. But it makes each finished kernel executable with one
// call of mprotect, and a program's own definition of that function comes before the C library's.
#include "harness/executor/kernels.hpp"

#include <csignal>
#include <map>
#include <mutex>

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>

#include "core/onednn/primitive.hpp"
#include "harness/executor/recycling/recycling.hpp"

namespace layoutfuzz::executor {
namespace {

struct Watch {
  std::mutex mutex;
  Inspector inspector;
  void (*trapped)(const char*) = nullptr;
  std::map<const void*, std::string> traps;
  struct sigaction earlier {};
};

// Never destroyed: oneDNN may free its kernels after any other static.
Watch& watch() {
  static Watch& only = *new Watch;
  return only;
}

void on_illegal_instruction(int signal, siginfo_t* info, void* /*context*/) {
  if (const auto trap = watch().traps.find(info->si_addr); trap != watch().traps.end())
    watch().trapped(trap->second.c_str());
  // The instruction runs again on return, and faults into that handler.
  sigaction(signal, &watch().earlier, nullptr);
  if (info->si_code <= 0) raise(signal);
}

void inspect(std::span<std::uint8_t> code) {
  Watch& own = watch();
  const std::lock_guard lock(own.mutex);
  if (!own.inspector) return;
  own.traps.erase(own.traps.lower_bound(code.data()), own.traps.lower_bound(code.data() + code.size()));
  for (Trap& trap : own.inspector(code, reinterpret_cast<std::uintptr_t>(code.data()))) {
    // As late as this, so that the handlers of a fuzzer or a sanitizer come after it.
    static const bool handled = [&] {
      struct sigaction handler {};
      handler.sa_sigaction = on_illegal_instruction;
      handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
      return sigaction(SIGILL, &handler, &own.earlier) == 0;
    }();
    static_cast<void>(handled);
    code[trap.offset] = 0x0F;  // ud2
    code[trap.offset + 1] = 0x0B;
    own.traps[&code[trap.offset]] = std::move(trap.message);
  }
}

}  // namespace

void watch_kernels(Inspector inspector, void (*trapped)(const char* message)) {
  const std::lock_guard lock(watch().mutex);
  watch().inspector = std::move(inspector);
  watch().trapped = trapped;
}

void name_operands(const core::Launch& launch) {
  if (launch.staging || launch.primitive == nullptr) return;
  const Problem& problem = launch.primitive->problem();
  for (std::size_t i = 0; i < launch.data.size(); ++i) {
    const std::size_t inputs = problem.inputs.size();
    const core::onednn::Operand& operand = i < inputs ? problem.inputs[i] : problem.outputs[i - inputs];
    const bool are_zero_points =
        operand.attribute && operand.attribute->role == core::onednn::Attribute::Role::zero_points;
    name_buffer(launch.data[i], name_of(operand.argument),
                !operand.attribute ? ""
                : are_zero_points  ? "zero points"
                                   : "scales");
  }
}

}  // namespace layoutfuzz::executor

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int mprotect(void* address, std::size_t bytes, int protection) noexcept {
  constexpr int of_a_kernel = PROT_READ | PROT_WRITE | PROT_EXEC;
  using layoutfuzz::executor::is_protected_already;
  const auto status = is_protected_already != nullptr && is_protected_already(address, bytes, protection)
                          ? 0
                          : static_cast<int>(syscall(SYS_mprotect, address, bytes, protection));
  if (status == 0 && protection == of_a_kernel)
    layoutfuzz::executor::inspect({static_cast<std::uint8_t*>(address), bytes});
  return status;
}
