#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <layoutfuzz/harness/features.hpp>

namespace layoutfuzz {

enum class FindingKind {
  value,
  bystander,
  padding,
  out_of_bounds,
  crash,
  hang,
  error,
  sanitizer,
  illegal_instruction,
  range,
  argument,
  aliasing,
};
inline constexpr std::array<std::string_view, 12> finding_kind_names{
    "value",     "bystander",           "padding", "out-of-bounds", "crash",   "hang", "error",
    "sanitizer", "illegal-instruction", "range",   "argument",      "aliasing"};
inline std::string_view name_of(FindingKind kind) {
  return finding_kind_names[static_cast<std::size_t>(kind)];
}

/// What a subject throws for a failure of another kind than `error`, such as the death of a process of its
/// own.
class SubjectFailure : public std::runtime_error {
 public:
  SubjectFailure(FindingKind of_kind, const std::string& message)
      : std::runtime_error(message), kind(of_kind) {}
  FindingKind kind;
};

/// What a subject throws if it cannot work at all. That is no finding: the harness has failed.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One wrong element.
struct Element {
  Shape index;
  double expected = 0;
  double actual = 0;
  double bound = 0;
};

/// An operand of the failing step, as the subject had it.
struct OperandLayout {
  std::string name;
  std::string dtype;
  Shape shape;
  Shape strides;  ///< in the storage's logical order, like `offset`
  Index offset = 0;
  Shape storage_dims;
  std::string layout;  ///< the storage's tag, or empty where that is unknown
};

/// The operands and the result of the step that `checker` took last, as far as the program tells of them.
std::vector<OperandLayout> declared_operands(const Checker& checker, const Call& call);

/// How a step went wrong.
struct Failure {
  FindingKind kind = FindingKind::value;
  int step = 0;  ///< from 0
  std::string kernel;
  std::string message;
  std::string array;  ///< the one that `shape`, `elements` and `map` are about
  Shape shape;
  std::vector<Element> elements;  ///< the first few
  Index bad_elements = 0;
  std::string map;  ///< 'x' for a wrong element and '.' for a right one, for the first 4096
  std::vector<OperandLayout> operands;
  std::string undocumented;  ///< what about the step lies outside the library's documented table, if anything
};

/// What became of a step that computes or calls, or of any step that was skipped.
struct StepRecord {
  int step = 0;
  std::string kernel;
  std::string skipped;  ///< why, if it was
  bool non_plain = false;
  bool unchecked = false;  ///< an input was not finite, so that nothing is promised of the result
  std::vector<ArrayKind> kinds;
  bool tight = false;  ///< the tight loop gave its expected result, not the naive reference
};

/// What became of one program. It ends at its first failure.
struct Outcome {
  std::optional<Failure> failure;
  std::vector<StepRecord> records;
  int steps = 0;
  Index compared = 0;  ///< elements
  bool triggered = false;
  double work = 0;     ///< as `Checker` counts it; known only in the process that ran the program
  Index left_out = 0;  ///< elements of results that have no one right value, and were not compared
};

}  // namespace layoutfuzz
