// Steps at the sizes of real models. The reference cannot hold a number for each element of such a result, so
// a program's last step is compared part by part, each as a small step on slices of the operands.
#pragma once

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/harness/outcome.hpp>
#include <layoutfuzz/harness/subject.hpp>

namespace layoutfuzz::parts {

/// The limit on an array. Beyond `max_elements`, only a subject that takes palette arrays is given one.
inline constexpr Index most_array_elements = Index{1} << 32;

/// The oracle keeps no copy of the bytes of a palette array with at least so many elements.
inline constexpr Index least_uncopied_elements = Index{1} << 26;

struct Sizes {
  double whole = 0x1p25;  ///< a result with more elements is cut
  double part = 0x1p22;   ///< into parts of about so many
  double work = 8e9;      ///< if they come to more, a sample of them is compared
};

struct Plan {
  Shape lengths;       ///< of a part; those at the ends may be shorter
  Index all = 0;       ///< the number of parts
  Index compared = 0;  ///< so many of them, evenly spread from the first to the last
  double work = 0;     ///< of those
  double memory = 0;   ///< that one needs
};

/// Nothing if the step is small or cannot be cut. Its result has that shape and type, and need not exist yet.
std::optional<Plan> plan_for(const Call& call, const Shape& shape, DType dtype, const Sizes& sizes = {});

/// Compares a result, with its padding, up to the first part that is wrong. `storages` is the state before
/// the step, in which every operand is defined. It adds to the outcome's counts of elements.
std::optional<Failure> compare(const Call& call, const Plan& plan, const Raw& result,
                               const std::vector<Expected>& storages, bool infinities, Outcome& outcome);

}  // namespace layoutfuzz::parts
