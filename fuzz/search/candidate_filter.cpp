#include "fuzz/search/candidate_filter.hpp"

#include <algorithm>
#include <cmath>

namespace layoutfuzz {
namespace {

// Of the candidates that reach a kernel and are neither slow nor likely to fail. Asking oneDNN for a kernel
// costs about as much as the rest of a short run, so a smaller share leaves little time to run any.
constexpr double taken_share = 0.7;

// The level moves by so much for each candidate, from a start of about one short run.
constexpr double level_step = 0.02, first_level_seconds = 1e-3;

// A candidate that would take longer is run so much more seldom.
constexpr double long_seconds = 2e-3;

// Where half of the programs fail, an eighth of the candidates are run.
constexpr double failure_penalty = 3;

// A program that fails costs a reduction, or at least a new process.
constexpr float failure_seconds = 2e-3F;

bool happens(Random& random, double chance) {
  constexpr std::int64_t steps = 1 << 20;
  return !(static_cast<double>(random.below(steps)) >= chance * steps);
}

}  // namespace

double CandidateFilter::seconds_of(std::uint32_t feature_hash) const {
  const Account& account = accounts_[feature_hash % accounts_.size()];
  return account.seconds + failure_seconds * account.failures;
}

std::uint32_t CandidateFilter::rarest_of(const std::vector<std::uint32_t>& feature_hashes) const {
  return std::ranges::min(feature_hashes, {}, [&](std::uint32_t one) { return seconds_of(one); });
}

bool CandidateFilter::takes(const Candidate& candidate, Random& random) {
  if (candidate.feature_hashes.empty()) return false;
  const double least = seconds_of(rarest_of(candidate.feature_hashes));
  double seconds = 0, passing = 1;
  for (const std::uint32_t kernel : candidate.kernels) {
    const Account& account = account_of(kernel);
    if (account.work > 0) seconds = std::max(seconds, candidate.work * account.seconds / account.work);
  }
  for (const auto* feature_hashes : {&candidate.feature_hashes, &candidate.hazards}) {
    for (const std::uint32_t feature_hash : *feature_hashes)
      passing = std::min<double>(passing,
                                 1 - account_of(feature_hash).failures / (account_of(feature_hash).runs + 2));
  }
  if (!happens(random, std::pow(passing, failure_penalty) * long_seconds / std::max(seconds, long_seconds)))
    return false;
  const bool is_taken =
      !(candidate.price * (least + first_level_seconds) > first_level_seconds * std::exp(level_));
  level_ += level_step * (taken_share - (is_taken ? 1 : 0));
  level_ = std::max(level_, 0.0);
  if (!is_taken) return false;
  for (const auto* feature_hashes : {&candidate.feature_hashes, &candidate.hazards}) {
    for (const std::uint32_t feature_hash : *feature_hashes) {
      ++account_of(feature_hash).runs;
      ++account_of(feature_hash).failures;
    }
  }
  return true;
}

void CandidateFilter::passed(const Candidate& candidate, double seconds) {
  for (const std::uint32_t feature_hash : candidate.hazards) --account_of(feature_hash).failures;
  for (const std::uint32_t feature_hash : candidate.feature_hashes) {
    Account& account = account_of(feature_hash);
    --account.failures;
    account.seconds += static_cast<float>(seconds);
    account.work += static_cast<float>(candidate.work);
  }
}

}  // namespace layoutfuzz
