#include "fuzz/campaign/folder.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "triage/store/json_file.hpp"

namespace layoutfuzz {
namespace {

// The version of campaign.json.
constexpr int campaign_format = 1;

// Indices are marked as spent this far ahead, so that a kill skips programs and never repeats one.
constexpr std::uint64_t indices_ahead = 10'000;

constexpr std::size_t most_state_bytes = 1 << 20;

std::string text_of(const CampaignTarget& target) {
  return fmt::format("subject {}{} on oneDNN {}{}", target.subject,
                     target.fault.empty() ? "" : " with fault " + target.fault,
                     target.onednn.empty() ? "none" : target.onednn,
                     target.cpu.empty() ? "" : " for " + target.cpu);
}

const fs::path& checked_folder(const fs::path& folder) {
  if (folder.empty() || (fs::exists(folder) && !fs::is_directory(folder)))
    throw BadInput(fmt::format("--out: '{}' is not a folder", folder.string()));
  return folder;
}

// A writer that was killed leaves these beside the files that it was about to replace.
void remove_temporaries(const fs::path& folder) {
  if (!fs::is_directory(folder)) return;
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    const std::string name = entry.filename();
    if (name.starts_with('.') && name.ends_with(".tmp") &&
        name.find_first_not_of("0123456789-", 1) == name.size() - 4)
      fs::remove_all(entry);
  }
}

template <class Result>
CampaignTarget target_of(const Result& result) {
  return {result.subject, result.fault, result.environment.onednn, result.environment.target.cpu};
}

// A failure that waits is run again, so its program has to be whole too.
void check_pending(const fs::path& file) {
  const Finding finding = load_finding(file);
  try {
    checked_program(file.string() + ": program", finding.program, {HUGE_VAL, HUGE_VAL});
  } catch (const BadInput& error) {
    throw DamagedFile(error.what());
  }
}

}  // namespace

// Reads the files of a folder, and remembers the damaged ones, so that a refusal can still change nothing.
class Folder::Salvage {
 public:
  // False if the file is damaged.
  bool read(const fs::path& file, const std::function<void()>& reader) try {
    if (fs::exists(file)) reader();
    return true;
  } catch (const DamagedFile& error) {
    damaged_.emplace_back(file, error.what());
    return false;
  }

  // A whole copy of the file that was read last.
  void has_copy(const Finding& finding) { copies_[damaged_.back().first] = finding; }

  void repair(const fs::path& out) const {
    for (const auto& [file, cause] : damaged_) {
      const bool has_copy = copies_.contains(file);
      const fs::path place = set_aside(out, file, has_copy);
      if (has_copy) save_finding(out, copies_.at(file));
      fmt::print(stderr, "note: {}; it is set aside as {}{}\n", cause, place.string(),
                 has_copy ? ", and restored from the summary" : "");
    }
  }

 private:
  std::vector<std::pair<fs::path, std::string>> damaged_;
  std::map<fs::path, Finding> copies_;
};

Shard parse_shard(const std::string& text) {
  if (const std::optional<Shard> shard = shard_of(text)) return *shard;
  throw BadInput(
      fmt::format("--shard: '{}' is not K/N, with K from 0 to N - 1 and N up to {}", text, most_shards));
}

Folder::Folder(fs::path path, CampaignTarget target, std::optional<std::uint64_t> seed,
               std::optional<Shard> shard)
    : path_(std::move(path)),
      lock_(checked_folder(path_), "campaign"),
      target_(std::move(target)),
      seed_(std::random_device()()),
      shard_(shard.value_or(Shard())) {
  load(shard);
  mark_unfinished(path_);
  seed_ = seed.value_or(seed_);
  taken_ = spent_[seed_];
  for (const fs::path& folder : entries_of(path_ / "findings")) remove_temporaries(folder);
  for (const fs::path& folder : {path_, path_ / "findings", path_ / "pending"}) remove_temporaries(folder);
  save_state();
  for (const char* name : {"findings", "corpus"}) fs::create_directories(path_ / name);
}

void Folder::require_target(const CampaignTarget& own) const {
  if (own == target_) return;
  throw OtherTarget(fmt::format("{}: this campaign tests {}, not {}; choose another --out", path_.string(),
                                text_of(own), text_of(target_)));
}

void Folder::load_state(std::optional<Shard> shard) {
  read_json(path_ / "campaign.json", most_state_bytes, "campaign's file", [&](const Json& json) {
    Fields field(nullptr, &json);
    version_field(field, "format", campaign_format);
    require_target({json.at("subject"), json.at("fault").is_null() ? "" : json.at("fault").get<std::string>(),
                    json.at("onednn"), json.value("cpu", "")});
    const std::optional<Shard> own = shard_of(json.at("shard"));
    if (!own) throw std::invalid_argument("its shard is not K/N");
    shard_ = *own;
    if (shard && *shard != shard_) {
      throw BadInput(fmt::format("{}: this campaign is shard {}/{}, not {}/{}; choose another --out",
                                 path_.string(), shard_.number, shard_.count, shard->number, shard->count));
    }
    seed_ = json.at("seed");
    for (const Json& entry : json.at("spent")) spent_[entry.at("seed")] = entry.at("programs");
  });
}

// Where one file is damaged, the others tell most of what it held.
void Folder::load(std::optional<Shard> shard) {
  Salvage salvage;
  const bool has_state = salvage.read(path_ / "campaign.json", [&] { load_state(shard); });
  salvage.read(path_ / "timeline.json", [&] { timeline_ = load_timeline(path_); });
  const bool has_summary =
      salvage.read(path_ / "summary.json", [&] { earlier_ = load_summary(path_ / "summary.json"); });
  if (!has_state && earlier_.seed) {
    require_target(target_of(earlier_));
    seed_ = *earlier_.seed;
    spent_[seed_] = std::max<Index>(earlier_.tally.programs, 0) + indices_ahead;
  }
  // `check` and `replay` may have written here first, about something else.
  if (target_of(earlier_) != target_) earlier_ = {};
  load_findings(salvage, std::exchange(earlier_.findings, {}));
  if (!timeline_.empty()) {
    earlier_.seconds = std::max(earlier_.seconds, timeline_.back().seconds);
    if (!has_summary) earlier_.tally.programs = timeline_.back().programs;
  }
  for (const fs::path& file : entries_of(path_ / "pending")) {
    if (file.extension() == ".json") salvage.read(file, [&] { check_pending(file); });
  }
  salvage.repair(path_);
}

void Folder::load_findings(Salvage& salvage, const std::vector<Finding>& copies) {
  for (const fs::path& folder : entries_of(path_ / "findings")) {
    if (is_superseded(folder)) continue;
    const fs::path file = folder / "finding.json";
    std::optional<Finding> finding;
    if (!salvage.read(file, [&] { finding = load_finding(file); })) {
      const auto copy = std::ranges::find_if(
          copies, [&](const Finding& one) { return finding_folder(path_, one) == folder; });
      if (copy != copies.end()) salvage.has_copy(finding.emplace(*copy));
    }
    if (!finding || target_of(*finding) != target_) continue;
    earlier_.seconds = std::max(earlier_.seconds, finding->seconds);
    earlier_.findings.push_back(std::move(*finding));
  }
}

std::uint64_t Folder::take_index() {
  const std::lock_guard lock(mutex_);
  if (taken_ == spent_[seed_]) {
    spent_[seed_] += indices_ahead;
    save_state();
  }
  return shard_.number + shard_.count * taken_++;
}

void Folder::give_back(const std::deque<std::uint64_t>& indices) {
  const std::lock_guard lock(mutex_);
  for (auto index = indices.rbegin(); index != indices.rend() && *index / shard_.count + 1 == taken_; ++index)
    --taken_;
}

void Folder::save_state() const {
  Json spent = Json::array();
  for (const auto& [seed, programs] : spent_) spent.push_back({{"seed", seed}, {"programs", programs}});
  const Json state{{"format", campaign_format},
                   {"subject", target_.subject},
                   {"fault", target_.fault.empty() ? Json() : Json(target_.fault)},
                   {"onednn", target_.onednn},
                   {"cpu", target_.cpu},
                   {"seed", seed_},
                   {"shard", fmt::format("{}/{}", shard_.number, shard_.count)},
                   {"spent", spent}};
  write_file(path_ / "campaign.json", dumped(state), Sync::yes);
}

void Folder::save(const Summary& summary, bool last) {
  write_file(path_ / "summary.json", to_text(summary), Sync::yes);
  const std::lock_guard lock(mutex_);
  timeline_.push_back({summary.seconds, summary.tally.programs, std::ssize(summary.tally.kernels),
                       std::ssize(summary.findings)});
  thin(timeline_);
  save_timeline(path_, timeline_);
  if (!last) return;
  spent_[seed_] = taken_;
  save_state();
  mark_finished(path_);
}

}  // namespace layoutfuzz
