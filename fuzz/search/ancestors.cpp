#include "fuzz/search/ancestors.hpp"

#include <algorithm>
#include <cmath>

namespace layoutfuzz {
namespace {

// About what the relatives of one pick cost.
constexpr double pick_seconds = 3e-3;

}  // namespace

void Ancestors::note(const Candidate& passed, const Genes& genes, const CandidateFilter& filter) {
  const std::uint32_t feature_hash = filter.rarest_of(passed.feature_hashes);
  Ancestor& place = all_[(feature_hash ^ isa_) % all_.size()];
  const bool is_same = place.feature_hash == feature_hash && place.isa == isa_;
  place = {genes,
           isa_,
           feature_hash,
           filter.rarest_of(passed.kernels),
           static_cast<float>(passed.price),
           is_same ? place.picks : 0};
}

std::vector<Genes> Ancestors::pick(std::size_t number, const CandidateFilter& filter, Random& random) {
  std::vector<Ancestor*> eligible;
  std::vector<double> totals;
  for (Ancestor& one : all_) {
    if (one.isa != isa_) continue;
    const double seconds = one.price * (filter.seconds_of(one.feature_hash) + pick_seconds * (one.picks + 1));
    const double weight = 1 / (seconds * seconds * std::sqrt(filter.seconds_of(one.kernel) + pick_seconds));
    if (!(weight > 0 && weight < 1e30)) continue;
    eligible.push_back(&one);
    totals.push_back((totals.empty() ? 0 : totals.back()) + weight);
  }
  std::vector<Genes> picked;
  while (!eligible.empty() && picked.size() < number) {
    const double share = static_cast<double>(random.below(1 << 30)) / (1 << 30);
    Ancestor& one = *eligible[std::ranges::lower_bound(totals, share * totals.back()) - totals.begin()];
    ++one.picks;
    picked.push_back(one.genes);
  }
  return picked;
}

}  // namespace layoutfuzz
