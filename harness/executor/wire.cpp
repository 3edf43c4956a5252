#include "harness/executor/wire.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include <sys/socket.h>
#include <unistd.h>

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

// One byte, with room for the descriptors of an order beside it.
struct Parcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Order))> room{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
};

}  // namespace

bool send_order(int socket, const Order& order) {
  Parcel parcel;
  cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  *rights = {.cmsg_len = CMSG_LEN(sizeof order), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &order, sizeof order);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &parcel.header, MSG_NOSIGNAL)) == 1;
}

std::optional<Order> receive_order(int socket) {
  Parcel parcel;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &parcel.header, 0)) != 1) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof(Order))) return std::nullopt;
  Order order{};
  std::memcpy(&order, CMSG_DATA(rights), sizeof order);
  return order;
}

bool send(int socket, std::initializer_list<std::string_view> first,
          const std::vector<std::string_view>& more) {
  // Small pieces go together, so that the other side wakes once.
  std::array<char, 2048> waiting{};
  std::size_t size = 0;
  const auto flush = [&] { return put(socket, waiting.data(), std::exchange(size, 0)); };
  const auto add = [&](const void* data, std::size_t bytes) {
    if (bytes > waiting.size() - size) return flush() && put(socket, data, bytes);
    std::copy_n(static_cast<const char*>(data), bytes, waiting.data() + size);
    size += bytes;
    return true;
  };
  const auto add_part = [&](std::string_view part) {
    const std::uint64_t length = part.size();
    return add(&length, sizeof length) && add(part.data(), part.size());
  };
  return std::all_of(first.begin(), first.end(), add_part) &&
         std::all_of(more.begin(), more.end(), add_part) && add(&end_mark, sizeof end_mark) && flush();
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
