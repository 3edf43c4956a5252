#pragma once

#include "core/problem/problem.hpp"

namespace layoutfuzz::executor {

/// How the pool of the threadpool runtime runs a problem, in the executor and in a reproducer.
struct PoolSetting {
  /// The primitive is made for `most_threads`, which oneDNN's header calls the maximum concurrency.
  PoolSetting(const core::onednn::Problem& problem, int most_threads)
      : seed(std::hash<std::string>()(print(problem))) {
    const core::onednn::Recipe& recipe = problem.recipe;
    const std::string_view mode = recipe.mode("threadpool");
    threads = mode == "one" ? 1 : mode == "half" ? (most_threads + 1) / 2 : most_threads;
    // oneDNN's own tests say that these do not support an asynchronous pool.
    runs_late = mode != "prompt" && !recipe.is("gemm") && !recipe.has("cell");
  }

  std::uint64_t seed;  ///< of the order of tasks
  int threads;
  bool runs_late;  ///< loops wait until the stream does
};

}  // namespace layoutfuzz::executor
