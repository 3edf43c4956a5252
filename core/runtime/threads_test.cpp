// scripts/check-threads runs these under ThreadSanitizer.
#include <latch>
#include <thread>

#include <gtest/gtest.h>

#include <layoutfuzz/core/operators.hpp>

#include "core/runtime/test_support.hpp"

namespace layoutfuzz::core::test {
namespace {

constexpr int thread_count = 4;

// What `work(id)` gives in each of several threads, which start together.
template <class Work>
std::vector<Values> in_threads(Work work) {
  std::vector<Values> results(thread_count);
  std::latch start(thread_count);
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (int id = 0; id < thread_count; ++id) {
    threads.emplace_back([&, id] {
      start.arrive_and_wait();
      results[id] = work(id);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return results;
}

TEST(Threads, ComputeOnTheirOwnArraysAndShareWeights) {
  const Array w = filled(1, {16, 16, 3, 3});
  const auto results = in_threads([&](int id) {
    const Array total = filled(0, {1, 16, 1, 1});
    for (Index round = 0; round < 50; ++round) {
      const Array x = filled(id + 1, {1, 16, 3, 3 + round % 3});
      x.relayout(round % 2 == 0 ? "aBcd8b" : "acdb");
      reduce(conv(x, w).result(), Reduction::max, {3}).into(total, Request::add);
    }
    return total.read();
  });
  for (int id = 0; id < thread_count; ++id) EXPECT_EQ(results[id], Values(16, 50 * 144 * (id + 1)));
}

// More views than the storage keeps packed forms for, so that one thread drops what another still uses.
TEST(Threads, ShareManyViewsOfOneStorageAsWeights) {
  const Array all = numbered({8, 4, 4}, "aCb2c");
  const auto results = in_threads([&](int id) {
    const Array x = filled(1, {1, 4}), total = filled(0, {1, 4});
    for (Index round = 0; round < 80; ++round)
      dense(x, all.at(0, (round + id) % 8)).into(total, Request::add);
    return total.read();
  });
  for (const Values& result : results) EXPECT_EQ(result, (Values{18400, 19680, 20960, 22240}));
}

TEST(Threads, ShareInputsAndAnOperationOnEveryPath) {
  const Array shared = numbered({4, 20, 8, 8}, "aBcd16b");
  const Operation twice = add(shared, shared);
  const auto work = [&](int id) {
    const Array out = twice.result(DType::f32, "acdb");
    sum({out, shared}, {1, static_cast<float>(id)}).into(out, Request::inplace);
    flip(shared, 1).then({Unary::relu}).into(out, Request::add);
    copy(shared.slice(1, 3, 9)).into(out.slice(1, 0, 12, 2), Request::add);
    const Array reused = Array(out.shape()).reuse({80, 64}, DType::bf16);
    copy(out).into(reused);
    return reused.read();
  };
  const auto results = in_threads(work);
  for (int id = 0; id < thread_count; ++id) EXPECT_EQ(results[id], work(id));
}

}  // namespace
}  // namespace layoutfuzz::core::test
