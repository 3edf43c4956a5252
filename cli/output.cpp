#include "cli/output.hpp"

#include <set>

#include <fmt/core.h>

#include "cli/report.hpp"
#include "reports/documents.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {
namespace {

fs::path folder_for(const fs::path& out, const std::string& command) {
  const std::string owner = command_of(out);
  return owner.empty() || owner == command ? out : out / command;
}

}  // namespace

Output::Output(const Context& context, std::string command)
    : context_(context),
      command_(std::move(command)),
      folder_(folder_for(context.out(), command_)),
      ledger_(
          {},
          [this](Finding finding) {
            keep(finding);
            if (!context_.fails_on(finding)) return;
            fmt::print(context_.prose(), "{}\n", describe(finding));
            std::fflush(context_.prose());
          },
          context.baseline) {
  try {
    if (context.options.out || (command_ == "audit" && command_of(folder_) == command_)) require_folder();
  } catch (const fs::filesystem_error&) {
    error_ = std::current_exception();
  }
}

void Output::require_folder() { take_folder(false); }

// A run that has found something waits for the folder, and does not lose its finding.
void Output::take_folder(bool waits) {
  if (lock_) return;
  folder_ = folder_for(context_.out(), command_);
  lock_.emplace(folder_, waits ? std::nullopt : std::optional<std::string>("command"));
  try {
    start_run(folder_, command_);
    earlier_ = entries_of(folder_ / "findings");
  } catch (const fs::filesystem_error&) {
    lock_.reset();
    throw;
  }
}

// Marks the findings of earlier runs that this one did not meet, so that a report on the folder agrees with
// it.
void Output::supersede_others(const Summary& summary) const {
  std::set<fs::path> met;
  for (const Finding& finding : summary.findings) met.insert(finding_folder(folder_, finding));
  Index others = 0;
  for (const fs::path& folder : earlier_) {
    if (met.contains(folder) || !fs::exists(folder / "finding.json")) continue;
    supersede(folder);
    ++others;
  }
  if (others > 0)
    fmt::print(stderr,
               "note: {} keeps {} of earlier runs, which this one did not meet and `report` leaves out\n",
               (folder_ / "findings").string(), counted(others, "finding"));
}

void Output::keep(Finding& finding) try {
  take_folder(true);
  finding.replay = replay_command(finding_folder(folder_, finding) / "finding.json", program_name(),
                                  finding.environment.venue);
  save_finding(folder_, finding);
} catch (const fs::filesystem_error&) {
  finding.replay.clear();
  error_ = std::current_exception();
}

int Output::conclude(Summary summary) {
  // The counts have grown, and what failed to be saved gets another try.
  if (!summary.findings.empty()) error_ = nullptr;
  for (Finding& finding : summary.findings) keep(finding);
  context_.baseline.mark(summary);
  const Report report = context_.report_on({run_of(folder_, command_, summary)});
  Verdict verdict = judge(report, {context_.options.strict});
  std::string files;
  try {
    if (lock_ && !error_) {
      write_file(folder_ / "summary.json", to_text(summary, verdict), Sync::yes);
      files = fmt::format("report: {}\n", (folder_ / "summary.json").string());
      // A replay is of some programs only, and says nothing of the others.
      if (command_ != "replay") supersede_others(summary);
      if (summary.workload) {
        write_page(context_, report, verdict, folder_ / "report.html");
        files += fmt::format("page: {}\n", (folder_ / "report.html").string());
      }
      mark_finished(folder_);
    }
  } catch (const fs::filesystem_error&) {
    error_ = std::current_exception();
  }
  if (error_) verdict = judge(report, {context_.options.strict, "the run could not be saved"});
  const int status =
      context_.conclude(verdict, to_text(summary, verdict), describe(summary, verdict.doubts) + files);
  if (error_) std::rethrow_exception(error_);
  return status;
}

}  // namespace layoutfuzz::cli
