#include "harness/worker/fork_servers.hpp"

#include <map>
#include <mutex>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/worker/channel.hpp"
#include "harness/worker/child.hpp"
#include "harness/worker/worker.hpp"

namespace layoutfuzz {
namespace {

struct Hatchery {
  pid_t pid = 0;
  int socket = -1;

  bool is_alive() const {
    pollfd closed{socket, POLLRDHUP, 0};
    return socket >= 0 && poll(&closed, 1, 0) <= 0;
  }
};

Hatchery start_hatchery(const std::vector<std::string>& command, std::vector<std::string> variables) {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  const int log = memfd_create("log", MFD_CLOEXEC);
  // In a group of its own, so that an interrupt from the terminal is not taken for a crash.
  const Child child = start_tied(command, std::move(variables), 0, [&] {
    setpgid(0, 0);
    dup2(ends[1], STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
  });
  close(ends[1]);
  char ready = 0;
  const bool has_started = TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1;
  const Hatchery hatchery{child.pid, has_started ? fcntl(ends[0], F_DUPFD, progress_descriptor + 1) : -1};
  std::string words(1000, '\0');
  words.resize(std::max<ssize_t>(pread(log, words.data(), words.size(), 0), 0));
  close(log);
  close(ends[0]);
  if (hatchery.socket >= 0) return hatchery;
  waitpid(child.pid, nullptr, WNOHANG);
  throw HarnessFailure(fmt::format("the executor {} does not start: {}", command.back(),
                                   words.empty() ? "it ended without a word" : words));
}

}  // namespace

int hatchery_for(const Setup& setup, std::vector<std::string> variables) {
  static std::mutex mutex;
  static std::map<std::array<std::vector<std::string>, 2>, Hatchery> started;
  const std::string launcher = setup.launcher();
  const std::vector<std::string> command{
      "sh", "-c", fmt::format(R"(exec {} "$0" {})", launcher, launcher.empty() ? "" : "--emulated"),
      setup.executor};
  const std::lock_guard lock(mutex);
  Hatchery& hatchery = started[{command, variables}];
  if (hatchery.is_alive()) return hatchery.socket;
  // Its socket stays open, since another thread may be about to hand that number to a worker.
  if (hatchery.pid != 0) waitpid(hatchery.pid, nullptr, WNOHANG);
  hatchery = start_hatchery(command, std::move(variables));
  return hatchery.socket;
}

}  // namespace layoutfuzz
