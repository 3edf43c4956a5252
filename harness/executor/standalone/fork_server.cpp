#include "harness/executor/standalone/fork_server.hpp"

#include <array>
#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/onednn/runtime.hpp"
#include "harness/executor/executor.hpp"
#include "harness/executor/wire.hpp"

namespace layoutfuzz::executor {
namespace {

constexpr std::size_t longest_lesson = 4096;

std::array lessons{-1, -1};  // a pair of sockets: the fork server's, and its forks'
std::set<std::string> learnt;

void learn() {
  std::string lesson(longest_lesson, '\0');
  lesson.resize(std::max<ssize_t>(recv(lessons[0], lesson.data(), lesson.size(), 0), 0));
  const std::size_t gap = lesson.find('\n');
  if (gap == std::string::npos || !learnt.insert(lesson.substr(0, gap)).second) return;
  core::onednn::on_one_thread([&] {
    const std::unique_ptr<Executor> executor = local();
    executor->prepare(core::onednn::parse_problem(lesson.substr(gap + 1)), std::nullopt);
    executor->forget();
  });
}

void put_down(pid_t process, int control_socket) {
  int status = 0;
  kill(process, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
  send(control_socket, {std::to_string(status)});
  close(control_socket);
}

void get_ready() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // If the kernel has to kill for memory, the supervisor should live to say so.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, lessons.data());
  // qemu drops all that it has translated when a process starts its first thread.
  if (core::onednn::thread_count() != 1) std::thread([] {}).join();
  local()->library();
  if (write(STDIN_FILENO, "", 1) != 1) _exit(2);
}

}  // namespace

void hatch() {
  get_ready();
  const pid_t self = getpid();
  // The control sockets follow these two.
  std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}, {lessons[0], POLLIN, 0}};
  std::vector<pid_t> processes(watched.size());
  while (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) > 0) {
    for (auto i = std::ssize(watched) - 1; i >= 2; --i) {
      if (watched[i].revents == 0) continue;
      put_down(processes[i], watched[i].fd);
      watched.erase(watched.begin() + i);
      processes.erase(processes.begin() + i);
    }
    if (watched[0].revents == 0) {
      if (watched[1].revents != 0) learn();
      continue;
    }
    const std::optional<Order> order = receive_order(STDIN_FILENO);
    if (!order) _exit(0);
    const pid_t process = fork();
    if (process == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != self || dup2(order->channel, STDIN_FILENO) < 0 || dup2(order->log, STDERR_FILENO) < 0)
        _exit(0);
      return;
    }
    if (process < 0) break;
    close(order->channel);
    close(order->log);
    send(order->control_socket, {std::to_string(process)});
    watched.push_back({order->control_socket, POLLIN, 0});
    processes.push_back(process);
  }
  _exit(3);
}

void teach_fork_server(const std::string& sort, const std::string& problem) {
  const std::string lesson = sort + "\n" + problem;
  if (lesson.size() <= longest_lesson && learnt.insert(sort).second)
    ::send(lessons[1], lesson.data(), lesson.size(), MSG_NOSIGNAL);
}

}  // namespace layoutfuzz::executor
