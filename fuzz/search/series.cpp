#include "fuzz/search/series.hpp"

#include "fuzz/generate/generate.hpp"
#include "fuzz/mutate/mutate.hpp"

namespace layoutfuzz {
namespace {

// Of so many programs, one is whole and runs in any case, for the histories that take several operators. That
// is about a fifth of the time.
constexpr std::uint64_t whole_period = 47;

// Apart from the generator's numbers for that index.
Random choices_for(const Source& source, std::uint64_t index) { return {~source.seed, index}; }

}  // namespace

bool Source::is_sifted(std::uint64_t index) const {
  return sifts && Random(index).next() % whole_period != 0;
}

bool Source::is_generated(std::uint64_t index) const {
  return kernel.empty() && !is_sifted(index) &&
         (parents.empty() || !choices_for(*this, index).percent(edited_percent));
}

Program Source::program(std::uint64_t index) const {
  Random random = choices_for(*this, index);
  Program made = !parents.empty() && random.percent(edited_percent)
                     ? edited(parents[random.below(std::ssize(parents))], offer, random)
                 : is_sifted(index) ? generate_step(offer, seed, index)
                                    : generate(offer, seed, index);
  return kernel.empty() ? std::move(made) : excerpt(std::move(made), random);
}

}  // namespace layoutfuzz
