#include "fuzz/cli/library.hpp"

#include <map>
#include <mutex>

#include <fmt/core.h>

#include "fuzz/cli/process.hpp"
#include "fuzz/exec/worker.hpp"
#include "reports/files.hpp"

namespace layoutfuzz::cli {
namespace {

bool names_a_release(const std::string& word) {
  return word == "system" || (word.find_first_not_of("0123456789.") == std::string::npos &&
                              word.find_first_not_of('.') == 0 && word.find('.') != std::string::npos);
}

}  // namespace

bool names_a_library(const std::string& word) { return names_a_release(word) || fs::is_directory(word); }

std::string full_name_of_library(const std::string& library) {
  return names_a_release(library) || !fs::is_directory(library) ? library : fs::canonical(library).string();
}

std::string executor_for(const std::string& library) {
  static std::mutex mutex;
  static std::map<std::string, std::string> built;
  const std::lock_guard lock(mutex);
  if (built.contains(library)) return built[library];
  const fs::path script = fs::read_symlink("/proc/self/exe").parent_path().parent_path() /
                          LAYOUTFUZZ_EXECUTOR_HOME / "scripts/build-executor";
  const Finished finished = run_process({script, library}, false);
  if (finished.status == 2) throw BadInput(fmt::format("--library: '{}' names no oneDNN", library));
  if (finished.status != 0) throw HarnessFailure("cannot build the executor for oneDNN " + library);
  return built[library] = finished.out.substr(0, finished.out.rfind('\n'));
}

}  // namespace layoutfuzz::cli
