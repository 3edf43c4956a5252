#pragma once

#include <array>
#include <atomic>

#include "reports/summary.hpp"

namespace layoutfuzz {

/// What the programs of a series checked. It lies in memory that a worker shares with its supervisor, so it
/// outlives a crash.
class Journal {
 public:
  bool has_room_for(const Program& program) const;
  void add(const Program& program, const Outcome& outcome);

  /// Adds all that was noted to `tally`, and forgets it.
  void move_into(Tally& tally);

 private:
  // No field has an initializer, so that only the pages in use are ever touched.
  struct Entry {
    std::uint16_t op;
    bool skipped;
    bool non_plain;
    bool unchecked;
    bool tight;
    std::array<std::uint16_t, array_kind_names.size()> kinds;
    std::array<char, 222> text;  // why it was skipped, or else its kernel
  };
  struct Totals {
    std::size_t entries;
    Index programs;
    Index steps;
    Index compared;
    Index left_out;
  };

  // A program counts once `current_` names the totals that include it, whenever the writer is killed.
  std::atomic<bool> current_ = false;
  std::array<Totals, 2> totals_{};
  std::array<Entry, 1024> entries_;
};

}  // namespace layoutfuzz
