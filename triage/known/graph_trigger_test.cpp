#include "triage/known/graph_trigger.hpp"

#include <gtest/gtest.h>

#include "triage/known/match.hpp"
#include "triage/known/trigger.hpp"

namespace layoutfuzz {
namespace {

const char* const called_twice = R"(
a = array shape=4
w = array shape=4
u = slice a begin=0 end=4
graph g x y k constant=k
  same = linear x
  t = mul same k
  s = abs t
  add y s out=y
  return y
first = call g a u w spelling=dynamic
second = call g u a w spelling=dynamic
)";

TEST(GraphTrigger, EachEditTakesItsWordAwayAndLeavesAValidProgram) {
  const Program program = parse(called_twice);
  const Failing failing(program, {.step = static_cast<int>(program.steps.size()) - 1});
  for (const std::string word :
       {"compiled", "called-again", "earlier-overlap", "overlap", "writes-argument", "returns-argument",
        "constant", "key:spelling=dynamic", "step=abs", "step=identity", "step=add/overlap"}) {
    EXPECT_TRUE(is_trigger(word)) << word;
    EXPECT_TRUE(words_of_step(program).contains(word)) << word;
    const Edited edited = without_trigger(failing, word);
    ASSERT_TRUE(edited.program) << word;
    EXPECT_NO_THROW(validate(parse(print(*edited.program)))) << print(*edited.program);
    EXPECT_FALSE(words_of_step(*edited.program).contains(word)) << print(*edited.program);
  }
  EXPECT_FALSE(without_trigger(failing, "step=conv").had_trigger);
}

TEST(GraphTrigger, WhatACutStepHasReadIsStillChecked) {
  Program program = parse(called_twice);
  take_from_graph(program, "step=abs");
  const Graph& graph = *program.steps.back().graph;
  EXPECT_EQ(graph.parameters, (std::vector<std::string>{"x", "y", "k", "s"}));
  EXPECT_EQ(graph.returned, (std::vector<std::string>{"y", "t"}));
  EXPECT_EQ(program.steps.back().results.size(), 2);
}

}  // namespace
}  // namespace layoutfuzz
