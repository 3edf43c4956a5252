#include "fuzz/entry/shortage.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include <unistd.h>

#include "harness/worker/memory.hpp"

namespace layoutfuzz {
namespace {

pid_t guarded_process = 0;

void end_for_shortage() {
  if (getpid() != guarded_process) return;
  constexpr std::string_view words =
      "layoutfuzz: the harness failed, and may be out of memory under `ulimit`\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, words.data(), words.size());
  _exit(3);
}

}  // namespace

void guard_against_shortage(int argc, char** argv, char** /*variables*/) {
  if (!has_memory_limit() || (argc > 1 && std::strcmp(argv[1], "worker") == 0)) return;
  guarded_process = getpid();
  std::atexit(end_for_shortage);
  // A stack that cannot grow has no room for a handler.
  static std::array<char, 1 << 16> room;
  const stack_t stack{.ss_sp = room.data(), .ss_flags = 0, .ss_size = room.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction handler {};
  handler.sa_handler = [](int signal) {
    end_for_shortage();
    raise(signal);  // in a fork
  };
  handler.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS}) sigaction(signal, &handler, nullptr);
}

void expect_exit() { guarded_process = 0; }

}  // namespace layoutfuzz
