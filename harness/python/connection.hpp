// The way to a process of python/layoutfuzz/server.py, with the messages of harness/executor/wire.hpp.
//
//   request to a printer                      answer
//   describe                                  ok JSON
//   refusal STEP                              ok REASON
//   script OCCASION [STEP VALUES]...          ok TEXT
//
//   request to a runner
//   release                                   ok RELEASE
//   start ISA THREADS                         ok
//   steps GUARD [STEP VALUES]...              for each step, up to the first that is not ok:
//                                             ok STORAGES [NAME DESCRIPTION BYTES]...; skipped REASON;
//                                             error WHAT; overrun WHAT. Before it may come `kernel NAME`
//   clear                                     ok
//   ahead SECONDS [NUMBER GUARD STEP VALUES]...
//                                             ok [NUMBER KERNEL COUNT PART...]...
//
// The last runs the steps of several numbered programs. It gives the parts of each step's answer, for the
// programs in which none fails, up to the first that is `skipped` or, with its whole program, `abandoned`.
// In the place of any answer may come `memory`, or `broken TRACEBACK` for a mistake of the adapter's.
#pragma once

#include <sys/types.h>

#include <layoutfuzz/harness/outcome.hpp>

#include "harness/executor/wire.hpp"

namespace layoutfuzz::python {

using executor::Message;

/// The process has ended.
class Gone : public Unavailable {
 public:
  explicit Gone(int with_status);
  int status;
};

/// A fork of a server, which ends with this.
class Connection {
 public:
  /// Throws `Unavailable` if the server is gone.
  explicit Connection(int server);
  Connection(const Connection&) = delete;
  ~Connection();

  pid_t process() const { return process_; }

  void send(std::initializer_list<std::string_view> request,
            const std::vector<std::string_view>& more = {}) const;

  /// Throws `Gone`, `Unavailable` and `std::bad_alloc`.
  Message answer() const;

  Message ask(std::initializer_list<std::string_view> request,
              const std::vector<std::string_view>& more = {}) const {
    send(request, more);
    return answer();
  }

 private:
  int number_on_control_socket(int otherwise) const;

  int channel_ = -1;
  int control_socket_ = -1;
  pid_t process_ = 0;
};

}  // namespace layoutfuzz::python
