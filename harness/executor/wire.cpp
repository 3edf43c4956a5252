#include "harness/executor/wire.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include <sys/socket.h>

namespace layoutfuzz::executor {
namespace {

// Each part goes behind its length, and this length ends a message.
constexpr std::uint64_t end_mark = ~std::uint64_t{0};

template <class Byte, class Transfer>
bool transfer_all(Byte* data, std::size_t bytes, Transfer transfer) {
  while (bytes > 0) {
    const ssize_t more = transfer(data, bytes);
    if (more == 0 || (more < 0 && errno != EINTR)) return false;
    if (more < 0) continue;
    data += more;
    bytes -= more;
  }
  return true;
}

bool put(int socket, const void* data, std::size_t bytes) {
  return transfer_all(static_cast<const char*>(data), bytes, [=](const char* next, std::size_t left) {
    return ::send(socket, next, left, MSG_NOSIGNAL);
  });
}

bool get(int socket, void* data, std::size_t bytes) {
  return transfer_all(static_cast<char*>(data), bytes,
                      [=](char* next, std::size_t left) { return recv(socket, next, left, 0); });
}

}  // namespace

bool send(int socket, std::initializer_list<std::string_view> first,
          const std::vector<std::string_view>& more) {
  const auto put_part = [&](std::string_view part) {
    const std::uint64_t length = part.size();
    return put(socket, &length, sizeof length) && put(socket, part.data(), part.size());
  };
  return std::all_of(first.begin(), first.end(), put_part) &&
         std::all_of(more.begin(), more.end(), put_part) && put(socket, &end_mark, sizeof end_mark);
}

std::optional<Message> receive(int socket) {
  Message message;
  for (std::uint64_t length = 0; get(socket, &length, sizeof length);) {
    if (length == end_mark) return message;
    if (!get(socket, message.emplace_back(length, '\0').data(), length)) break;
  }
  return std::nullopt;
}

}  // namespace layoutfuzz::executor
