#pragma once

#include <cstdint>

#include <layoutfuzz/harness/oracle.hpp>

#include "fuzz/generate/genes.hpp"
#include "harness/worker/batch.hpp"

namespace layoutfuzz {

/// Where a series gets its programs.
struct Source {
  Offer offer;  ///< the subject's, but for its operators
  std::uint64_t seed = 0;
  int edited_percent = 0;  ///< of the programs are edits of a parent. Above 0, the worker gives feedback
  std::vector<Program> parents;  ///< valid, and within the offer
  std::string kernel;            ///< a shell pattern: only programs that reach such a kernel are run
  bool sifts = false;            ///< most programs are single steps, of which a `CandidateFilter` picks some
  std::vector<Genes> ancestors = {};  ///< some of those steps are relatives of these

  /// Whether the program of that index runs only if the filter takes it.
  bool is_sifted(std::uint64_t index) const;

  /// Of a program that is sifted, and no edit.
  std::optional<Genes> genes_of(std::uint64_t index) const;

  /// Whether the program of that index is the generator's, as it stands.
  bool is_generated(std::uint64_t index) const;
  Program program(std::uint64_t index) const;
};

/// The programs of a source that wait to be run.
struct Series : Source, Batch {
  /// How many are worth one request.
  static constexpr std::size_t usual_length = 128;

  explicit Series(Source source) : Source(std::move(source)) {}
  Json request() const override;
  Maker maker() const override;
  std::optional<std::uint64_t> seed_of(std::uint64_t index) const override;
};

/// The `BatchRunner` of a series.
Outcome run_series(const Json& request, Subject& subject, const Offer& offer, Shared& shared);

}  // namespace layoutfuzz
