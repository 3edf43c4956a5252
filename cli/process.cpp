#include "cli/process.hpp"

#include <algorithm>
#include <csignal>
#include <system_error>

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/worker/child.hpp"

namespace layoutfuzz::cli {
namespace {

std::string drain(int file) {
  std::string text(std::max<off_t>(lseek(file, 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file, text.data(), text.size(), 0), 0));
  close(file);
  return text;
}

}  // namespace

Finished run_process(std::vector<std::string> arguments, bool keep_err) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  const int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC);
  const std::string program = arguments[0];
  // It ends with this process. On SIGTERM, a campaign first saves what it has.
  const Child child = start_tied(std::move(arguments), std::move(variables), SIGTERM, [&] {
    dup2(out, STDOUT_FILENO);
    if (keep_err) dup2(err, STDERR_FILENO);
  });
  int status = 0;
  while (waitpid(child.pid, &status, 0) < 0 && errno == EINTR) continue;
  Finished finished{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), drain(out),
                    drain(err)};
  if (child.error != 0)
    throw std::system_error(child.error, std::generic_category(), "cannot run " + program);
  return finished;
}

}  // namespace layoutfuzz::cli
