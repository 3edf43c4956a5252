#include "fuzz/campaign/pool.hpp"

#include <set>

#include <fmt/core.h>

#include "fuzz/mutate/mutate.hpp"
#include "harness/language/edit.hpp"

namespace layoutfuzz {
namespace {

constexpr std::size_t most_members = 2000, parents_of_a_series = 24;

// Every edit costs about what its parent does.
constexpr Limits limits_of_a_parent{mutation_limits.memory, mutation_limits.work / 8};

bool may_be_a_parent(const Program& program, const Offer& offer) try {
  validate(program, limits_of_a_parent);
  return !refusal(offer, program);
} catch (const InvalidProgram&) {
  return false;
}

}  // namespace

fs::path Pool::file_of(const std::string& isa, const Program& program) const {
  return folder_ / isa / fmt::format("{:08x}.lf", hash_of(print(program)));
}

Pool::Shelf& Pool::shelf_of(const std::string& isa, const Offer& offer) {
  const auto [place, is_new] = shelves_.try_emplace(isa);
  if (!is_new || folder_.empty()) return place->second;
  for (const fs::path& file : entries_of(folder_ / isa)) {
    try {
      Program program = load_program(file);
      if (may_be_a_parent(program, offer)) place->second.members.push_back({std::move(program)});
    } catch (const BadInput&) {
      continue;  // the search finds its like again
    }
  }
  return place->second;
}

void Pool::learn(const Series& series, const std::string& isa) {
  Shelf& shelf = shelf_of(isa, series.offer);
  std::set<std::pair<std::uint64_t, int>> steps;
  for (const auto& [index, step, feature_hash] : series.novelties) {
    if (shelf.feature_hashes.insert(feature_hash).second) steps.emplace(index, step);
  }
  for (const auto& [index, step] : steps) {
    Program program = series.program(index);
    if (step < 0 || step >= std::ssize(program.steps)) continue;
    program.steps.resize(step + 1);
    // As a worker will have it, or their edits would differ.
    program = parse(print(without_unrelated(program)));
    if (!may_be_a_parent(program, series.offer)) continue;
    if (shelf.members.size() >= most_members) {
      std::swap(shelf.members[random_.below(std::ssize(shelf.members))], shelf.members.back());
      if (!folder_.empty()) fs::remove(file_of(isa, shelf.members.back().program));
      shelf.members.pop_back();
    }
    if (!folder_.empty()) write_file(file_of(isa, program), print(program));
    shelf.members.push_back({std::move(program)});
  }
}

void Pool::renew(Series& series, const std::string& isa) {
  const std::lock_guard lock(mutex_);
  learn(series, isa);
  series.novelties.clear();
  series.parents.clear();
  std::vector<Member>& members = shelf_of(isa, series.offer).members;
  const auto any = [&] { return &members[random_.below(std::ssize(members))]; };
  while (series.parents.size() < std::min(parents_of_a_series, members.size())) {
    Member* member =
        std::min({any(), any(), any()}, [](const Member* a, const Member* b) { return a->turns < b->turns; });
    ++member->turns;
    series.parents.push_back(member->program);
  }
}

}  // namespace layoutfuzz
