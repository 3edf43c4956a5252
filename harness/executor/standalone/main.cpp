// The executor as a program: it needs oneDNN and nothing else. Its standard input is the socket of wire.hpp.
// The argument --emulated says that code is slow to run for the first time.
#include <algorithm>
#include <csignal>
#include <cstring>
#include <sstream>
#include <utility>

#include <unistd.h>

#include <layoutfuzz/core/allocator.hpp>
#include <layoutfuzz/harness/guards.hpp>

#include "core/onednn/observer.hpp"
#include "harness/executor/kernels.hpp"
#include "harness/executor/standalone/fork_server.hpp"
#include "harness/executor/standalone/pool.hpp"
#include "harness/executor/wire.hpp"

namespace layoutfuzz::executor {
namespace {

constexpr int channel = STDIN_FILENO;

void answer(const Message& parts) { send(channel, {"ok"}, {parts.begin(), parts.end()}); }

void on_fault(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SI_KERNEL) send(channel, {"protection"});
  if (const auto stray = describe_fault(info->si_addr, context); stray[0] != '\0')
    send(channel, {"guard", stray.data()});
  raise(signal);
}

std::vector<Trap> ask_for_traps(std::span<const std::uint8_t> code, std::uintptr_t address) {
  // A kernel has far more room than it fills.
  constexpr std::size_t unused = 4096;
  const auto end = std::search_n(code.begin(), code.end(), unused, 0);
  const std::string_view used(reinterpret_cast<const char*>(code.data()),
                              std::min<std::size_t>(end - code.begin() + 16, code.size()));
  send(channel, {"kernel", std::to_string(address), used});
  const Message reply = receive(channel).value_or(Message());
  std::vector<Trap> traps;
  for (std::size_t i = 1; i + 1 < reply.size(); i += 2) traps.push_back({std::stoul(reply[i]), reply[i + 1]});
  return traps;
}

void greet(const Library& library) {
  std::string isas, tags;
  for (const auto& [name, mask] : library.isas) isas += name + " " + std::to_string(mask) + " ";
  for (const std::string& tag : library.tags) tags += tag + " ";
  answer({library.release, library.isa, isas, tags, library.architecture, library.is_capped ? "1" : "",
          library.has_threadpool ? "1" : ""});
}

void place(Executor& executor, const Message& request) {
  const Desc desc = core::onednn::parse_desc(request.at(1));
  const std::optional<Place> found = executor.place(desc);
  answer(found ? Message{print(Desc::of(desc.dtype, found->layout)), std::to_string(found->origin)}
               : Message());
}

// Gives its sort of kernel, but none for a graph: the Graph API keeps something of a partition that no flush
// removes, and a fork would then get that in the place of a similar one.
std::string prepare(Executor& executor, const Message& request) {
  const Problem problem = core::onednn::parse_problem(request.at(1));
  ready_pool_for(problem);
  const Prepared prepared = executor.prepare(
      problem, request.size() > 2 ? std::optional(core::onednn::parse_desc(request[2])) : std::nullopt);
  Message parts{prepared.refusal, prepared.kernel};
  for (const Desc& output : prepared.outputs) parts.push_back(print(output));
  answer(parts);
  return prepared.kernel.starts_with("graph")
             ? ""
             : std::string(problem.recipe.kind->name) + " " + prepared.kernel;
}

void run(Executor& executor, Message& request) {
  set_guard(request.at(1) == "start" ? Guard::start : Guard::end);
  std::vector<Handle> handles;
  std::istringstream numbers(request.at(2));
  for (Handle x;
       numbers >> x.buffer >> x.offset >> x.rows.count >> x.rows.length >> x.rows.pitch >> x.rows.far_pitch;)
    handles.push_back(x);
  std::vector<core::Buffer> owners;
  std::vector<std::span<std::byte>> buffers;
  std::vector<std::string_view> results;
  for (std::string& given : std::span(request).subspan(3)) {
    std::byte* data = owners.emplace_back(guarded_buffer(given.size())).get();
    std::memcpy(data, given.data(), given.size());
    buffers.emplace_back(data, given.size());
    results.emplace_back(reinterpret_cast<const char*>(data), given.size());
    std::string().swap(given);
  }
  executor.run(buffers, handles);
  send(channel, {"ok", take_overrun().value_or("")}, results);
}

void serve(bool is_emulated) {
  hatch();
  struct sigaction handler {};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &handler, nullptr);
  core::set_allocator([](std::size_t bytes, std::size_t /*alignment*/) { return guarded_buffer(bytes); });
  core::observer = [](const core::Launch& launch) {
    name_operands(launch);
    send(channel, {"launch", launch.kernel, launch.staging ? "1" : "", launch.non_plain ? "1" : ""});
  };

  const std::unique_ptr<Executor> executor = local();
  if (executor->library().architecture == "x64")
    watch_kernels(ask_for_traps, [](const char* message) { send(channel, {"trap", message}); });
  greet(executor->library());
  std::string sort, problem;  // of the last that was prepared
  while (std::optional<Message> request = receive(channel)) {
    try {
      const std::string verb = request->at(0);
      if (verb == "place") {
        place(*executor, *request);
      } else if (verb == "prepare") {
        sort = prepare(*executor, *request);
        problem = request->at(1);
      } else if (verb == "run") {
        run(*executor, *request);
        // Only one that has run: after a kernel that cannot be generated, no fork could generate another.
        if (is_emulated && !sort.empty()) teach_fork_server(std::exchange(sort, ""), problem);
      } else {
        executor->forget();
        answer({});
      }
    } catch (const std::bad_alloc&) {
      send(channel, {"memory"});
    } catch (const std::exception& error) {
      send(channel, {"error", error.what()});
    }
  }
}

}  // namespace
}  // namespace layoutfuzz::executor

int main(int argc, char** argv) {
  layoutfuzz::executor::serve(argc > 1 && std::string_view(argv[1]) == "--emulated");
}
