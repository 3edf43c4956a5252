#include "harness/executor/wire.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

namespace layoutfuzz::executor {
namespace {

// A message is the number of its parts, their lengths, and their bytes. So it takes few system calls to read.
using Length = std::uint64_t;

bool put(int socket, const void* data, std::size_t bytes) {
  for (const char* next = static_cast<const char*>(data); bytes > 0;) {
    const ssize_t more = TEMP_FAILURE_RETRY(::send(socket, next, bytes, MSG_NOSIGNAL));
    if (more <= 0) return false;
    next += more;
    bytes -= more;
  }
  return true;
}

// None of the places is empty.
bool get(int socket, std::span<iovec> places) {
  while (!places.empty()) {
    const int count = static_cast<int>(std::min<std::size_t>(places.size(), IOV_MAX));
    const ssize_t got = TEMP_FAILURE_RETRY(readv(socket, places.data(), count));
    if (got <= 0) return false;
    std::size_t more = got;
    for (; more > 0 && more >= places[0].iov_len; places = places.subspan(1)) more -= places[0].iov_len;
    if (more > 0) places[0] = {static_cast<char*>(places[0].iov_base) + more, places[0].iov_len - more};
  }
  return true;
}

bool get(int socket, std::span<Length> numbers) {
  iovec place{numbers.data(), numbers.size_bytes()};
  return numbers.empty() || get(socket, {&place, 1});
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
  std::array<char, 8192> waiting{};
  std::size_t size = 0;
  const auto flush = [&] { return put(socket, waiting.data(), std::exchange(size, 0)); };
  const auto add = [&](const void* data, std::size_t bytes) {
    if (bytes > waiting.size() - size && !flush()) return false;
    if (bytes > waiting.size()) return put(socket, data, bytes);
    std::copy_n(static_cast<const char*>(data), bytes, waiting.data() + size);
    size += bytes;
    return true;
  };
  const auto add_number = [&](Length number) { return add(&number, sizeof number); };
  const auto for_all = [&](auto take) {
    return std::all_of(first.begin(), first.end(), take) && std::all_of(more.begin(), more.end(), take);
  };
  return add_number(first.size() + more.size()) &&
         for_all([&](std::string_view part) { return add_number(part.size()); }) &&
         for_all([&](std::string_view part) { return add(part.data(), part.size()); }) && flush();
}

std::optional<Message> receive(int socket) {
  Length count = 0;
  if (!get(socket, {&count, 1})) return std::nullopt;
  std::vector<Length> lengths(count);
  if (!get(socket, lengths)) return std::nullopt;
  Message message(count);
  std::vector<iovec> places;
  for (std::size_t i = 0; i < count; ++i) {
    message[i].resize(lengths[i]);
    if (lengths[i] > 0) places.push_back({message[i].data(), lengths[i]});
  }
  return get(socket, places) ? std::optional(std::move(message)) : std::nullopt;
}

}  // namespace layoutfuzz::executor
