#pragma once

#include <span>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/outcome.hpp>

#include "harness/oracle/regrouping.hpp"

namespace layoutfuzz {

/// What the call of a graph should leave. Nobody sees its intermediates, so the reference cannot adopt them
/// as it does the result of a step. Each keeps its bound instead, and hands it on.
class CallExpectation {
 public:
  /// Runs the call on the reference. Either `take_back` or `finish` must follow.
  CallExpectation(const Call& call, std::vector<Expected>& storages, bool infinities);

  /// False if a step reads an element that was never written. Then only `take_back` may follow.
  bool is_defined() const { return is_defined_; }

  /// Whether nothing is promised of some array that it changes.
  bool is_wild() const;

  /// The call's results, then the arguments in whose storage it writes.
  const std::vector<const ArrayInfo*>& changed() const { return changed_; }

  /// The right elements of one of those.
  reference::Result of(const ArrayInfo& array) const;

  /// If the elements pass, they are counted in `outcome`, and the reference goes on with them.
  std::optional<Failure> compare_and_adopt(const ArrayInfo& array, std::span<const double> actual,
                                           Outcome& outcome);

  /// The subject has skipped the call: its arguments are as they were.
  void take_back();

  /// Frees what only the graph saw.
  void finish();

 private:
  void run(const Call& inner, std::span<const ArrayInfo* const> folded, bool infinities);

  const Call& call_;
  std::vector<Expected>& storages_;
  std::map<int, Expected> before_;  // the storages of arguments that it writes
  std::vector<int> made_;           // and its own
  std::vector<const ArrayInfo*> changed_;
  Regrouping regrouping_;
  bool is_defined_ = true;
};

/// Whether each result of a call shares a storage with just those of `live` that it should.
std::optional<Failure> compare_aliasing(
    const Call& call, const std::vector<const ArrayInfo*>& live,
    const std::function<std::optional<std::uintptr_t>(const ArrayInfo&)>& storage_of);

/// The outcome of a program whose calls were inlined, told of the steps that it had before.
Outcome folded(Outcome outcome, const std::vector<int>& origins);

}  // namespace layoutfuzz
