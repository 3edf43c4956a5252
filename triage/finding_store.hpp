#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>

#include "triage/baseline.hpp"
#include "triage/reduce/reduce.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {

/// How far a run has come.
struct Standing {
  double seconds = 0;
  Index programs = 0;
  Index kernels = 0;
  Index findings = 0;
  Index new_findings = 0;  ///< of `findings`
};

/// What a run has checked and found so far. It records each finding once, under its signature. For any
/// thread.
class FindingStore {
 public:
  /// Findings are saved under `out` as they come, unless it is empty. `announce` is told of each first one.
  explicit FindingStore(fs::path out, std::function<void(const Finding&)> announce = {},
                        Baseline baseline = {});

  void count(const Program& program, const Outcome& outcome);
  void count(const Tally& tally);

  /// Counts programs that ran elsewhere, and of which no more is known.
  void count(Index programs);

  /// Counts a failure for an earlier finding, and gives it, if that explains it: it came from a failure
  /// like this one, and all that it needs is here too. Now and then the answer is no all the same, so that
  /// reducing the failure shows whether another bug hides behind the first.
  std::optional<Finding> count_duplicate(const Failing& failing, bool by_kernel);

  bool has(const std::string& signature) const;

  /// Counts one more failure for the finding of that signature, and gives it. Nothing if there is none.
  std::optional<Finding> count_again(const std::string& signature);

  /// Records a finding, or counts it if its signature is there. It will count failures like `origin`, which
  /// was reduced to it, unless that is null.
  void record(Finding finding, const Failing* origin);

  /// Counts a hang that did not repeat, and says so on standard error. It records nothing.
  void dismiss(const Finding& hang);
  Index dismissed() const { return dismissed_; }

  /// Removes a finding, and its folder.
  void withdraw(const Finding& finding);

  /// Takes up what an earlier run into the same folder left.
  void resume(const Summary& earlier);

  const Baseline& baseline() const { return baseline_; }

  /// Those that are neither known nor in the baseline.
  std::size_t new_findings() const;
  double seconds() const;
  Standing standing() const;

  /// The tally, the time and the findings. Saves the findings whose counts have grown.
  Summary summary();

 private:
  struct Entry {
    Finding finding;
    Index saved_count = 0;
  };

  // A kind of failure that was reduced to a finding.
  struct Precedent {
    FailureKey needs;
    Entry* entry;
    Index hits = 0;
  };

  Precedent* precedent_of(const FailureKey& key, bool by_kernel);
  void save(Entry& entry);

  fs::path out_;
  std::function<void(const Finding&)> announce_;
  Baseline baseline_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double earlier_seconds_ = 0;
  std::atomic<Index> dismissed_ = 0;
  mutable std::mutex mutex_;
  Tally tally_;
  std::map<std::string, Entry> entries_;
  std::vector<Precedent> precedents_;
};

}  // namespace layoutfuzz
