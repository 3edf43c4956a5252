#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <layoutfuzz/harness/random.hpp>

#include "harness/worker/batch.hpp"

namespace layoutfuzz {

/// A program that may be run, as far as it is known beforehand.
struct Candidate {
  std::vector<std::uint32_t> kernels;         ///< a feature hash for the kernel of each step
  std::vector<std::uint32_t> feature_hashes;  ///< one for each trait of a step together with its kernel
  std::vector<std::uint32_t> hazards;  ///< wider feature hashes, which count only for how often they fail
  double work = 0;
  double price = 1;  ///< its time counts so many times
};

/// Picks the candidates that are worth their time: those with a feature hash that has had little of it,
/// unless programs with one of their feature hashes mostly fail. It lies in the memory that a worker shares
/// with its supervisor, where it starts as zeros and outlives a crash.
class CandidateFilter {
 public:
  /// A candidate that it takes counts as failed until `passed` is called.
  bool takes(const Candidate& candidate, Random& random);
  void passed(const Candidate& candidate, double seconds);

 private:
  struct Account {
    float seconds;
    float work;
    float runs;
    float failures;
  };

  Account& account_of(std::uint32_t feature_hash) { return accounts_[feature_hash % accounts_.size()]; }

  double level_;  // the logarithm of the time up to which a feature hash is worth more
  std::array<Account, 1 << 18> accounts_;
};

inline CandidateFilter& filter_in(SearchState& state) {
  static_assert(sizeof(CandidateFilter) <= sizeof(SearchState) && std::is_trivial_v<CandidateFilter>);
  return *reinterpret_cast<CandidateFilter*>(state.bytes.data());
}

}  // namespace layoutfuzz
