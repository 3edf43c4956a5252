// What the same model meets tomorrow: one of its problems, with one thing changed.
#pragma once

#include <layoutfuzz/harness/random.hpp>

#include "audit/import/statement.hpp"
#include "audit/record/aten.hpp"

namespace layoutfuzz::audit {

/// What a problem's program was made from: a line, a recorded call, or neither.
struct Given {
  const imports::Description* description = nullptr;
  const record::AtenCall* call = nullptr;
};

struct Neighbour {
  std::string change;  ///< in words that follow "with"

  /// The problem, unless it stays as it is.
  std::optional<imports::Description> description;
  std::optional<Program> program;
  std::optional<record::AtenCall> call;

  bool moves_pointers = false;  ///< its views are moved pointers, not sub-memories
  std::string isa;              ///< empty if it stays, as 0 threads do
  int threads = 0;

  /// What this is made from, as a neighbour of `given`.
  Given source(const Given& given) const;
};

/// The valid program of a neighbour of `given`, whose own is `own`. Throws `Unrunnable` or `InvalidProgram`.
Program program_of(const Neighbour& neighbour, const Given& given, const Program& own,
                   const imports::ImportTarget& target);

/// What there is to vary beside a problem.
struct Surroundings {
  std::vector<std::string> other_isas;
  int threads = 1;

  /// Whether the workload has any. Most frameworks move pointers and never make one, and most kernels ignore
  /// its offset.
  bool has_submemories = false;
};

/// Neighbour `number` of a problem. The first are the likeliest,
/// and those after them are drawn. It need not be valid.
Neighbour neighbour_of(const Given& given, const Program& program, const Surroundings& around,
                       std::size_t number, Random& random);

/// A problem at some size.
struct Sized {
  Program program;
  std::optional<record::AtenCall> call = {};  ///< if it was recorded
};

/// A problem at a few other sizes that are valid, the largest batch first.
std::vector<Sized> other_sizes(const Given& given, const Program& program, imports::ImportTarget target);

}  // namespace layoutfuzz::audit
