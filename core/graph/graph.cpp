// A call finds its plan, or makes one, and runs it.
#include <algorithm>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/graph/passes.hpp"
#include "core/graph/runner.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core {
namespace graph {
namespace {

constexpr std::size_t most_plans = 32;

// What is asked of a graph.
struct Entry {
  std::span<const Array> arrays;  // the arguments, then the seeds
  std::size_t arguments = arrays.size();
  const std::vector<std::size_t>* of = nullptr;  // null unless it is a gradient
};

// All that a plan depends on. A storage's layout always has a tag.
void add_entry(onednn::Words& key, const Entry& entry) {
  key.add(onednn::thread_count(), entry.arguments, entry.of != nullptr);
  if (entry.of != nullptr) key.add_list(*entry.of);
  for (const Array& x : entry.arrays) {
    const Memory& memory = storage_of(x).memory;
    const View& view = x.view();
    const std::size_t place = &x - entry.arrays.data(), first = first_in_storage(entry.arrays, x);
    key.add(first != place && faulty(Fault::plan_key_aliasing) ? place : first);
    key.add(view.dtype, view.read_only, memory.dtype);
    key.add_list(view.shape);
    if (!covers(x) && faulty(Fault::plan_key_strides)) {
      key.add(count(memory.layout.dims));
    } else {
      key.add(view.offset);
      key.add_list(view.strides);
      key.add_list(memory.layout.dims);
      key.add_text(memory.layout.tag);
    }
  }
}

void check_places(const char* what, std::span<const std::size_t> places, std::size_t arguments) {
  for (const std::size_t place : places) {
    if (place >= arguments) {
      throw Error("graph", std::string(what) + " names parameter " + std::to_string(place) +
                               ", but there are " + std::to_string(arguments) + " arguments");
    }
  }
}

std::vector<Array> joined(std::span<const Array> arguments, std::span<const Array> seeds) {
  std::vector<Array> all(arguments.begin(), arguments.end());
  all.insert(all.end(), seeds.begin(), seeds.end());
  return all;
}

}  // namespace

// A call takes its plan and an arena out of here while it runs, so no other call shares them.
class Plans {
 public:
  Plans(Graph::Body body, std::vector<std::size_t> constants)
      : body_(std::move(body)), constants_(std::move(constants)) {}

  Plan make(const Entry& entry) const {
    check_places("the list of constants", constants_, entry.arguments);
    Plan plan;
    const std::vector<Array> arrays = add_arguments(plan, entry.arrays, constants_);
    if (entry.of != nullptr) {
      check_places("the gradient", *entry.of, entry.arguments);
      const std::span all(arrays);
      plan.returned =
          trace_gradient(plan, body_, all.first(entry.arguments), *entry.of, all.subspan(entry.arguments));
    } else {
      Trace trace(plan);
      plan.returned = body_(trace, arrays);
    }
    for (const Array& x : plan.returned) plan.slot(x).is_returned = true;
    for (const auto pass :
         {remove_dead_writes, remove_identities, fold_constants, schedule_late, choose_kernels, fuse_post_ops,
          run_in_place, choose_kernels, keep_packed_constants, place_in_arena})
      pass(plan);
    return plan;
  }

  std::vector<Array> run(const Entry& entry) {
    std::list<Cached> taken = take(entry);
    Runner& runner = taken.front().runner;
    Arena arena = take_arena(runner.arena_bytes());
    std::vector<Array> results = runner.run(entry.arrays, arena.buffer.get());
    const std::lock_guard lock(mutex_);
    arenas_.push_back(std::move(arena));
    cached_.splice(cached_.begin(), taken);
    if (cached_.size() > most_plans) cached_.pop_back();
    return results;
  }

 private:
  struct Cached {
    std::thread::id thread;  // a primitive is for one
    onednn::Words key;
    Runner runner;
  };
  struct Arena {
    Buffer buffer;
    std::size_t bytes = 0;
  };

  std::list<Cached> take(const Entry& entry) {
    thread_local onednn::Words key;  // keeps its memory
    key.clear();
    add_entry(key, entry);
    const std::thread::id thread = std::this_thread::get_id();
    std::list<Cached> taken;
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        cached_, [&](const Cached& one) { return one.thread == thread && one.key == key; });
    if (found != cached_.end()) {
      taken.splice(taken.end(), cached_, found);
    } else {
      lock.unlock();
      // The key is copied first, since the body may call another graph.
      taken.push_back({thread, key, Runner(make(entry))});
    }
    return taken;
  }

  Arena take_arena(std::size_t bytes) {
    Arena arena;
    if (const std::lock_guard lock(mutex_); !arenas_.empty()) {
      arena = std::move(arenas_.back());
      arenas_.pop_back();
    }
    if (arena.buffer && arena.bytes >= bytes) return arena;
    arena = {};
    return {allocate(bytes), bytes};
  }

  const Graph::Body body_;
  const std::vector<std::size_t> constants_;
  std::mutex mutex_;
  std::list<Cached> cached_;  // the latest first
  std::vector<Arena> arenas_;
};

}  // namespace graph

Graph::Graph(Body body, std::vector<std::size_t> constants) {
  if (!body) throw Error("graph", "it has no body");
  plans_ = std::make_shared<graph::Plans>(std::move(body), std::move(constants));
}

std::vector<Array> Graph::call(const std::vector<Array>& arguments) const { return plans_->run({arguments}); }

std::vector<Array> Graph::grad(const std::vector<Array>& arguments, const std::vector<std::size_t>& of,
                               const std::vector<Array>& seeds) const {
  return plans_->run({graph::joined(arguments, seeds), arguments.size(), &of});
}

std::string Graph::plan(const std::vector<Array>& arguments) const {
  return print(plans_->make({arguments}));
}

std::string Graph::plan(const std::vector<Array>& arguments, const std::vector<std::size_t>& of,
                        const std::vector<Array>& seeds) const {
  return print(plans_->make({graph::joined(arguments, seeds), arguments.size(), &of}));
}

}  // namespace layoutfuzz::core
