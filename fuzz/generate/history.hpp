#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include <layoutfuzz/harness/random.hpp>
#include <layoutfuzz/harness/subject.hpp>

#include "fuzz/generate/profile.hpp"

namespace layoutfuzz {

using Domain = Operator::Domain;

/// What an operand has to be. All else about it is up to chance.
struct Wish {
  Shape shape;
  DType dtype = DType::f32;
  std::optional<Domain> domain;
  std::optional<std::string> layout;  ///< a tag of its rank, or empty for row-major
  bool writable = false;
  bool contiguous = false;
  bool whole = false;         ///< no view
  bool masks = false;         ///< it has minus infinity here and there
  bool fills_domain = false;  ///< if it is new, even where the usual numbers would fit that
};

/// The size of a shape for a budget. A dim of 0 counts as 1, since weights and the parents of views take on
/// the other dims.
inline Index bulk(const Shape& shape) {
  Index size = 1;
  for (const Index dim : shape) size *= std::max<Index>(dim, 1);
  return size;
}

/// Thrown for a step that leaves the offer. What was being written must then be taken back.
struct NotOffered {
  std::string reason;
};

/// A program under construction. It gives arrays a past: layouts, views, reuse.
class History {
 public:
  History(Random& random, const Offer& offer, const Profile& profile, Profile::Habits habits)
      : random_(random), offer_(offer), profile_(profile), habits_(habits), admission_(offer) {
    program_.steps.reserve(usual_steps);
  }

  /// Starts from a valid program, which need not keep to the offer. Throws `InvalidProgram`.
  void adopt(Program program);

  /// Appends a step, names its new results, and gives the first result. Throws `InvalidProgram` or
  /// `NotOffered`.
  const ArrayInfo* append(Step step);

  /// Keeps the first `steps` steps only. All references to arrays end.
  void take_back(std::size_t steps);

  /// Starts again with some of its steps, in their order. Gives the new name of each array.
  std::map<std::string, std::string> restart_with(std::vector<Step> steps);

  /// Appends the steps that make such an array.
  const ArrayInfo& make(const Wish& wish);

  /// A new view of the storage of `x` that fits `wish`, which may overlap `x` in any way. Null if there is
  /// none.
  const ArrayInfo* alias(const ArrayInfo& x, const Wish& wish);

  /// Now and then a view of `x` as another type, and else `x` itself.
  const ArrayInfo& perhaps_bitcast(const ArrayInfo& x);

  /// Any view of `x`.
  const ArrayInfo& view_of(const ArrayInfo& x);

  /// Any offered layout for that shape. Empty is row-major.
  std::string layout(const Shape& shape);

  /// Another shape of the same count.
  Shape refactored(const Shape& shape);

  void relayout(const ArrayInfo& x);

  /// Reuses the storage of `x`, and fills it.
  const ArrayInfo& reuse(const ArrayInfo& x, const Wish& wish);

  /// Writes new numbers into `x`.
  void refill(const ArrayInfo& x, const std::optional<Domain>& domain);

  bool fits(const ArrayInfo& x, const Wish& wish) const;
  bool is_stale(const ArrayInfo& x) const { return admission_.is_stale(x); }

  /// What it takes to make another array like `x`, of that shape.
  Wish like(const ArrayInfo& x, const Shape& shape) const;

  /// The live arrays that the offer has, whose elements are all defined, and that are not stale. No floats
  /// that an integer view can write.
  std::vector<const ArrayInfo*> usable() const;

  const Checker& checker() const { return checker_; }
  const Program& program() const { return program_; }

  /// Gives the program away, which ends the history.
  Program release() { return std::move(program_); }

 private:
  static constexpr std::size_t usual_steps = 24;

  void name_results(Step& step) const;
  const ArrayInfo& array(const Wish& wish, const std::string& layout);
  const ArrayInfo& whole(const Wish& wish);
  const ArrayInfo& view(const Wish& wish, int depth);
  const ArrayInfo& slice(const Wish& wish, int depth);
  const ArrayInfo& at(const Wish& wish, int depth);
  const ArrayInfo& permute(const Wish& wish, int depth);
  const ArrayInfo& reshape(const ArrayInfo& x, const Shape& shape);
  const ArrayInfo& unfold(const Wish& wish, int depth);
  const ArrayInfo& as_strided(const Wish& wish, int depth);
  const ArrayInfo& as_strided(const ArrayInfo& x, const reference::View& view);
  const ArrayInfo& bitcast(const Wish& wish, int depth);
  const ArrayInfo& bitcast(const ArrayInfo& x, DType dtype);
  bool lets_windows_overlap(const Wish& wish);
  reference::View strided(const Wish& wish);
  std::vector<DType> types_as_wide_as(DType dtype) const;
  std::optional<Domain> known_contents(const ArrayInfo& x) const;

  Random& random_;
  const Offer& offer_;
  const Profile& profile_;
  Profile::Habits habits_;
  Admission admission_;
  Checker checker_{{HUGE_VAL, HUGE_VAL}};
  Program program_;
  Index adopted_ = 0;                     // steps, which may leave the offer
  std::map<int, Domain> contents_;        // of each storage that still holds what it was filled with
  std::map<int, Domain> first_contents_;  // what each was made with
};

}  // namespace layoutfuzz
