// The way between the bare subject and an executor in another process: messages over a stream. A message is a
// list of byte strings, the first of which says what it is.
//
//   request                                   answer
//   (none: the executor starts)               ok RELEASE ISA ISAS TAGS ARCHITECTURE CAPPED THREADPOOL
//   place DESC                                ok [DESC ORIGIN]
//   prepare PROBLEM [UNPACKED]                ok REFUSAL KERNEL OUTPUT...
//   run GUARD HANDLES BUFFER...               ok OVERRUN BUFFER...
//   forget                                    ok
//
// In place of `ok` there may come `error WHAT` or `memory`. Before it may come `launch KERNEL STAGING
// NON_PLAIN`, and `kernel ADDRESS CODE`, which is answered with `traps OFFSET MESSAGE...`. The last words of
// an executor that dies may be `guard`, `protection` or `trap MESSAGE`.
//
// Executors are forks of one process, the fork server, which writes one byte to its standard input when it is
// ready, and then takes an `Order` there for each.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutfuzz::executor {

using Message = std::vector<std::string>;

/// False if the other side is gone. With a list in braces, it allocates nothing.
bool send(int socket, std::initializer_list<std::string_view> first,
          const std::vector<std::string_view>& more = {});

/// Nothing if the other side is gone.
std::optional<Message> receive(int socket);

/// The descriptors that a new executor gets.
struct Order {
  int channel;         ///< the stream of messages
  int control_socket;  ///< The fork server sends the process's number here. When the other side stops
                       ///< writing, it ends the process and sends its status. Each is a message of one part.
  int log;             ///< its standard error
};

/// False if the fork server is gone.
bool send_order(int socket, const Order& order);

/// Nothing if no one is left to send one.
std::optional<Order> receive_order(int socket);

}  // namespace layoutfuzz::executor
