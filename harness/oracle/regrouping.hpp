#pragma once

#include <map>
#include <set>

#include <layoutfuzz/harness/expect.hpp>

namespace layoutfuzz {

/// A compiler may regroup additions that follow each other, and add the terms of a product one by one to
/// something else. So within a call, each element that is a sum keeps a note of its terms.
class Regrouping {
 public:
  explicit Regrouping(const Call& call);

  /// For each step of `call.inlined` that computes, before its results are stored. Widens the bounds of an
  /// addition that has a sum among its addends, except where every order gives the same.
  void allow_for(const Call& inner, const std::vector<Expected>& storages, Expectation& expected);

  struct Terms {
    float count = 0;
    float size = 0;   ///< no partial sum is greater
    float grain = 0;  ///< a power of two that divides each, or 0 if one is in doubt

    Terms& operator+=(const Terms& more);
    /// Of any order, if partial sums keep so many bits.
    double error_with(int digits) const;
  };

  struct Note {
    Terms all;
    Terms stored;  ///< in which a product is one term, since it is not summed in its result's type
  };

 private:
  std::vector<Note> add_up(const Call& addition, const std::vector<Expected>& storages,
                           reference::Result& result) const;

  std::set<int> added_;                     // the storages whose elements may reach an addition
  std::map<int, std::vector<Note>> notes_;  // for each of their elements; without terms if it is no sum
};

}  // namespace layoutfuzz
