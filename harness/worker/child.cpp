#include "harness/worker/child.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "harness/worker/worker.hpp"

namespace layoutfuzz {

std::vector<char*> pointers(std::vector<std::string>& strings) {
  std::vector<char*> list(strings.size() + 1, nullptr);
  std::transform(strings.begin(), strings.end(), list.begin(), [](std::string& text) { return text.data(); });
  return list;
}

// posix_spawn cannot tie a child's life to its parent's.
Child start_tied(std::vector<std::string> arguments, std::vector<std::string> variables, int last_signal,
                 const std::function<void()>& prepare) {
  const std::vector<char*> argv = pointers(arguments), envp = pointers(variables);
  std::array ends{-1, -1};  // of a pipe for the error, which a successful exec closes
  const pid_t parent = getpid();
  Child child{pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1};
  if (child.pid == 0) {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, last_signal);
    prepare();
    if (getppid() == parent) execvpe(argv[0], argv.data(), envp.data());
    [[maybe_unused]] const ssize_t sent = write(ends[1], &errno, sizeof(int));
    _exit(127);
  }
  const int error = errno;
  close(ends[1]);
  while (read(ends[0], &child.error, sizeof(int)) < 0 && errno == EINTR) continue;
  close(ends[0]);
  if (child.pid < 0) throw HarnessFailure(fmt::format("cannot start {}: {}", argv[0], std::strerror(error)));
  return child;
}

}  // namespace layoutfuzz
