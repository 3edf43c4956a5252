#include "triage/store/merge.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "core/problem/release.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_described = 20;

// Each once, with 3.9 before 3.12.
std::vector<std::string> distinct(std::vector<std::string> names) {
  std::erase(names, "");
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(Release(name), name); });
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

template <class Field>
std::string joined(const std::vector<Run>& runs, Field field) {
  std::vector<std::string> names;
  names.reserve(runs.size());
  for (const Run& run : runs) names.push_back(field(run.summary));
  return fmt::to_string(fmt::join(distinct(std::move(names)), ", "));
}

void count_duplicate(Finding& kept, const Finding& other) {
  const auto rank = [](const Finding& x) { return std::tuple(x.reproduced == 0, x.program.size()); };
  const Index count = kept.count + other.count;
  const double seconds = std::min(kept.seconds, other.seconds);
  if (rank(other) < rank(kept)) kept = other;
  kept.count = count;
  kept.seconds = seconds;
}

std::vector<std::string> missing_shards(const std::vector<Run>& runs) {
  std::map<std::tuple<std::uint64_t, std::string, std::string, std::string>, std::set<std::uint64_t>> sets;
  for (const Run& run : runs) {
    const Summary& one = run.summary;
    if (run.has_summary)
      sets[{run.shard.count, one.subject, one.fault, one.environment.onednn}].insert(run.shard.number);
  }
  std::vector<std::string> missing;
  for (auto& [key, present] : sets) {
    const std::uint64_t count = std::get<0>(key);
    // A shard that died before it named its subject is an error of its own.
    for (const Run& run : runs) {
      if (!run.has_summary && run.shard.count == count) present.insert(run.shard.number);
    }
    std::vector<std::string> names;
    for (std::uint64_t number = 0; number < count && names.size() < most_described; ++number) {
      if (!present.contains(number)) names.push_back(fmt::format("{}/{}", number, count));
    }
    if (names.size() < count - present.size()) names.emplace_back("and more");
    if (!names.empty())
      missing.push_back(fmt::format("no result from {} of the shards on {}: {}", count - present.size(),
                                    std::get<1>(key), fmt::join(names, ", ")));
  }
  return missing;
}

}  // namespace

Index Report::total(Index Run::*count) const {
  Index sum = 0;
  for (const Run& run : runs) sum += run.*count;
  return sum;
}

std::vector<std::string> Report::errors() const {
  std::vector<std::string> all;
  for (const Run& run : runs) {
    if (!run.error.empty()) all.push_back(run.folder.string() + " " + run.error);
  }
  all.insert(all.end(), missing.begin(), missing.end());
  return all;
}

Report merge(std::vector<Run> runs) {
  Report report;
  Summary& all = report.summary;
  std::map<std::string, Finding> findings;
  std::set<std::optional<std::uint64_t>> seeds;
  for (const Run& run : runs) {
    const Summary& one = run.summary;
    all.seconds += one.seconds;
    all.tally.add(one.tally);
    all.environment.threads = std::max(all.environment.threads, one.environment.threads);
    all.no_longer_fail.insert(all.no_longer_fail.end(), one.no_longer_fail.begin(), one.no_longer_fail.end());
    if (one.workload) (all.workload ? *all.workload : all.workload.emplace()).add(*one.workload);
    all.replayed.insert(all.replayed.end(), one.replayed.begin(), one.replayed.end());
    seeds.insert(one.seed);
    report.releases.push_back(one.environment.onednn);
    for (const Finding& finding : one.findings) {
      const auto [place, is_first] = findings.try_emplace(finding.signature, finding);
      if (!is_first) count_duplicate(place->second, finding);
      report.seen_on[finding.signature][finding.environment.onednn] += finding.count;
      report.releases.push_back(finding.environment.onednn);
    }
  }
  for (auto& [signature, finding] : findings) all.findings.push_back(std::move(finding));
  sort_findings(all.findings);
  report.releases = distinct(std::move(report.releases));
  all.no_longer_fail = distinct(std::move(all.no_longer_fail));
  if (seeds.size() == 1) all.seed = *seeds.begin();
  all.subject = joined(runs, [](const Summary& one) { return one.subject; });
  all.fault = joined(runs, [](const Summary& one) { return one.fault; });
  all.environment.onednn = fmt::to_string(fmt::join(report.releases, ", "));
  all.environment.isa = joined(runs, [](const Summary& one) { return one.environment.isa; });
  all.environment.cpu = joined(runs, [](const Summary& one) { return one.environment.cpu; });
  all.environment.architecture =
      joined(runs, [](const Summary& one) { return one.environment.architecture; });
  all.environment.target.cpu = joined(runs, [](const Summary& one) { return one.environment.target.cpu; });
  all.environment.emulator = joined(runs, [](const Summary& one) { return one.environment.emulator; });
  report.missing = missing_shards(runs);
  report.runs = std::move(runs);
  return report;
}

}  // namespace layoutfuzz
