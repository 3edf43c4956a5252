#include <gtest/gtest.h>

#include "core/onednn/observer.hpp"
#include "harness/executor/executor.hpp"

namespace layoutfuzz::executor {
namespace {

TEST(Local, WithTheLibrarysScratchpadOneWrongCallIsNotLost) {
  const Problem problem =
      core::onednn::parse_problem("eltwise eltwise_abs scratchpad=library src=f32:4:a -> dst=f32:4:a");
  for (const int wrong_call : {0, 1, 2}) {
    std::vector<float> source(4, -1), result(4);
    int calls = 0;
    // That call alone computes on another value.
    core::observer = [&](const core::Launch& /*launch*/) { source[0] = ++calls == wrong_call ? -7 : -1; };
    const std::unique_ptr<Executor> executor = local();
    ASSERT_EQ(executor->prepare(problem, {}).refusal, "");
    executor->run(
        std::vector{std::as_writable_bytes(std::span(source)), std::as_writable_bytes(std::span(result))},
        std::vector<Handle>{{0, 0}, {1, 0}});
    core::observer = nullptr;
    EXPECT_EQ(result[0], wrong_call == 0 ? 1 : 7) << "call " << wrong_call;
  }
}

}  // namespace
}  // namespace layoutfuzz::executor
