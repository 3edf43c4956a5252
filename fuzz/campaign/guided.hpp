#pragma once

#include <sys/types.h>

#include "harness/worker/worker.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {

/// One libFuzzer process. It outlives neither this object nor the thread that made it. Throws
/// `HarnessFailure`.
class GuidedRun {
 public:
  /// It starts from the programs of `corpus`, and writes only into `work`. Programs that fail go to spool/
  /// there, and one that ends the process to artifacts/.
  GuidedRun(const fs::path& fuzzer, const Setup& setup, const std::vector<std::string>& operators,
            std::uint32_t seed, const fs::path& corpus, const fs::path& work);
  GuidedRun(const GuidedRun&) = delete;
  ~GuidedRun();

  /// Whether it ends within that time.
  bool ends_within(int milliseconds);

  /// Ends it at once, and gives the number of programs that it says it ran.
  Index end();

  /// Whether something outside killed it.
  bool was_killed() const { return killed_; }

  /// The end of what it printed.
  std::string log() const;

 private:
  fs::path work_;
  pid_t pid_ = 0;  // 0 once it has ended
  bool killed_ = false;
};

/// Moves the programs that a run found to be new into `corpus`, and gives them. Takes out one that ended the
/// run. Beyond `most` programs, those go that the run did not need for its coverage, and then any.
std::vector<Program> merge_corpus(const fs::path& work, const fs::path& corpus, std::size_t most);

}  // namespace layoutfuzz
