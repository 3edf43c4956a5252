#include "harness/python/connection.hpp"

#include <array>
#include <csignal>
#include <cstring>

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/probe.hpp>

namespace layoutfuzz::python {

Gone::Gone(int with_status)
    : Unavailable(WIFSIGNALED(with_status)
                      ? fmt::format("the interpreter died: {}", strsignal(WTERMSIG(with_status)))
                      : fmt::format("the interpreter exited with status {}", WEXITSTATUS(with_status))),
      status(with_status) {}

Connection::Connection(int server) {
  std::array channel{-1, -1}, control_socket{-1, -1};
  for (auto* ends : {&channel, &control_socket})
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends->data());
  executor::send_order(server, {channel[1], control_socket[1], STDERR_FILENO});
  close(channel[1]);
  close(control_socket[1]);
  channel_ = channel[0];
  control_socket_ = control_socket[0];
  process_ = number_on_control_socket(0);
  if (process_ != 0) return;
  close(channel_);
  close(control_socket_);
  throw Unavailable("the interpreter's fork server is gone");
}

Connection::~Connection() {
  close(channel_);
  close(control_socket_);
}

int Connection::number_on_control_socket(int otherwise) const {
  const std::optional<Message> message = executor::receive(control_socket_);
  return message ? std::stoi(message->at(0)) : otherwise;
}

void Connection::send(std::initializer_list<std::string_view> request,
                      const std::vector<std::string_view>& more) const {
  executor::send(channel_, request, more);
}

Message Connection::answer() const {
  while (std::optional<Message> message = executor::receive(channel_)) {
    const std::string& verb = message->at(0);
    if (verb == "memory") throw std::bad_alloc();
    if (verb == "broken") throw Unavailable("the adapter has failed:\n" + message->at(1));
    if (verb != "kernel") return std::move(*message);
    note_kernel(message->at(1), false, false);
  }
  shutdown(control_socket_, SHUT_WR);
  throw Gone(number_on_control_socket(W_EXITCODE(0, SIGKILL)));
}

}  // namespace layoutfuzz::python
