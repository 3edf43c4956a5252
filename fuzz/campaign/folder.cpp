#include "fuzz/campaign/folder.hpp"

#include <algorithm>
#include <charconv>
#include <random>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "reports/json_file.hpp"

namespace layoutfuzz {
namespace {

// The version of campaign.json.
constexpr int campaign_format = 1;

// Indices are marked as spent this far ahead, so that a kill skips programs and never repeats one.
constexpr std::uint64_t indices_ahead = 10'000;

constexpr std::uint64_t most_shards = 1'000'000;
constexpr std::size_t most_state_bytes = 1 << 20;

std::string text_of(const Target& target) {
  return fmt::format("subject {}{} on oneDNN {}", target.subject,
                     target.fault.empty() ? "" : " with fault " + target.fault,
                     target.onednn.empty() ? "none" : target.onednn);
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

}  // namespace

Shard parse_shard(const std::string& text) {
  Shard shard;
  const char* end = text.data() + text.size();
  const auto number = std::from_chars(text.data(), end, shard.number);
  if (number.ec == std::errc() && *number.ptr == '/') {
    const auto count = std::from_chars(number.ptr + 1, end, shard.count);
    if (count.ec == std::errc() && count.ptr == end && shard.number < shard.count &&
        shard.count <= most_shards)
      return shard;
  }
  throw BadInput(
      fmt::format("--shard: '{}' is not K/N, with K from 0 to N - 1 and N up to {}", text, most_shards));
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::erase_if(entries, [](const fs::path& entry) { return entry.filename().string().starts_with('.'); });
  std::sort(entries.begin(), entries.end());
  return entries;
}

// A POSIX lock ends with its process, is not passed on to children, and works over NFS.
Folder::Lock::Lock(const fs::path& folder) {
  if (folder.empty() || (fs::exists(folder) && !fs::is_directory(folder)))
    throw BadInput(fmt::format("--out: '{}' is not a folder", folder.string()));
  fs::create_directories(folder);
  descriptor_ = open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw fs::filesystem_error("cannot write", folder, {errno, std::generic_category()});
  if (lockf(descriptor_, F_TLOCK, 0) == 0) return;
  const int error = errno;
  close(descriptor_);
  if (error == EACCES || error == EAGAIN)
    throw BadInput(folder.string() +
                   ": another campaign is running in this folder; give this one its own --out");
  throw fs::filesystem_error("cannot lock", folder, {error, std::generic_category()});
}

Folder::Lock::~Lock() { close(descriptor_); }

Folder::Folder(fs::path path, Target target, std::optional<std::uint64_t> seed, std::optional<Shard> shard)
    : path_(std::move(path)),
      lock_(path_),
      target_(std::move(target)),
      seed_(std::random_device()()),
      shard_(shard.value_or(Shard())) {
  if (fs::exists(path_ / "campaign.json")) load_state(shard);
  timeline_ = load_timeline(path_);
  seed_ = seed.value_or(seed_);
  taken_ = spent_[seed_];
  for (const fs::path& folder : entries_of(path_ / "findings")) remove_temporaries(folder);
  for (const fs::path& folder : {path_, path_ / "findings", path_ / "pending"}) remove_temporaries(folder);
  save_state();
  for (const char* name : {"findings", "corpus"}) fs::create_directories(path_ / name);
}

void Folder::load_state(std::optional<Shard> shard) {
  read_json(path_ / "campaign.json", most_state_bytes, "campaign's file", [&](const Json& json) {
    check_version(json, "format", campaign_format);
    const Target own{json.at("subject"),
                     json.at("fault").is_null() ? "" : json.at("fault").get<std::string>(),
                     json.at("onednn")};
    if (own != target_) {
      throw OtherTarget(fmt::format("{}: this campaign tests {}, not {}; choose another --out",
                                    path_.string(), text_of(own), text_of(target_)));
    }
    shard_ = parse_shard(json.at("shard"));
    if (shard && *shard != shard_) {
      throw BadInput(fmt::format("{}: this campaign is shard {}/{}, not {}/{}; choose another --out",
                                 path_.string(), shard_.number, shard_.count, shard->number, shard->count));
    }
    seed_ = json.at("seed");
    for (const Json& entry : json.at("spent")) spent_[entry.at("seed")] = entry.at("programs");
  });
}

Summary Folder::earlier() const {
  // `check` and `replay` may have written here too, about something else.
  const auto is_own = [&](const auto& report) {
    return Target{report.subject, report.fault, report.environment.onednn} == target_;
  };
  Summary summary = fs::exists(path_ / "summary.json") ? load_summary(path_ / "summary.json") : Summary();
  if (!is_own(summary)) summary = {};
  summary.findings.clear();
  for (const fs::path& folder : entries_of(path_ / "findings")) {
    if (!fs::exists(folder / "finding.json")) continue;
    Finding finding = load_finding(folder / "finding.json");
    if (!is_own(finding)) continue;
    summary.seconds = std::max(summary.seconds, finding.seconds);
    summary.findings.push_back(std::move(finding));
  }
  if (!timeline_.empty()) summary.seconds = std::max(summary.seconds, timeline_.back().seconds);
  return summary;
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
                   {"seed", seed_},
                   {"shard", fmt::format("{}/{}", shard_.number, shard_.count)},
                   {"spent", spent}};
  write_file(path_ / "campaign.json", state.dump(2) + "\n");
}

void Folder::save(const Summary& summary, bool last) {
  write_file(path_ / "summary.json", to_text(summary));
  const std::lock_guard lock(mutex_);
  timeline_.push_back({summary.seconds, summary.tally.programs, std::ssize(summary.tally.kernels),
                       std::ssize(summary.findings)});
  thin(timeline_);
  save_timeline(path_, timeline_);
  if (!last) return;
  spent_[seed_] = taken_;
  save_state();
}

}  // namespace layoutfuzz
