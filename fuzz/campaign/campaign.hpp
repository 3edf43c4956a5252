#pragma once

#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/pool.hpp"
#include "fuzz/campaign/triage.hpp"
#include "fuzz/search/ancestors.hpp"

namespace layoutfuzz {

/// One run of a campaign.
struct Plan {
  Setup setup;  ///< the instruction set rotates unless this names one
  bool keep_threads = false;
  Source source;                       ///< without a seed or parents
  std::vector<std::string> operators;  ///< `--ops`, which narrowed the offer
  std::optional<std::uint64_t> seed;
  std::optional<Shard> shard;
  double seconds = 0;
  int jobs = 1;
  fs::path fuzzer;               ///< the libFuzzer program
  int guided_percent = 0;        ///< its share of the search
  std::size_t max_findings = 0;  ///< new ones of this run, or 0 for no limit
  TriageOptions triage;
  std::vector<KnownBug> known;
  fs::path out;
  Baseline baseline = {};
};

/// Searches in slices of time, each under other conditions, by generation or with libFuzzer. It needs one
/// thread in `work` for each job, and one that calls `tick`, until `stop` is set; then `finish`.
class Campaign {
 public:
  /// `announce` is told of each first finding, and `warn` of trouble that does not end the run. Throws
  /// `BadInput` if the folder is in use or is another campaign's.
  Campaign(Plan plan, std::atomic<bool>& stop, std::function<void(const Finding&)> announce,
           std::function<void(const std::string&)> warn);

  void work(int job);

  /// Saves when that is due, and sets `stop` when the jobs are done or overdue.
  void tick();

  /// Ends the search before its time. A failure that is in hand gets a moment more.
  void interrupt();

  struct Result {
    Summary summary;           ///< of all runs into the folder
    Index waiting = 0;         ///< failures that are left for the next run to reduce
    int harness_failures = 0;  ///< each cost a slice, and gave a warning
  };
  Result finish();

  /// Of all runs into the folder, now and when this one began.
  Standing standing() const { return store_.standing(); }
  const Standing& start() const { return start_; }

  double seconds_left() const { return plan_.seconds - (store_.seconds() - start_.seconds); }
  std::uint64_t seed() const { return folder_.seed(); }

 private:
  void search(int job);
  void survive(const std::function<void()>& part);
  void generate_for(double seconds);
  void guide_for(double seconds, int job);
  Index examine_failures(Session& session, const fs::path& folder);
  void reclassify_findings();
  void take_up_leftovers();
  void check_known_bugs();
  bool has_enough() const;
  bool is_searching() const { return !stop_ && store_.seconds() < end_ && !has_enough(); }
  Summary save(bool last);

  Plan plan_;
  std::atomic<bool>& stop_;
  std::function<void(const std::string&)> warn_;
  Environment environment_;
  Folder folder_;
  FindingStore store_;
  Pool pool_;
  std::optional<Triage> triage_;
  Standing start_;
  std::vector<std::string> ops_;     // that any run into the folder was left, or none for all
  std::vector<fs::path> leftovers_;  // the work folders of libFuzzer runs that an earlier end cut short
  double next_save_ = 0;
  std::atomic<double> end_ = 0;  // of the search, by the store's clock
  double grace_;                 // for a failure that is in hand then
  std::atomic<Index> reclassified_ = 0;
  std::atomic<std::uint64_t> generated_turn_ = 0;
  std::atomic<std::uint64_t> guided_turn_ = 0;
  std::atomic<double> generating_ = 0;  // seconds
  std::atomic<double> guiding_ = 0;
  std::atomic<int> barren_runs_ = 0;  // of libFuzzer, in a row
  std::atomic<int> harness_failures_ = 0;
  std::atomic<int> jobs_done_ = 0;
  std::mutex mutex_;  // for the corpus and what follows
  std::unique_ptr<Experience> experience_ = std::make_unique<Experience>();  // as the latest slice left it
  std::vector<std::string> no_longer_fail_;
};

}  // namespace layoutfuzz
