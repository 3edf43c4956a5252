#pragma once

#include <array>
#include <atomic>

#include "harness/worker/batch.hpp"
#include "harness/worker/tally.hpp"

namespace layoutfuzz {

/// What the programs of a series checked. It lies in memory that a worker shares with its supervisor, so it
/// outlives a crash.
class Journal {
 public:
  bool has_room_for(const Program& program) const;
  void add(const Program& program, const Outcome& outcome);

  /// A kernel that oneDNN lists for that operator. It takes the room of a step.
  void add_runner_up(const Operator& op, const std::string& kernel);

  /// For a program of the series that is not run.
  void pass_over();

  /// Notes a feature hash of the running program, unless an earlier one had it. For any thread.
  void note(std::uint64_t index, int step, std::uint32_t feature_hash);

  /// Adds all that was counted to `tally`, and forgets it. Gives how many programs were run or passed over.
  Index move_into(Tally& tally);
  void move_into(std::vector<Novelty>& novelties);

 private:
  // No field has an initializer, so that only the pages in use are ever touched.
  struct Entry {
    std::uint16_t op;
    bool skipped;
    bool non_plain;
    bool unchecked;
    bool tight;
    bool is_runner_up;
    std::array<std::uint16_t, array_kind_names.size()> kinds;
    std::array<char, 222> text;  // why it was skipped, or else its kernel
  };
  struct Totals {
    std::size_t entries;
    Index programs;
    Index steps;
    Index compared;
    Index left_out;
    Index passed_over;
  };

  // A program counts once `current_` names the totals that include it, whenever the writer is killed.
  std::atomic<bool> current_ = false;
  std::array<Totals, 2> totals_{};
  std::array<Entry, 1024> entries_;

  std::atomic<std::size_t> noted_ = 0;
  std::array<Novelty, 1 << 12> novelties_;
  std::array<std::uint8_t, 1 << 17>
      seen_;  // a bit for each feature hash; it starts as zeros, like all shared memory
};

}  // namespace layoutfuzz
