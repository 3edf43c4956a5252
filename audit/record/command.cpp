#include "audit/record/command.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <layoutfuzz/harness/lines.hpp>

#include "audit/record/journals.hpp"
#include "harness/support/process.hpp"
#include "harness/support/python.hpp"
#include "harness/support/text.hpp"

namespace layoutfuzz::record {
namespace {

constexpr const char* name_of_log = "oneDNN's log";

// A writer that finds room in the FIFO does not wait for us, so we look only this often, and take much at
// once.
constexpr int fifo_bytes = 1 << 20;
constexpr int milliseconds_between_looks = 10;

std::atomic<pid_t> running = 0;
std::atomic<int> early_signal = 0;

// What the terminal sends has reached the command too.
void pass_on(int number, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  if (running == 0) early_signal = number;
  if (running > 0 && info->si_code != SI_KERNEL && info->si_pid != running) kill(running, number);
  errno = saved;
}

// While it lasts, these signals are the command's. One that is ignored stays so, for the command too.
class SignalRelay {
 public:
  SignalRelay() {
    struct sigaction relay {};
    relay.sa_sigaction = pass_on;
    relay.sa_flags = SA_SIGINFO | SA_RESTART;
    for (auto& [number, before] : before_) {
      sigaction(number, nullptr, &before);
      if (before.sa_handler != SIG_IGN) sigaction(number, &relay, nullptr);
    }
  }
  SignalRelay(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (const auto& [number, before] : before_) sigaction(number, &before, nullptr);
    running = early_signal = 0;
  }

  static void to(pid_t process) {
    running = process;
    if (early_signal != 0) kill(process, early_signal);
  }

 private:
  std::map<int, struct sigaction> before_{{SIGHUP, {}},  {SIGINT, {}},  {SIGQUIT, {}},
                                          {SIGTERM, {}}, {SIGUSR1, {}}, {SIGUSR2, {}}};
};

// Takes the lines "PROCESS THREAD TEXT" from a FIFO. audit/tap/tap.cpp sends oneDNN's. With a process of 0,
// the recorder says whose the thread's next lines are: a record's, nobody's if that is empty, or "-" to drop
// them.
class LogReader {
 public:
  LogReader(const fs::path& fifo, imports::Inventory& inventory) : inventory_(inventory) {
    if (mkfifo(fifo.c_str(), 0600) != 0 || (fifo_ = open(fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
      throw HarnessFailure(fmt::format("cannot make {}: {}", fifo.string(), std::strerror(errno)));
    fcntl(fifo_, F_SETPIPE_SZ, fifo_bytes);
  }
  LogReader(const LogReader&) = delete;
  ~LogReader() { close(fifo_); }

  // Gives whether there was so much that more may be waiting.
  bool drain() {
    const ssize_t got = read(fifo_, piece_.data(), piece_.size());
    held_.append(piece_, 0, std::max<ssize_t>(got, 0));
    std::string_view rest = held_;
    for (std::size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1))
      take(rest.substr(0, end));
    held_.erase(0, rest.size() > piece_.size() ? held_.size() : held_.size() - rest.size());
    return got > 1 << 15;
  }

  Primitives primitives;

 private:
  void take(std::string_view line) {
    const auto next_number = [&line] {
      const std::string_view word = line.substr(0, line.find(' '));
      line.remove_prefix(std::min(word.size() + 1, line.size()));
      return number_in<Index>(word).value_or(-1);
    };
    const Index process = next_number(), thread = next_number();
    if (process == 0) {
      owners_.erase(thread);
      if (!line.empty()) owners_.emplace(thread, line);
      return;
    }
    const auto owner = owners_.find(thread);
    const bool is_dropped = owner != owners_.end() && owner->second == "-";
    if (is_dropped && line.find(",info,") == line.npos) return;
    const std::optional<std::size_t> entry = inventory_.take(line, name_of_log, ++lines_, headers_[process]);
    if (!entry || owner == owners_.end()) return;
    std::vector<std::size_t>& own = primitives[owner->second];
    if (std::ranges::count(own, *entry) == 0) own.push_back(*entry);
  }

  imports::Inventory& inventory_;
  int fifo_ = -1;
  std::string piece_ = std::string(fifo_bytes, '\0');
  std::string held_;
  Index lines_ = 0;
  std::map<Index, imports::Conditions> headers_;  // by process
  std::map<Index, std::string> owners_;           // by thread
};

class Variables {
 public:
  std::string operator[](const std::string& name) const {
    const auto found =
        std::ranges::find_if(all, [&](const std::string& one) { return one.starts_with(name + "="); });
    return found == all.end() ? "" : found->substr(name.size() + 1);
  }

  void set(const std::string& name, const std::string& value) {
    std::erase_if(all, [&](const std::string& one) { return one.starts_with(name + "="); });
    all.push_back(name + "=" + value);
  }

  void put_first(const std::string& name, const std::string& value) {
    set(name, value + ((*this)[name].empty() ? "" : ":" + (*this)[name]));
  }

  std::vector<std::string> all = own_variables();
};

// A list of paths has no way to quote a blank or a colon, so such a path gets a link in the folder.
std::string listable(const fs::path& path, const fs::path& folder) {
  if (!fs::exists(path))
    throw HarnessFailure(fmt::format("{} is missing from this installation", path.string()));
  if (path.string().find_first_of(" :") == std::string::npos) return path;
  fs::create_symlink(path, folder / path.filename());
  return folder / path.filename();
}

Launch launch_of(Command command, const fs::path& folder) {
  Variables variables;
  for (const char* name : {"ONEDNN_VERBOSE", "DNNL_VERBOSE"}) {
    if (const std::string own = variables[name]; !own.empty() && own != "0" && own != "none")
      variables.set("LAYOUTFUZZ_LOG_SHOWN", "1");
    // This level tells of each creation too, so a primitive that crashes has a line.
    variables.set(name, "2");
  }
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const std::string preloaded = variables["LD_PRELOAD"];
  variables.set("LD_PRELOAD",
                preloaded + (preloaded.empty() ? "" : ":") + listable(prefix / LAYOUTFUZZ_TAP, folder));
  variables.put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  variables.set("LAYOUTFUZZ_LOG", folder / "log");
  variables.put_first("PYTHONPATH", listable(python_home(), folder) + "/layoutfuzz/record/startup");
  variables.set("LAYOUTFUZZ_RECORDING", folder);
  variables.set("LAYOUTFUZZ_MAX_MEMORY", fmt::to_string(command.memory));
  if (std::vector<std::string>& words = command.words; !command.python.empty()) {
    const std::string name = fs::path(words[0]).filename();
    if (name == "pytest") words.insert(words.begin() + 1, {"-m", "pytest"});
    if (name == "pytest" || name.starts_with("python")) words[0] = command.python;
    if (command.python.find('/') != std::string::npos)
      variables.put_first("PATH", fs::absolute(command.python).parent_path());
    // `env` looks on that PATH.
    if (words[0].find_first_of("/=") == std::string::npos) words.insert(words.begin(), {"env", "--"});
  }
  Launch launch{
      .arguments = command.words, .variables = variables.all, .has_own_group = false, .last_signal = SIGTERM};
  if (!command.keeps_output) launch.descriptors.emplace_back(STDERR_FILENO, STDOUT_FILENO);
  return launch;
}

}  // namespace

imports::Inventory run_and_record(Command command) {
  const TemporaryFolder folder(fs::absolute(fs::temp_directory_path()));
  imports::Inventory inventory;
  inventory.is_recorded = true;
  LogReader log(folder.path() / "log", inventory);
  const Launch launch = launch_of(std::move(command), folder.path());
  int status = 0;
  {
    const SignalRelay relay;
    std::fflush(nullptr);
    try {
      SignalRelay::to(start_process(launch));
    } catch (const HarnessFailure& failure) {
      throw BadInput(failure.what());
    }
    while (waitpid(running, &status, WNOHANG) == 0) {
      if (!log.drain()) poll(nullptr, 0, milliseconds_between_looks);
    }
  }
  // A process that the command has left behind then finds no FIFO, and does not wait for a reader.
  fs::remove(folder.path() / "log");
  while (log.drain()) {
  }
  read_journals(folder.path(), log.primitives, inventory);
  if (status != 0) {
    inventory.add_doubt(fmt::format(
        "the command {}, so what it would have run after that was not checked",
        WIFSIGNALED(status)
            ? fmt::format("died of the signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
            : fmt::format("exited with status {}", WEXITSTATUS(status))));
  }
  if (inventory.entries.empty()) {
    inventory.add_doubt(
        "the command ran no oneDNN primitive and no PyTorch operator that could be seen. A static program, a "
        "container, and Python with -E, -I or -S hide them");
  }
  return inventory;
}

}  // namespace layoutfuzz::record
