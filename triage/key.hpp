#pragma once

#include <string>
#include <string_view>

#include <layoutfuzz/harness/features.hpp>
#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/outcome.hpp>

namespace layoutfuzz {

/// The feature of a failure whose step lies outside the library's documented table.
inline constexpr const char* undocumented_feature = "undocumented";

/// What tells one failure from another, on any machine. Every decision that two failures are alike compares
/// these.
struct FailureKey {
  /// How much of a failure counts. Each level includes those before it.
  enum class Level {
    symptom,   ///< the kind, the family of the operator, and whether the step is documented
    kernel,    ///< where the offer has `kernel_identifies_bug`
    features,  ///< which say something of the bug only once the program is reduced
  };

  FailureKey(const Failure& failure, const Operator& op, Features of_step = {});

  /// Without what does not count at that level.
  FailureKey at(Level level) const;
  /// Whether `other` is the same, but that it may have more features.
  bool is_within(const FailureKey& other) const;
  /// Whether it is a compiler's error, whose `kernel` says where that was raised. Its features then add
  /// nothing.
  bool names_its_cause() const { return kind == FindingKind::error && family == "graph" && !kernel.empty(); }
  bool operator==(const FailureKey&) const = default;

  FindingKind kind;
  std::string family;
  std::string kernel;  ///< portable
  Features features;
};

/// A kernel's name without its instruction set, so that it is the same on any machine.
std::string portable_kernel(std::string_view kernel);

}  // namespace layoutfuzz
