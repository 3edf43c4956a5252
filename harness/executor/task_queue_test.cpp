#include "harness/executor/task_queue.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace layoutfuzz::executor {
namespace {

std::vector<int> order_of_two_loops(std::uint64_t seed) {
  TaskQueue queue;
  queue.seed(seed);
  std::vector<int> order;
  for (const int first : {0, 10})
    queue.add(10, [&, first](int index, int) { order.push_back(first + index); });
  EXPECT_TRUE(order.empty());
  queue.finish();
  return order;
}

TEST(TaskQueue, RunsEachTaskOnceLateAndInTheOrderOfItsSeed) {
  std::vector<int> order = order_of_two_loops(1), all(20);
  EXPECT_EQ(order, order_of_two_loops(1));
  EXPECT_NE(order, order_of_two_loops(2));
  EXPECT_TRUE(std::ranges::is_partitioned(order, [](int task) { return task < 10; }));
  std::ranges::sort(order);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(order, all);
}

TEST(TaskQueue, RunsANestedLoopAtOnce) {
  TaskQueue queue;
  int inner = 0;
  queue.add(1, [&](int, int) {
    EXPECT_TRUE(queue.is_running());
    queue.add(3, [&](int, int) { ++inner; });
    EXPECT_EQ(inner, 3);
  });
  queue.finish();
  EXPECT_EQ(inner, 3);
  EXPECT_FALSE(queue.is_running());
}

}  // namespace
}  // namespace layoutfuzz::executor
