// Gathers what a maintainer asks for.
#include <fstream>

#include <fmt/core.h>
#include <sys/utsname.h>

#include <layoutfuzz/harness/lines.hpp>

#include "audit/audit.hpp"
#include "triage/reproduce.hpp"

namespace layoutfuzz::audit {
namespace {

// oneDNN reads its variable once, so it takes another process. Only its first worker's lines count: the later
// ones try other conditions.
std::vector<std::string> verbose_of(const Case& given, double timeout, const fs::path& folder) {
  const fs::path file = folder / "program.lf";
  const Setup& setup = given.setup;
  write_file(file, print(given.program));
  const Choices once{.subject = bare_subject,
                     .isa = setup.isa.empty() ? std::nullopt : std::optional(setup.isa),
                     .threads = setup.threads,
                     .target = setup.target,
                     .timeout = timeout,
                     .reduce_seconds = 0,
                     .known = {"none"}};
  std::vector<std::string> command{
      "env", "ONEDNN_VERBOSE=2", fs::read_symlink("/proc/self/exe"), "replay", file, "--out", folder};
  std::ranges::copy(once.flags(), std::back_inserter(command));
  const std::string log = run_process(command).err;
  std::vector<std::string> lines;
  for (const std::string_view line : lines_of(log)) {
    if (!line.starts_with("onednn_verbose,") && !line.starts_with("dnnl_verbose,")) continue;
    if (!lines.empty() && line == lines[0]) {
      if (lines.back().find(",info,") == std::string::npos) break;
      lines.clear();
    }
    lines.emplace_back(line);
  }
  return lines;
}

// Those that oneDNN's dispatch looks at.
std::string vector_flags() {
  std::ifstream info("/proc/cpuinfo");
  std::string flags;
  for (std::string word; info >> word && word != "bogomips";) {
    for (const char* start : {"sse4", "avx", "amx", "fma", "f16c", "asimd", "sve", "bf16", "i8mm"}) {
      if (word.starts_with(start) && (flags + " ").find(" " + word + " ") == std::string::npos)
        flags += " " + word;
    }
  }
  return flags.empty() ? flags : flags.substr(1);
}

// Without the machine's name, which is nobody else's business.
std::string system_name() {
  utsname own{};
  uname(&own);
  return fmt::format("{} {} {}", own.sysname, own.release, own.machine);
}

std::string compiler_name() {
  const Finished finished = run_process({"env", "c++", "--version"});
  return finished.status == 0 ? finished.out.substr(0, finished.out.find('\n')) : "none";
}

}  // namespace

Issue issue_of(const Choices& choices, Case given, const std::vector<std::string>& libraries) {
  FindingStore store({});
  KnownBugs known(choices.known_bugs(), given.setup);
  TriageOptions options = choices.triage();
  options.others.clear();
  if (!Session(given.setup, store, known, options).replay(given.program, given.text, given.origin).finding)
    throw BadInput("the program passes on bare oneDNN here, so there is nothing to report");
  Issue issue{.finding = store.summary().findings.at(0),
              .cpu_flags = given.setup.launcher().empty() ? vector_flags() : "",
              .system = system_name(),
              .compiler = compiler_name()};
  const Finding& finding = issue.finding;
  for (catalogue::Cause& cause : catalogue::causes_of(choices.known_bugs())) {
    if (std::ranges::count(cause.programs, finding.known_as, &KnownBug::name) > 0)
      issue.cause = std::move(cause);
  }
  // The user's own comments may name a model or a path.
  given.text.clear();
  given.program = parse(finding.program);
  given.guard = finding.guard;
  issue.cpp = loosely_pinned_reproducer(given, "cpp");
  try {
    issue.benchdnn = loosely_pinned_reproducer(given, "benchdnn");
  } catch (const BadInput& none) {
    const std::string_view reason = none.what();
    issue.why_no_benchdnn = reason.substr(reason.find(": ") + 2);
  }
  const TemporaryFolder folder(fs::temp_directory_path());
  issue.verbose = verbose_of(given, choices.timeout, folder.path());
  issue.releases.push_back({finding.environment.onednn, finding.failure.kind});
  save_finding(folder.path(), finding);
  for (Trial& trial :
       try_libraries(choices, finding_folder(folder.path(), finding) / "finding.json", libraries))
    issue.releases.push_back(std::move(trial));
  return issue;
}

}  // namespace layoutfuzz::audit
