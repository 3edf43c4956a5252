#pragma once

#include "core/graph/plan.hpp"

namespace layoutfuzz::core::graph {

/// A finished plan, ready to run on one thread. Its steps hold views, and a call points those at storages.
class Runner {
 public:
  explicit Runner(const Plan& plan);

  std::size_t arena_bytes() const { return arena_bytes_; }

  /// The arguments are like those that the plan was made for. Once this has thrown, it is of no more use.
  std::vector<Array> run(std::span<const Array> arguments, std::byte* arena);

 private:
  // A slot at run time.
  struct Binding {
    Slot slot;
    std::vector<View*> views;
    std::shared_ptr<Storage> storage;
    std::weak_ptr<Storage> last_seen;  // of a constant argument, as is the next
    std::uint64_t last_version = 0;
    Buffer last_result;

    void bind(std::shared_ptr<Storage> to);
    void begin(std::byte* arena);
    void end();
  };

  struct Step {
    Node node;
    std::vector<Output> outputs;
    std::vector<Binding*> beginning;  // the locals that it is the first to use
    std::vector<Binding*> ending;     // and the last
  };

  Array own(const Array& stand_in);
  void bind_arguments(std::span<const Array> arguments);
  static void execute(Step& step);

  std::vector<Binding> bindings_;  // by slot
  std::vector<Binding*> arguments_;
  std::vector<Binding*> results_;
  std::vector<Step> steps_;
  std::vector<Array> returned_;
  std::size_t arena_bytes_;
  bool is_stale_ = true;  // the folded nodes have yet to run on the constants at hand
};

}  // namespace layoutfuzz::core::graph
