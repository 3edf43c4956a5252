#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/probe.hpp>

#include "harness/worker/journal.hpp"
#include "harness/worker/json.hpp"

namespace layoutfuzz {
// The way between a supervisor and its worker: lines of JSON over a socket. The worker is a process that
// runs nothing itself. It forks a child to answer, reports when that one ends, and forks the next.

/// The memory that both sides see.
struct Shared {
  Progress progress;
  std::atomic<bool> short_of_memory = false;  ///< when the child last failed, or died
  std::atomic<bool> searches = false;         ///< a child has been given a series
  std::atomic<bool> surveys = false;          ///< the child is between two programs, asking for other kernels
  Journal journal;
  SearchState search_state;
};

/// The worker's descriptors for the socket and for that memory.
inline constexpr int channel_descriptor = 3;
inline constexpr int progress_descriptor = 4;

class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  /// False if the other side is gone.
  bool send(const Json& message) const;

  /// Whether a message comes, or the other side goes, within that time.
  bool wait(int milliseconds) const;

  /// Nothing if the other side is gone. A line that its writer did not live to finish is passed over.
  std::optional<Json> receive();

 private:
  int socket_;
  std::string pending_;
};

}  // namespace layoutfuzz
