#pragma once

#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

/// What became of one program: it passes, it was skipped in whole or in part, or it fails in some way.
class Result {
 public:
  static Result pass() { return {true, std::nullopt}; }
  static Result skip() { return {false, std::nullopt}; }
  Result(FindingKind kind) : Result(true, kind) {}  // NOLINT(*-explicit-*)

  bool passes() const { return ran_ && !failure_; }
  bool fails() const { return failure_.has_value(); }
  bool is_skipped() const { return !ran_; }
  std::optional<FindingKind> failure() const { return failure_; }

  bool operator==(const Result&) const = default;

 private:
  Result(bool ran, std::optional<FindingKind> failure) : ran_(ran), failure_(failure) {}

  bool ran_;
  std::optional<FindingKind> failure_;
};

/// "passes", "skipped", or the name of the kind.
std::string_view name_of(Result result);
std::optional<Result> result_named(std::string_view name);

/// As in "wrong result" for "value".
std::string_view in_plain_words(Result result);

/// Why a run did not check all of a program: a step was skipped or not compared, a failure came before its
/// last operator, every result was left out, or it has no operator. Empty if it did.
std::string why_not_checked(const Program& program, const Outcome& outcome);

/// A program passes only if all of it was checked.
Result result_of(const Program& program, const Outcome& outcome);

}  // namespace layoutfuzz
