#include <algorithm>
#include <system_error>

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/fuzz/cli/process.hpp>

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
  const int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  if (keep_err) posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  std::vector<char*> list(arguments.size() + 1, nullptr);
  std::transform(arguments.begin(), arguments.end(), list.begin(),
                 [](std::string& word) { return word.data(); });
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, list[0], &actions, nullptr, list.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (error == 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  Finished finished{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), drain(out),
                    drain(err)};
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);
  return finished;
}

}  // namespace layoutfuzz::cli
