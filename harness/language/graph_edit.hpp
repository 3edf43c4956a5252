#pragma once

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz {
// Edits of a program's graphs, for the checker, the reducer and the mutator.

/// The step with each of its arrays under the name that `names` has for it, if any. Contents stay as they
/// are.
Step with_names(Step step, const std::map<std::string, std::string>& names);

/// A step, yet without a result, that makes a view of all of `x`.
Step alias_of(const ArrayInfo& x);

/// A valid program with the steps that each call stands for in its place. `origins` gets, for each step, the
/// number of the one that it comes from.
Program inlined(const Program& program, std::vector<int>* origins = nullptr);

/// The same, for the one call that is step `place`.
Program inlined_at(const Program& program, std::size_t place);

/// With that word for the key `compile` of each call.
Program with_compilation(Program program, const std::string& stage);

/// Makes all calls of the graph that step `place` calls call another.
void replace_graph(Program& program, std::size_t place, Graph graph);

/// A call, laid open so that the edits of flat programs can work inside its graph. `program` has the steps
/// before the call, a view for each parameter, the graph's steps, and a last one that uses all that is seen
/// outside.
class OpenedCall {
 public:
  /// `whole` is valid, and outlives this.
  OpenedCall(const Program& whole, std::size_t place);

  /// The whole program with the graph, and the steps before it, of an edit of `program`. Nothing if the edit
  /// has changed what the graph takes or gives. It need not be valid.
  std::optional<Program> closed(const Program& edited) const;

  Program program;
  std::size_t first = 0;  ///< of the graph's steps in it

 private:
  const Program& whole_;
  std::size_t place_;
};

}  // namespace layoutfuzz
