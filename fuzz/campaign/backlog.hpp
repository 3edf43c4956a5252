#pragma once

#include <deque>
#include <tuple>

#include "fuzz/triage/ledger.hpp"

namespace layoutfuzz {

/// Ends the signature of a finding that a run had no time left to reduce.
inline constexpr const char* unreduced_mark = " unreduced";
inline bool is_unreduced(const Finding& finding) { return finding.signature.ends_with(unreduced_mark); }

/// The family of its operator, or the operator itself if this release does not know it.
const std::string& family_of(const Finding& finding);

/// A failure that has not been reduced.
struct Suspect {
  Finding finding;           ///< as far as it is known: the program is whole, and there is no signature
  bool second_look = false;  ///< an earlier finding seemed to explain it
  fs::path file;
};

/// The failures that wait to be reduced, each in a file, so that a kill loses none. They fall into groups by
/// kind, family and kernel. A group holds only a few, and the one that has had the least time goes first, so
/// a bug that fires often hides no other. For any thread.
class Backlog {
 public:
  /// Takes up what is in `folder`. The groups of `found` are not new.
  Backlog(fs::path folder, const std::vector<Finding>& found);

  bool has_room_for(const Finding& finding);
  void add(Suspect suspect);

  /// The most urgent. With `only_novel`, only one of a group that still gives new findings.
  std::optional<Suspect> take(bool only_novel);

  /// Removes the file of one that was taken, and charges its group. `was_new` if it gave a first finding.
  void finish(const Suspect& suspect, double seconds, bool was_new);

  /// All that are not finished, even if they were taken.
  std::vector<Suspect> unfinished() const;

 private:
  struct Group {
    std::deque<Suspect> waiting;
    double seconds = 0;
    int barren = 0;  // reductions in a row
  };

  Group& group_of(const Finding& finding);

  fs::path folder_;
  std::mutex mutex_;
  std::map<std::tuple<FindingKind, std::string, std::string, bool>, Group> groups_;
};

}  // namespace layoutfuzz
