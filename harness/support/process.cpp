#include "harness/support/process.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace layoutfuzz {
namespace {

// posix_spawn cannot tie a child's life to its parent's, and fork would copy a campaign's memory for each
// worker. Until `exec`, the child shares our memory, so it makes only system calls and writes only `error`.
[[gnu::noinline]] pid_t spawn(const Launch& launch, char* const* argv, char* const* envp,
                              volatile int& error) {
  const pid_t parent = getpid(), child = vfork();
  if (child < 0) error = errno;
  if (child != 0) return child;
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, launch.last_signal);
  if (launch.has_own_group) setpgid(0, 0);
  const auto copies = [](std::pair<int, int> ends) { return dup2(ends.first, ends.second) >= 0; };
  if (getppid() == parent && std::ranges::all_of(launch.descriptors, copies))
    execvpe(launch.program.c_str(), argv, envp);
  error = errno;
  _exit(127);
}

// A file in memory for what a process prints.
struct Capture {
  Capture() = default;
  Capture(const Capture&) = delete;
  ~Capture() { close(file); }

  std::string text() const {
    std::string all(std::max<off_t>(lseek(file, 0, SEEK_END), 0), '\0');
    all.resize(std::max<ssize_t>(pread(file, all.data(), all.size(), 0), 0));
    return all;
  }

  int file = memfd_create("output", MFD_CLOEXEC);
};

}  // namespace

std::vector<std::string> own_variables() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

std::vector<char*> pointers(std::vector<std::string>& strings) {
  std::vector<char*> list(strings.size() + 1, nullptr);
  std::transform(strings.begin(), strings.end(), list.begin(), [](std::string& text) { return text.data(); });
  return list;
}

pid_t start_process(Launch launch) {
  volatile int error = 0;
  const pid_t child =
      spawn(launch, pointers(launch.arguments).data(), pointers(launch.variables).data(), error);
  if (error == 0) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  throw HarnessFailure(fmt::format("cannot start {}: {}", launch.program, std::strerror(error)));
}

Finished run_process(std::vector<std::string> arguments, bool keep_err) {
  const Capture out, err;
  // It ends with this process. On SIGTERM, a campaign first saves what it has.
  Launch launch{.arguments = std::move(arguments), .has_own_group = false, .last_signal = SIGTERM};
  launch.descriptors.emplace_back(out.file, STDOUT_FILENO);
  if (keep_err) launch.descriptors.emplace_back(err.file, STDERR_FILENO);
  const pid_t child = start_process(std::move(launch));
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), out.text(), err.text()};
}

}  // namespace layoutfuzz
