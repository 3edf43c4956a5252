#include "fuzz/search/series.hpp"

#include <nlohmann/json.hpp>

#include <layoutfuzz/harness/oracle.hpp>

#include "fuzz/generate/generate.hpp"
#include "fuzz/mutate/mutate.hpp"
#include "fuzz/search/selection.hpp"
#include "fuzz/search/traits.hpp"
#include "harness/worker/channel.hpp"

namespace layoutfuzz {

void fields(Fields& field, Genes& genes) {
  field("seed", genes.seed);
  field("salts", genes.salts);
}

namespace {

// Of so many programs, one is whole and runs in any case, for the histories that take several operators. That
// is about a tenth of the time.
constexpr std::uint64_t whole_period = 47;

// Of the sifted programs, if there are ancestors. The others find new ones.
constexpr int relative_percent = 40;

// Apart from the generator's numbers for that index.
Random choices_for(const Source& source, std::uint64_t index) { return {~source.seed, index}; }

// One program in so many is also asked which other kernels oneDNN has for it.
constexpr std::uint64_t survey_period = 61;

Journal* noting_journal = nullptr;
std::uint64_t running_index = 0;

void note_feature_hash(std::uint32_t feature_hash) {
  noting_journal->note(running_index, probe().progress->step, feature_hash);
}

// Shows the coming programs to a subject that runs ahead.
class Lookahead {
 public:
  Lookahead(Subject& subject, const Source& source, double timeout)
      : subject_(dynamic_cast<RunsAhead*>(&subject)), source_(source), timeout_(timeout) {
    if (subject_ != nullptr) subject_->set_in_series(true);
  }
  Lookahead(const Lookahead&) = delete;
  ~Lookahead() {
    if (subject_ != nullptr) subject_->set_in_series(false);
  }

  void feed(std::span<const std::uint64_t> coming) const {
    const std::size_t wanted = subject_ != nullptr ? std::min(subject_->programs_wanted(), coming.size()) : 0;
    std::vector<std::pair<Program, Guard>> programs;
    for (const std::uint64_t index : coming.first(wanted))
      programs.emplace_back(source_.program(index), guard_for(index));
    if (wanted > 0) subject_->run_ahead(programs, timeout_ * static_cast<double>(wanted));
  }

  void announce(const Program& program) const {
    if (subject_ != nullptr) subject_->expect(program);
  }

 private:
  RunsAhead* subject_;
  const Source& source_;
  double timeout_;
};

}  // namespace

bool Source::is_sifted(std::uint64_t index) const {
  return sifts && Random(index).next() % whole_period != 0;
}

std::optional<Genes> Source::genes_of(std::uint64_t index) const {
  Random random = choices_for(*this, index);
  if (!is_sifted(index) || (!parents.empty() && random.percent(edited_percent))) return std::nullopt;
  if (ancestors.empty() || !random.percent(relative_percent)) return Genes{Random(seed, index).next()};
  return random.pick(ancestors).varied(random);
}

bool Source::is_generated(std::uint64_t index) const {
  return kernel.empty() && !is_sifted(index) &&
         (parents.empty() || !choices_for(*this, index).percent(edited_percent));
}

Program Source::program(std::uint64_t index) const {
  if (const std::optional<Genes> genes = genes_of(index)) return generate_step(offer, *genes);
  Random random = choices_for(*this, index);
  Program made = !parents.empty() && random.percent(edited_percent)
                     ? edited(parents[random.below(std::ssize(parents))], offer, random)
                     : generate(offer, seed, index);
  return kernel.empty() ? std::move(made) : excerpt(std::move(made), random);
}

Json Series::request() const {
  std::vector<std::string> texts;
  texts.reserve(parents.size());
  for (const Program& parent : parents) texts.push_back(print(parent));
  return {{"operators", offer.operators},
          {"seed", seed},
          {"edited_percent", edited_percent},
          {"parents", texts},
          {"kernel", kernel},
          {"sifts", sifts},
          {"ancestors", ancestors}};
}

Batch::Maker Series::maker() const {
  return [source = std::make_shared<const Source>(*this)](std::uint64_t index) {
    return source->program(index);
  };
}

std::optional<std::uint64_t> Series::seed_of(std::uint64_t index) const {
  return is_generated(index) ? std::optional(seed) : std::nullopt;
}

Outcome run_series(const Json& request, Subject& subject, const Offer& offer, Shared& shared) {
  Journal& journal = shared.journal;
  noting_journal = &journal;
  Source source{offer,
                request.at("seed"),
                request.at("edited_percent"),
                {},
                request.at("kernel"),
                request.at("sifts"),
                request.at("ancestors")};
  shared.searches = true;
  request.at("operators").get_to(source.offer.operators);
  for (const Json& text : request.at("parents"))
    source.parents.push_back(parse(text.get_ref<const std::string&>()));
  const bool gives_feedback = source.edited_percent > 0;
  if (gives_feedback) probe().feedback = note_feature_hash;
  Selection selection(source, subject, experience_in(shared.search_state), request.at("timeout"));
  const std::vector<std::uint64_t> indices = request.at("indices");
  const Lookahead lookahead(subject, source, request.at("timeout"));
  for (const std::uint64_t& index : indices) {
    lookahead.feed({&index, indices.data() + indices.size()});
    const Program program = source.program(running_index = index);
    if (!journal.has_room_for(program)) break;
    const RunOptions options{guard_for(index), request.at("timeout"), &offer};
    if (!selection.takes(program, index)) {
      journal.pass_over();
      continue;
    }
    lookahead.announce(program);
    Outcome outcome = run(program, subject, options);
    if (gives_feedback)
      for_each_trait(program, outcome,
                     [&](int step, std::uint32_t feature_hash) { journal.note(index, step, feature_hash); });
    if (outcome.failure) return outcome;
    selection.passed();
    journal.add(program, outcome);
    if (index % survey_period != 0) continue;
    shared.surveys = true;
    selection.survey(program, journal);
    shared.surveys = false;
  }
  return {};
}

}  // namespace layoutfuzz
