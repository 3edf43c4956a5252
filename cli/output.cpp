#include "cli/output.hpp"

namespace layoutfuzz::cli {

Output::Output(const OutputFlags& flags, std::span<const SubjectType> subjects, std::string command)
    : flags_(flags),
      subjects_(subjects),
      command_(std::move(command)),
      store_(
          {},
          [this](Finding finding) {
            keep(finding);
            if (!flags_.fails_on(finding)) return;
            fmt::print(flags_.prose(), "{}\n", describe(finding));
            std::fflush(flags_.prose());
          },
          flags.baseline) {
  try {
    if (flags.out || (command_ == "audit" && command_of(folder_.path()) == command_)) require_folder();
  } catch (const fs::filesystem_error&) {
    error_ = std::current_exception();
  }
}

void Output::keep(Finding& finding) {
  try {
    folder_.save(finding);
  } catch (const fs::filesystem_error&) {
    finding.replay.clear();
    error_ = std::current_exception();
  }
}

int Output::conclude(Summary summary) {
  // The counts have grown, and what failed to be saved gets another try.
  if (!summary.findings.empty()) error_ = nullptr;
  for (Finding& finding : summary.findings) keep(finding);
  flags_.baseline.mark(summary);
  const fs::path& path = folder_.path();
  const Report report = flags_.report_on({run_of(path, command_, summary)});
  Verdict verdict = judge(report, {flags_.strict});
  std::string files;
  try {
    if (folder_.is_taken() && !error_) {
      write_file(path / "summary.json", to_text(summary, verdict), Sync::yes);
      files = fmt::format("report: {}\n", (path / "summary.json").string());
      // A replay is of some programs only, and says nothing of the others.
      if (command_ != "replay") folder_.supersede_others(summary);
      if (summary.workload) {
        write_page(subjects_, report, verdict, path / "report.html");
        files += fmt::format("page: {}\n", (path / "report.html").string());
      }
      mark_finished(path);
    }
  } catch (const fs::filesystem_error&) {
    error_ = std::current_exception();
  }
  if (error_) verdict = judge(report, {flags_.strict, "the run could not be saved"});
  const int status =
      flags_.conclude(verdict, to_text(summary, verdict), describe(summary, verdict.doubts) + files);
  if (error_) std::rethrow_exception(error_);
  return status;
}

}  // namespace layoutfuzz::cli
