#pragma once

#include <mutex>
#include <unordered_set>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/search/series.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {

/// The programs that were the first to do something, kept apart for each instruction set. They are the
/// parents of a search's edits. For any thread.
class Pool {
 public:
  /// It takes up the programs under `folder`, and saves new ones there, unless that is empty.
  explicit Pool(fs::path folder = {}) : folder_(std::move(folder)) {}

  /// Learns from the novelties of the series, which has run with that instruction set, and gives it new
  /// parents: mostly those that have had the fewest turns.
  void renew(Series& series, const std::string& isa);

 private:
  struct Member {
    Program program;
    int turns = 0;
  };
  struct Shelf {
    std::vector<Member> members;
    std::unordered_set<std::uint32_t> feature_hashes;
  };

  Shelf& shelf_of(const std::string& isa, const Offer& offer);
  void learn(const Series& series, const std::string& isa);
  fs::path file_of(const std::string& isa, const Program& program) const;

  fs::path folder_;
  std::mutex mutex_;
  std::map<std::string, Shelf> shelves_;
  Random random_{0};
};

}  // namespace layoutfuzz
