#include "harness/executor/remote.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <iterator>
#include <sstream>
#include <utility>

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/guards.hpp>
#include <layoutfuzz/harness/outcome.hpp>
#include <layoutfuzz/harness/probe.hpp>

#include "harness/executor/wire.hpp"

namespace layoutfuzz::executor {
namespace {

class Remote final : public Executor {
 public:
  Remote(int fork_server, std::function<Inspector(const Library&)> inspector_for)
      : fork_server_(fork_server), inspector_for_(std::move(inspector_for)) {}
  Remote(const Remote&) = delete;
  ~Remote() override { end(); }

  const Library& library() override {
    if (library_.release.empty()) start();
    return library_;
  }

  std::optional<Place> place(const Desc& desc) override {
    if (!desc.layout) return std::nullopt;
    const Message reply = ask({"place", print(desc)});
    if (reply.size() == 1) return std::nullopt;
    return Place{*core::onednn::parse_desc(reply[1]).layout, std::stoll(reply.at(2))};
  }

  Prepared prepare(const Problem& problem, const std::optional<Desc>& unpacked) override {
    const Message reply =
        unpacked ? ask({"prepare", print(problem), print(*unpacked)}) : ask({"prepare", print(problem)});
    Prepared prepared{reply.at(1), reply.at(2)};
    for (const std::string& output : std::span(reply).subspan(3))
      prepared.outputs.push_back(core::onednn::parse_desc(output));
    return prepared;
  }

  // The executor puts each buffer between guard pages of its own, and gives all of them back.
  void run(std::span<const std::span<std::byte>> buffers, std::span<const Handle> handles) override {
    std::string numbers;
    for (const auto& [buffer, offset, rows] : handles) {
      for (const std::size_t number : {buffer, offset, rows.count, rows.length, rows.pitch, rows.far_pitch})
        numbers += std::to_string(number) + " ";
    }
    std::vector<std::string_view> bytes;
    for (const std::span<std::byte> buffer : buffers)
      bytes.emplace_back(reinterpret_cast<const char*>(buffer.data()), buffer.size());
    const Message reply = ask({"run", current_guard() == Guard::start ? "start" : "end", numbers}, bytes);
    if (!reply.at(1).empty()) throw SubjectFailure(FindingKind::out_of_bounds, reply[1]);
    for (std::size_t i = 0; i < buffers.size(); ++i)
      reply.at(i + 2).copy(reinterpret_cast<char*>(buffers[i].data()), buffers[i].size());
  }

  void forget() override {
    if (pid_ != 0) ask({"forget"});
  }

 private:
  void start() {
    std::array channel{-1, -1}, control_socket{-1, -1};
    for (auto* ends : {&channel, &control_socket})
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends->data());
    send_order(fork_server_, {channel[1], control_socket[1], STDERR_FILENO});
    close(channel[1]);
    close(control_socket[1]);
    socket_ = channel[0];
    control_socket_ = control_socket[0];
    pid_ = number_on_control_socket(0);
    const std::optional<Message> hello = receive(socket_);
    if (!hello) throw cause_of_death({}, end());
    if (!library_.release.empty()) return;
    std::istringstream isas(hello->at(3)), tags(hello->at(4));
    library_ = {hello->at(1), hello->at(5), hello->at(2), {}, {std::istream_iterator<std::string>(tags), {}}};
    library_.is_capped = !hello->at(6).empty();
    library_.has_threadpool = !hello->at(7).empty();
    for (std::pair<std::string, unsigned> isa; isas >> isa.first >> isa.second;) library_.isas.push_back(isa);
    inspector_ = inspector_for_(library_);
  }

  int number_on_control_socket(int otherwise) const {
    const std::optional<Message> message = receive(control_socket_);
    return message ? std::stoi(message->at(0)) : otherwise;
  }

  // Gives its status. An executor dies with its fork server.
  int end() {
    if (socket_ < 0) return 0;
    shutdown(control_socket_, SHUT_WR);
    const int status = number_on_control_socket(W_EXITCODE(0, SIGKILL));
    close(std::exchange(socket_, -1));
    close(control_socket_);
    pid_ = 0;
    return status;
  }

  Message ask(std::initializer_list<std::string_view> request,
              const std::vector<std::string_view>& more = {}) {
    if (pid_ == 0) start();
    const struct Delegation {
      explicit Delegation(pid_t to) { probe().progress->delegate = to; }
      ~Delegation() { probe().progress->delegate = 0; }
    } delegation(pid_);
    send(socket_, request, more);
    Message last;
    while (std::optional<Message> message = receive(socket_)) {
      last = std::move(*message);
      const std::string& verb = last.at(0);
      if (verb == "ok") return last;
      if (verb == "memory") throw std::bad_alloc();
      if (verb == "error") throw std::runtime_error(last.at(1));
      if (verb == "launch") note_kernel(last.at(1), !last.at(2).empty(), !last.at(3).empty());
      if (verb == "kernel") send_traps(last);
    }
    throw cause_of_death(last, end());
  }

  void send_traps(const Message& kernel) const {
    const std::span code(reinterpret_cast<const std::uint8_t*>(kernel.at(2).data()), kernel[2].size());
    Message parts;
    for (const auto& [offset, message] : inspector_(code, std::stoull(kernel[1])))
      parts.insert(parts.end(), {std::to_string(offset), message});
    send(socket_, {"traps"}, {parts.begin(), parts.end()});
  }

  static SubjectFailure cause_of_death(const Message& last, int status) {
    const std::string verb = last.empty() ? "" : last[0];
    if (verb == "guard") return {FindingKind::out_of_bounds, last.at(1)};
    if (verb == "trap") return {FindingKind::illegal_instruction, last.at(1)};
    if (verb == "protection") note_protection_fault();
    // No kernel does these. The supervisor tells what they mean, as it does when oneDNN runs in this process.
    if (!WIFSIGNALED(status)) _exit(WEXITSTATUS(status));
    const int signal = WTERMSIG(status);
    if (signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE) raise(signal);
    return {FindingKind::crash, std::string("the process died: ") + strsignal(signal)};
  }

  int fork_server_;
  std::function<Inspector(const Library&)> inspector_for_;
  Library library_;
  Inspector inspector_;
  pid_t pid_ = 0;
  int socket_ = -1;
  int control_socket_ = -1;
};

}  // namespace

std::unique_ptr<Executor> remote(int fork_server, std::function<Inspector(const Library&)> inspector_for) {
  return std::make_unique<Remote>(fork_server, std::move(inspector_for));
}

}  // namespace layoutfuzz::executor
