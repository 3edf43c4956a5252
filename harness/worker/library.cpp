#include "harness/worker/library.hpp"

#include <map>
#include <mutex>

#include <fmt/format.h>

#include "harness/support/builds.hpp"
#include "harness/support/files.hpp"
#include "harness/support/process.hpp"
#include "harness/worker/cpus.hpp"

namespace layoutfuzz {
namespace {

bool names_a_release(const std::string& word) {
  const std::string_view version = version_in(word);
  return word == "system" || (version.find_first_not_of("0123456789.") == std::string::npos &&
                              version.find_first_not_of('.') == 0 && version.find('.') != std::string::npos);
}

// The line that a script prints. It runs once for those arguments, and has told the user of any cause to
// fail.
std::string answer_of(std::vector<std::string> command) {
  static std::mutex mutex;
  static std::map<std::vector<std::string>, std::string> answers;
  const std::lock_guard lock(mutex);
  const std::string words = fmt::to_string(fmt::join(command, " "));
  command[0] = script_path(command[0]);
  if (answers.contains(command)) return answers[command];
  const Finished finished = run_process(command, false);
  if (finished.status == 2) throw BadInput(fmt::format("--library: '{}' names no oneDNN", command.back()));
  if (finished.status != 0) throw HarnessFailure(fmt::format("`{}` failed, so oneDNN cannot run", words));
  return answers[command] = finished.out.substr(0, finished.out.rfind('\n'));
}

}  // namespace

bool names_a_library(const std::string& word) { return names_a_release(word) || fs::is_directory(word); }

void equip(Setup& setup) {
  ExecutionTarget& target = setup.target;
  if (!names_a_release(target.library) && fs::is_directory(target.library))
    target.library = fs::canonical(target.library);
  if (target.cpu.empty()) {
    setup.executor =
        answer_of({"build-executor", target.library.empty() ? LAYOUTFUZZ_LINKED_ONEDNN : target.library});
    return;
  }
  const Cpu* cpu = find_cpu(target.cpu);
  if (cpu == nullptr) throw BadInput(fmt::format("'{}' is no processor that --cpu emulates", target.cpu));
  setup.emulator = answer_of({"emulate", target.cpu});
  setup.executor = answer_of({"build-executor", "--for", std::string(cpu->architecture),
                              target.library.empty() ? "system" : target.library});
}

}  // namespace layoutfuzz
