#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>

#include "core/onednn/threadpool.hpp"
#include "core/problem/problem.hpp"

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL

#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#include "harness/executor/pool_setting.hpp"
#include "harness/executor/task_queue.hpp"

namespace layoutfuzz::executor {

// Only a release whose interface has `wait` leaves the waiting to the pool. An earlier one would block.
template <class Interface>
class ShuffledPool final : public Interface {
 public:
  static constexpr bool may_run_late = requires(Interface & pool) { pool.wait(); };

  int get_num_threads() const override { return threads; }
  bool get_in_parallel() const override { return queue.is_running(); }
  std::uint64_t get_flags() const override { return runs_late ? Interface::ASYNCHRONOUS : 0; }
  void wait() { queue.finish(); }

  void parallel_for(int tasks, const TaskQueue::Task& task) override {
    queue.add(tasks, task);
    if (!runs_late) queue.finish();
  }

  TaskQueue queue;
  bool runs_late = false;
  int threads = 1;
};

/// Gives oneDNN a pool for at most as many threads as OMP_NUM_THREADS says.
inline void ready_pool_for(const core::onednn::Problem& problem) {
  const char* given = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  const int most_threads = given != nullptr ? std::max(std::atoi(given), 1) : 1;
  using Interface = dnnl::threadpool_interop::threadpool_iface;
  static ShuffledPool<Interface> pool;
  core::onednn::threadpool = static_cast<Interface*>(&pool);
#if DNNL_VERSION_MAJOR >= 3
  dnnl_threadpool_interop_set_max_concurrency(most_threads);
#endif
  const PoolSetting setting(problem, most_threads);
  pool.queue.seed(setting.seed);
  pool.threads = setting.threads;
  pool.runs_late = ShuffledPool<Interface>::may_run_late && setting.runs_late;
}

}  // namespace layoutfuzz::executor

#else

namespace layoutfuzz::executor {

inline void ready_pool_for(const core::onednn::Problem& /*problem*/) {}

}  // namespace layoutfuzz::executor

#endif
