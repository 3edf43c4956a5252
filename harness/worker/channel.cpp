#include "harness/worker/channel.hpp"

#include <array>
#include <cerrno>

#include <poll.h>
#include <sys/socket.h>

namespace layoutfuzz {

bool Channel::send(const Json& message) const {
  const std::string line = "\n" + message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  for (std::size_t sent = 0; sent < line.size();) {
    const ssize_t more = ::send(socket_, line.data() + sent, line.size() - sent, MSG_NOSIGNAL);
    if (more < 0 && errno != EINTR) return false;
    if (more > 0) sent += more;
  }
  return true;
}

bool Channel::wait(int milliseconds) const {
  pollfd watched{socket_, POLLIN, 0};
  return pending_.find_first_not_of('\n') != std::string::npos || poll(&watched, 1, milliseconds) > 0;
}

std::optional<Json> Channel::receive() {
  while (true) {
    if (const std::size_t end = pending_.find('\n'); end != std::string::npos) {
      Json message = end == 0 ? Json() : Json::parse(pending_.substr(0, end), nullptr, false);
      pending_.erase(0, end + 1);
      if (message.is_object()) return message;
      continue;
    }
    std::array<char, 1 << 14> chunk;  // NOLINT(*-member-init): filled before it is read
    const ssize_t size = recv(socket_, chunk.data(), chunk.size(), 0);
    if (size == 0 || (size < 0 && errno != EINTR)) return std::nullopt;
    if (size > 0) pending_.append(chunk.data(), size);
  }
}

}  // namespace layoutfuzz
