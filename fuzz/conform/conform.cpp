#include <algorithm>

#include <fmt/core.h>

#include "fuzz/conform/checks.hpp"
#include "fuzz/generate/generate.hpp"

namespace layoutfuzz::conformance {
namespace {

Verdict check_offer(const Offer& offer) {
  Verdict verdict{"the offer"};
  const auto require = [&](bool holds, const std::string& mistake) {
    ++verdict.cases;
    if (!holds) verdict.mistakes.push_back(mistake);
  };
  for (const std::string& name : offer.operators) {
    require(std::ranges::any_of(operators(), [&](const Operator& op) { return offers({{name}}, op); }),
            fmt::format("'{}' is no operator or family. Use the names of the language.", name));
  }
  require(!offer.dtypes.empty(), "it has no type. Add one to `dtypes`.");
  require(offer.least_rank <= offer.most_rank && offer.most_rank <= max_rank,
          fmt::format("the ranks are wrong. Keep least_rank <= most_rank <= {}.", max_rank));
  require(!offer.reuse || offers(offer, Request::write),
          "reused storage cannot be filled. Add Request::write, or turn `reuse` off.");
  require(!offers(offer, Request::inplace) || offer.overlap != Overlap::none,
          "Request::inplace contradicts Overlap::none. Change one of them.");
  if (!verdict.mistakes.empty()) return verdict;
  try {
    generate(offer, 1, 0);
  } catch (const std::exception& error) {
    require(false, fmt::format("no program can be generated ({}). Widen the offer.", error.what()));
  }
  return verdict;
}

}  // namespace

std::vector<Verdict> conform(const Setup& setup) {
  constexpr const char* leave_out =
      "Leave what the library lacks out of the offer, or return the reason as a Skip.";
  // A subject that keeps its arrays in the wrong way would fail the round trips too, with the wrong advice.
  static constexpr Check direct[]{
      {"one array", first_array, "Make and read a row-major array before anything else."},
      {"clear", clearing, "clear() must release every array: each program numbers its own from 0."},
      {"ids", ids, "Keep arrays by ArrayInfo::id, which has gaps after skipped steps, and handle `drop`."},
      {"round trips", round_trips, leave_out},
      {"views", views, leave_out},
      {"inspect", inspection, "Give the first byte of the whole storage, and strides in elements."},
      {"aliasing", aliasing, leave_out}};
  std::vector<Verdict> verdicts{check_offer(setup.subject->offer)};
  // Those call the class in a fork of this process. A Python adapter has none of its own, and needs a worker.
  for (const Check& check : direct) {
    if (setup.target.python.empty() && verdicts.back().mistakes.empty())
      verdicts.push_back(drive(setup, check));
  }
  if (verdicts.back().mistakes.empty())
    std::ranges::move(on_generated_programs(setup), std::back_inserter(verdicts));
  return verdicts;
}

}  // namespace layoutfuzz::conformance
