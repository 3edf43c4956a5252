#pragma once

#include "fuzz/generate/genes.hpp"
#include "fuzz/search/candidate_filter.hpp"
#include "harness/worker/batch.hpp"

namespace layoutfuzz {

/// For each feature hash that was once the rarest of a program, the genes of the latest such program that
/// passed. The generator reaches some kernels very seldom, and a relative of a program that did so is far
/// likelier to. Its relatives also give a rare feature each of the others for company.
class Ancestors {
 public:
  /// From now on it notes and picks those that run under that cap, since another gives them other kernels.
  void use_isa(std::string_view isa) { isa_ = hash_of(isa); }

  void note(const Candidate& passed, const Genes& genes, const CandidateFilter& filter);

  /// Mostly those whose feature hash and kernel have had the least time. A pick counts as such time too, so
  /// that an ancestor whose relatives come to nothing fades. Gives none if it has none.
  std::vector<Genes> pick(std::size_t number, const CandidateFilter& filter, Random& random);

 private:
  struct Ancestor {
    Genes genes;
    std::uint32_t isa;
    std::uint32_t feature_hash;
    std::uint32_t kernel;  // that of its kernels which has had the least time
    float price;           // 0 in an empty place
    float picks;
  };

  std::uint32_t isa_;
  std::array<Ancestor, 1 << 14> all_;
};

/// What a sifting search has learnt. It lies in the memory that a worker shares with its supervisor, where it
/// starts as zeros and outlives a crash. Any bytes will do, since a stray write may reach it.
struct Experience {
  CandidateFilter filter;
  Ancestors ancestors;
};

inline Experience& experience_in(SearchState& state) {
  static_assert(sizeof(Experience) <= sizeof(SearchState) && std::is_trivially_copyable_v<Experience>);
  return *reinterpret_cast<Experience*>(state.bytes.data());
}

}  // namespace layoutfuzz
