#pragma once

#include <deque>
#include <mutex>

#include "triage/store/marks.hpp"
#include "triage/store/shard.hpp"
#include "triage/store/timeline.hpp"

namespace layoutfuzz {

/// Reads K/N. Throws `BadInput`.
Shard parse_shard(const std::string& text);

/// What all runs into one folder have in common.
struct CampaignTarget {
  std::string subject;
  std::string fault;
  std::string onednn;
  std::string cpu = {};  ///< `--cpu`

  bool operator==(const CampaignTarget&) const = default;
};

/// The folder belongs to a campaign on something else.
class OtherTarget : public BadInput {
 public:
  using BadInput::BadInput;
};

/// The files of a campaign, which this process alone may write while the object lives. For any thread.
class Folder {
 public:
  /// Starts a campaign or takes one up. A `seed` or `shard` that is absent is the folder's, or else a random
  /// seed and the only shard. Throws `BadInput`, having changed nothing, if the folder is in use or is
  /// another campaign's, or has a file of a later format. A damaged file is set aside, with a note on
  /// standard error.
  Folder(fs::path path, CampaignTarget target, std::optional<std::uint64_t> seed, std::optional<Shard> shard);

  std::uint64_t seed() const { return seed_; }

  /// What earlier runs left. The findings are those of findings/, which is never behind.
  const Summary& earlier() const { return earlier_; }

  /// The index of a program that no run into this folder has had, however it ended.
  std::uint64_t take_index();

  /// Takes back the last of these indices, whose programs did not run, as far as no later one was taken.
  void give_back(const std::deque<std::uint64_t>& indices);

  /// Writes the summary, and adds it to the timeline. After the `last`, no index is taken, and the run counts
  /// as finished.
  void save(const Summary& summary, bool last);

 private:
  class Salvage;

  void require_target(const CampaignTarget& own) const;
  void load_state(std::optional<Shard> shard);
  void load(std::optional<Shard> shard);
  void load_findings(Salvage& salvage, const std::vector<Finding>& copies);
  void save_state() const;

  fs::path path_;
  FolderLock lock_;
  CampaignTarget target_;
  std::uint64_t seed_ = 0;
  Shard shard_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> spent_;  // by seed: how many of the shard's programs may have run
  std::uint64_t taken_ = 0;
  Timeline timeline_;
  Summary earlier_;
};

}  // namespace layoutfuzz
