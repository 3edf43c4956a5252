#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include "fuzz/audit/auditor.hpp"
#include "fuzz/cli/output.hpp"
#include "fuzz/cli/report.hpp"
#include "fuzz/cli/workload.hpp"

namespace layoutfuzz::cli {

int audit_workload(Context& context) {
  choose_subject(context);
  const Options& options = context.options;
  const Setup setup = context.setup();
  const imports::Inventory inventory = inventory_of(context);
  Output output(context, "audit");
  audit::Auditor auditor(
      inventory.entries, output.ledger(),
      {setup, options.isa.has_value(), options.threads.has_value(), context.triage(), context.known()});

  std::optional<Environment> environment;
  std::atomic<bool> stop = false;
  // A worker ends with the thread that made it.
  const auto in_jobs = [&](const std::function<bool(audit::Auditor::Seat&)>& work) {
    std::once_flag first;
    run_jobs(options.jobs, stop, [&](int) {
      for (audit::Auditor::Seat seat; !stop && !context.has_enough(output.ledger()) && work(seat);)
        std::call_once(first, [&] {
          if (!environment) environment = seat->worker().environment();
        });
    });
  };
  in_jobs([&](auto& seat) { return auditor.check_entry(seat); });
  if (options.time) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(*options.time);
    const std::uint64_t seed = context.seed();
    in_jobs([&](auto& seat) {
      return std::chrono::steady_clock::now() < deadline && auditor.check_neighbour(seat, seed);
    });
  }

  Summary summary = output.ledger().summary();
  summary.subject = setup.subject->name;
  summary.fault = setup.fault;
  summary.seed = options.seed;
  summary.environment = *environment;
  summary.workload = auditor.workload();
  summary.workload->notes = inventory.notes;
  const bool saves = options.out || !summary.findings.empty();
  const int status = output.conclude(summary, saves);
  if (!saves) return status;
  output.supersede_others(summary);
  const fs::path page = output.folder() / "report.html";
  write_page(context, Run{output.folder(), load_summary(output.folder() / "summary.json"), true}, page);
  if (!options.json) fmt::print("page: {}\n", page.string());
  return status;
}

}  // namespace layoutfuzz::cli
