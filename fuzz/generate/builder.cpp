#include "fuzz/generate/builder.hpp"

#include <algorithm>
#include <utility>

namespace layoutfuzz {
namespace {

constexpr Index recurring_problems = 400;
constexpr int extreme_arrays_percent = 70;  // in a program that has the habit
constexpr std::array<Index, 3> scales{1, 6, 24};

// Swarm testing: each program leaves some features out, so that the others get room.
int swarm(Random& random, int usual) {
  return random.pick({0, usual, usual, usual, std::min(2 * usual, 95)});
}

Profile::Habits habits_of(Random& random, const Offer& offer, const Profile::Habits& usual) {
  Profile::Habits habits{swarm(random, usual.view), swarm(random, usual.reuse), swarm(random, usual.relayout),
                         swarm(random, usual.odd_layout)};
  habits.extreme_values = random.percent(usual.extreme_values) ? extreme_arrays_percent : 0;
  habits.large_values =
      usual.large_values > 0 && random.percent(usual.large_values) ? extreme_arrays_percent : 0;
  if (!offers(offer, Form::reuse)) habits.reuse = 0;
  if (!offer.relayout) habits.relayout = 0;
  return habits;
}

}  // namespace

Builder::Builder(const Offer& offer, const Profile& profile, const Genes& genes)
    : offer_(offer),
      profile_(profile),
      genes_(genes),
      chance_(genes.seed, 1),
      past_(genes.seed, 3),
      recurring_(chance_.percent(profile.programs.recurring)),
      mixed_types_(offer.mixed_types ? swarm(chance_, profile.programs.mixed_types) : 0),
      posts_(offer.post_ops ? swarm(chance_, profile.programs.posts) : 0),
      overlap_(swarm(chance_, profile.programs.overlap)),
      history_(past_, offer, profile, habits_of(chance_, offer, profile.habits)) {}

bool Builder::attempt(const std::function<void()>& write) {
  const std::size_t steps = history_.program().steps.size(), written = written_.size();
  try {
    write();
    return true;
  } catch (NotOffered& refusal) {
    refused_ = std::move(refusal.reason);
    history_.take_back(steps);
    written_.resize(std::min(written, written_.size()));
    return false;
  }
}

void Builder::begin(const Operator& op) {
  step_ = {.op = &op};
  wishes_.clear();
  const std::uint64_t problem =
      recurring_ ? Random(chance_.below(recurring_problems), hash_of(op.name)).next() : chance_.next();
  problem_ = genes_.numbers_for(Genes::keys, problem);
  types_ = genes_.numbers_for(Genes::types, problem);
  sizes_ = genes_.numbers_for(Genes::sizes, problem);
  fusions_ = genes_.numbers_for(Genes::fusions, problem);
  past_ = genes_.numbers_for(Genes::layout, chance_.next());
  conventional_ = chance_.percent(profile_.steps.conventional);
  chance_ = genes_.numbers_for(Genes::history, chance_.next());
  scale_ = scales[sizes_.weighted(profile_.steps.scales)];
  is_tiny_ = scale_ == 1 && sizes_.percent(profile_.steps.tiny);
  int8_product_ = false;
  weights_type_ = result_type_ = std::nullopt;
  lead_ = nullptr;
  layout_.reset();
  twin_seed_ = conventional_ && chance_.percent(profile_.steps.twin_pasts) ? std::optional(chance_.next())
                                                                           : std::nullopt;
}

}  // namespace layoutfuzz
