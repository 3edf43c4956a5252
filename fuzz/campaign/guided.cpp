#include "fuzz/campaign/guided.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/campaign/folder.hpp"
#include "harness/support/process.hpp"
#include "harness/worker/variables.hpp"

namespace layoutfuzz {
namespace {

pid_t start_logged(std::vector<std::string> arguments, std::vector<std::string> variables,
                   const fs::path& log) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(log.c_str(), "we"), std::fclose);
  const int output = file ? fileno(file.get()) : -1;
  const pid_t child = start_process({std::move(arguments),
                                     std::move(variables),
                                     {{output, STDOUT_FILENO}, {output, STDERR_FILENO}},
                                     true,
                                     SIGKILL});
  const rlimit no_core{0, 0};
  prlimit(child, RLIMIT_CORE, &no_core, nullptr);
  return child;
}

}  // namespace

GuidedRun::GuidedRun(const fs::path& fuzzer, const Setup& setup, const std::vector<std::string>& operators,
                     std::uint32_t seed, const fs::path& corpus, const fs::path& work)
    : work_(fs::absolute(work)) {
  for (const char* name : {"spool", "artifacts", "new", "needed"}) fs::create_directories(work_ / name);
  // With so many features, the entropic schedule would take two fifths of the time. libFuzzer's own timeout
  // would count the time of a stop.
  pid_ = start_logged(
      {fuzzer, fmt::format("-seed={}", std::max(seed, 1U)), "-verbosity=0", "-print_funcs=0",
       "-print_final_stats=1", "-reload=0", "-entropic=0", "-timeout=0", "-report_slow_units=1000000",
       "-artifact_prefix=" + (work_ / "artifacts/").string(), "-features_dir=" + (work_ / "needed").string(),
       work_ / "new", fs::absolute(corpus)},
      variables_for(setup, {"LAYOUTFUZZ_SUBJECT=" + setup.subject->name, "LAYOUTFUZZ_INJECT=" + setup.fault,
                            fmt::format("LAYOUTFUZZ_OPS={}", fmt::join(operators, ",")),
                            fmt::format("LAYOUTFUZZ_TIMEOUT={}", setup.timeout),
                            "LAYOUTFUZZ_SPOOL=" + (work_ / "spool").string()}),
      work_ / "log");
}

GuidedRun::~GuidedRun() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool GuidedRun::ends_within(int milliseconds) {
  constexpr int pause = 10;
  for (int waited = 0; pid_ != 0; waited += pause) {
    if (int status = 0; waitpid(pid_, &status, WNOHANG) != 0) {
      killed_ = WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
      pid_ = 0;
    } else if (waited >= milliseconds) {
      return false;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(pause));
    }
  }
  return true;
}

Index GuidedRun::end() {
  // On SIGTERM it prints its counts from the signal handler, which can deadlock.
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (pid_ != 0) kill(pid_, signal);
    ends_within(500);
  }
  constexpr std::string_view label = "stat::number_of_executed_units:";
  const std::string text = log();
  const std::size_t at = text.rfind(label);
  return at == std::string::npos ? 0 : std::strtoll(text.c_str() + at + label.size(), nullptr, 10);
}

std::string GuidedRun::log() const {
  constexpr std::streamoff most_bytes = 2000;
  std::ifstream file(work_ / "log", std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - most_bytes, 0));
  return {std::istreambuf_iterator<char>(file), {}};
}

// libFuzzer names each of these files by the SHA-1 of the program, and the corpus keeps that name.
std::vector<Program> merge_corpus(const fs::path& work, const fs::path& corpus, std::size_t most) {
  std::vector<Program> added;
  for (const fs::path& file : entries_of(work / "new")) {
    try {
      added.push_back(load_program(file));
      fs::rename(file, corpus / (file.filename().string() + ".lf"));
    } catch (const BadInput&) {
      continue;  // the run ended while it wrote this one
    }
  }
  for (const fs::path& artifact : entries_of(work / "artifacts")) {
    const std::string name = artifact.filename();
    fs::remove(corpus / (name.substr(name.rfind('-') + 1) + ".lf"));
  }

  std::vector<fs::path> files = entries_of(corpus);
  if (files.size() <= most) return added;
  std::stable_partition(files.begin(), files.end(),
                        [&](const fs::path& file) { return fs::exists(work / "needed" / file.stem()); });
  for (std::size_t i = most; i < files.size(); ++i) fs::remove(files[i]);
  return added;
}

}  // namespace layoutfuzz
