#include "harness/worker/fork_servers.hpp"

#include <array>
#include <map>
#include <mutex>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/support/process.hpp"
#include "harness/worker/channel.hpp"

namespace layoutfuzz {
namespace {

struct ForkServer {
  pid_t pid = 0;
  int socket = -1;

  bool is_alive() const {
    pollfd closed{socket, POLLRDHUP, 0};
    return socket >= 0 && poll(&closed, 1, 0) <= 0;
  }
};

ForkServer start_fork_server(const std::vector<std::string>& command, std::vector<std::string> variables,
                             const std::string& what) {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  const int log = memfd_create("log", MFD_CLOEXEC);
  const pid_t child =
      start_process({command,
                     std::move(variables),
                     {{ends[1], STDIN_FILENO}, {STDERR_FILENO, STDOUT_FILENO}, {log, STDERR_FILENO}}});
  close(ends[1]);
  char ready = 0;
  const bool has_started = TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1;
  const ForkServer fork_server{child, has_started ? fcntl(ends[0], F_DUPFD, progress_descriptor + 1) : -1};
  std::string words(4000, '\0');
  words.resize(std::max<ssize_t>(pread(log, words.data(), words.size(), 0), 0));
  close(log);
  close(ends[0]);
  if (fork_server.socket >= 0) return fork_server;
  waitpid(child, nullptr, WNOHANG);
  if (words.ends_with('\n')) words.pop_back();
  throw HarnessFailure(
      fmt::format("{} does not start: {}", what, words.empty() ? "it ended without a word" : words));
}

}  // namespace

int fork_server_for(const std::vector<std::string>& command, std::vector<std::string> variables,
                    const std::string& what) {
  static std::mutex mutex;
  static std::map<std::array<std::vector<std::string>, 2>, ForkServer> started;
  const std::lock_guard lock(mutex);
  ForkServer& fork_server = started[{command, variables}];
  if (fork_server.is_alive()) return fork_server.socket;
  // Its socket stays open, since another thread may be about to hand that number to a worker.
  if (fork_server.pid != 0) waitpid(fork_server.pid, nullptr, WNOHANG);
  fork_server = start_fork_server(command, std::move(variables), what);
  return fork_server.socket;
}

int executors_for(const Setup& setup, std::vector<std::string> variables) {
  const std::string launcher = setup.launcher();
  return fork_server_for(
      {"sh", "-c", fmt::format(R"(exec {} "$0" {})", launcher, launcher.empty() ? "" : "--emulated"),
       setup.executor},
      std::move(variables), "the executor " + setup.executor);
}

}  // namespace layoutfuzz
