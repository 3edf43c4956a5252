#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <layoutfuzz/harness/random.hpp>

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
/// unless programs with one of their feature hashes mostly fail. It starts as zeros.
class CandidateFilter {
 public:
  /// A candidate that it takes counts as failed until `passed` is called.
  bool takes(const Candidate& candidate, Random& random);
  void passed(const Candidate& candidate, double seconds);

  /// The time that the programs with a feature hash have had. Each that failed counts for what that costs.
  double seconds_of(std::uint32_t feature_hash) const;

  /// The one that has had the least. There must be one.
  std::uint32_t rarest_of(const std::vector<std::uint32_t>& feature_hashes) const;

 private:
  struct Account {
    float seconds;
    float work;
    float runs;
    float failures;
  };

  Account& account_of(std::uint32_t feature_hash) { return accounts_[feature_hash % accounts_.size()]; }

  double level_;  // the logarithm of the time up to which a feature hash is worth more
  std::array<Account, 3 << 16> accounts_;
};

}  // namespace layoutfuzz
