#include <algorithm>
#include <chrono>
#include <cstdlib>

#include <fmt/format.h>

#include "audit/auditor.hpp"
#include "cli/library.hpp"
#include "cli/output.hpp"
#include "cli/workload.hpp"

namespace layoutfuzz::cli {
namespace {

// The executor builds with no earlier one.
constexpr Release oldest_release = "2.6";

// Only the bare subject can run on another oneDNN, so any other subject is a choice of the linked one.
bool chooses_release(const Context& context, const Setup& setup) {
  const char* keep = std::getenv(keep_onednn_variable);  // NOLINT(concurrency-mt-unsafe)
  return context.options.library || (keep != nullptr && *keep != '\0') || setup.subject->name != bare_subject;
}

// Throws `std::runtime_error` with the cause if it cannot be had.
Setup setup_on(Context context, const std::string& release) {
  // A log must not name a folder to build against.
  if (release.find_first_not_of("0123456789.") != std::string::npos || Release(release) < oldest_release)
    throw BadInput("layoutfuzz runs on 2.6 and later releases");
  context.options.library = release;
  Setup setup = context.setup();
  if (const std::string got = Worker::platform_of(setup).onednn; got != release)
    throw BadInput("the library of that name is " + got);
  return setup;
}

std::map<std::string, Setup> logged_releases(const Context& context, const Setup& own,
                                             imports::Inventory& inventory) {
  const std::string linked = Worker::platform_of(own).onednn;
  std::set<std::string> tried{"", linked};
  std::map<std::string, Setup> setups;
  for (const imports::Entry& entry : inventory.entries) {
    const std::string& release = entry.conditions.release;
    if (!tried.insert(release).second) continue;
    try {
      setups[release] = setup_on(context, release);
    } catch (const std::runtime_error& cause) {
      inventory.notes.push_back(fmt::format(
          "the log's oneDNN {} cannot be had, so its problems ran on {}: {}", release, linked, cause.what()));
    }
  }
  return setups;
}

}  // namespace

int audit_workload(Context& context) {
  choose_subject(context);
  const Options& options = context.options;
  const Setup setup = context.setup();
  Output output(context, "audit");
  imports::Inventory inventory = inventory_of(context);
  audit::AuditOptions how{.setup = setup,
                          .keeps_isa = options.isa.has_value(),
                          .keeps_threads = options.threads.has_value(),
                          .keeps_release = chooses_release(context, setup),
                          .triage = context.triage(),
                          .bugs = context.known()};
  if (!how.keeps_release) how.releases = logged_releases(context, setup, inventory);
  audit::Auditor auditor(inventory.entries, output.ledger(), std::move(how));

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
  return output.conclude(std::move(summary));
}

}  // namespace layoutfuzz::cli
