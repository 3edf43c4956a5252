// What the same model meets tomorrow: one of its problems, with one thing changed.
#pragma once

#include <layoutfuzz/harness/random.hpp>

#include "audit/import/statement.hpp"

namespace layoutfuzz::audit {

struct Neighbour {
  std::string change;  ///< in words that follow "with"

  /// The problem, unless it stays as it is.
  std::optional<imports::Description> description;
  std::optional<Program> program;

  bool moves_pointers = false;  ///< its views are moved pointers, not sub-memories
  std::string isa;              ///< empty if it stays, as 0 threads do
  int threads = 0;
};

/// What there is to vary beside a problem.
struct Surroundings {
  std::vector<std::string> other_isas;
  int threads = 1;

  /// Whether the workload has any. Most frameworks move pointers and never make one, and most kernels ignore
  /// its offset.
  bool has_submemories = false;
};

/// Neighbour `number` of a problem, which is a description or else a program. The first are the likeliest,
/// and those after them are drawn. It need not be valid.
Neighbour neighbour_of(const imports::Description* description, const Program& program,
                       const Surroundings& around, std::size_t number, Random& random);

/// The valid programs of a problem at a few other sizes, the largest batch first.
std::vector<Program> other_sizes(const imports::Description* description, const Program& program,
                                 imports::ImportTarget target);

}  // namespace layoutfuzz::audit
