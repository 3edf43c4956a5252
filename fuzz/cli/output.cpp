#include "fuzz/cli/output.hpp"

#include <set>

#include <fmt/core.h>

#include "reports/json.hpp"
#include "reports/marks.hpp"
#include "reports/runs.hpp"
#include "reports/terminal.hpp"

namespace layoutfuzz::cli {

Output::Output(const Context& context, const std::string& command)
    : context_(context),
      folder_(context.out()),
      ledger_(
          {},
          [this](Finding finding) {
            keep(finding);
            if (!context_.fails_on(finding)) return;
            fmt::print(context_.prose(), "{}\n", describe(finding));
            std::fflush(context_.prose());
          },
          context.baseline) {
  if (std::error_code unreadable; fs::exists(folder_ / "campaign.json", unreadable)) folder_ /= command;
  if (std::error_code unreadable; fs::is_directory(folder_ / "findings", unreadable))
    earlier_ = entries_of(folder_ / "findings");
}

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
  finding.replay = replay_command(finding_folder(folder_, finding) / "finding.json", program_name(),
                                  finding.environment.venue);
  save_finding(folder_, finding);
} catch (const fs::filesystem_error&) {
  finding.replay.clear();
  error_ = std::current_exception();
}

int Output::conclude(Summary summary, bool save) {
  // The counts have grown, and what failed to be saved gets another try.
  error_ = nullptr;
  for (Finding& finding : summary.findings) keep(finding);
  const fs::path file = folder_ / "summary.json";
  try {
    if (save) write_file(file, to_text(summary), Sync::yes);
  } catch (const fs::filesystem_error&) {
    error_ = std::current_exception();
  }
  const int status = context_.conclude(summary);
  if (error_) std::rethrow_exception(error_);
  if (save && !context_.options.json) fmt::print("report: {}\n", file.string());
  return status;
}

}  // namespace layoutfuzz::cli
