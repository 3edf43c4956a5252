#include "triage/known/graph_trigger.hpp"

#include <gtest/gtest.h>

#include "triage/known/graph_words.hpp"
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
  s = abs t spelling=method
  add y s out=y
  return y
first = call g a u w spelling=dynamic
second = call g u a w spelling=dynamic
)";

TEST(GraphTrigger, EachEditTakesItsWordAwayAndLeavesAValidProgram) {
  const Program program = parse(called_twice);
  const Failing failing(program, {.step = static_cast<int>(program.steps.size()) - 1});
  for (const std::string word : {"compiled", "called-again", "earlier-overlap", "overlap", "writes-argument",
                                 "returns-argument", "constant", "key:spelling=dynamic", "spelling=method",
                                 "step=abs", "step=identity", "step=add/overlap"}) {
    EXPECT_TRUE(is_trigger(word)) << word;
    EXPECT_TRUE(words_of_step(program).contains(word)) << word;
    const Edited edited = without_trigger(failing, word);
    ASSERT_TRUE(edited.program) << word;
    EXPECT_NO_THROW(validate(parse(print(*edited.program)))) << print(*edited.program);
    EXPECT_FALSE(words_of_step(*edited.program).contains(word)) << print(*edited.program);
  }
  EXPECT_FALSE(without_trigger(failing, "step=conv").had_trigger);
}

// Those of the last step of a graph that has these steps.
Features words_of_last(const std::string& steps) {
  std::string text =
      "a = array shape=1x2x6x6;b = array shape=1x2x6x6;graph g x y;" + steps + ";return;call g a b";
  std::ranges::replace(text, ';', '\n');
  return words_of_body(parse(text)).back();
}

TEST(GraphTrigger, WordsTellHowAStepDependsOnOthers) {
  const std::string halves = "p = slice x axis=2 begin=0 end=5;q = slice x axis=2 begin=1 end=6;";
  struct Case {
    std::string word, with, without;
  };
  for (const auto& [word, with, without] : std::vector<Case>{
           {"step=identity", "t = linear x", "t = linear x alpha=2"},
           {"step=identity", "t = flip x", "t = flip x axis=1"},
           {"step=identity", "t = shuffle x axis=2", "t = shuffle x axis=2 groups=2"},
           {"step=identity", "t = pool x kernel=1", "t = pool x kernel=3 pad=1"},
           {"step=identity", "z = fill x;t = add z y", "t = add x y"},
           {"step=overlapping-copy", halves + "t = copy p;copy t out=q", halves + "t = abs p;copy t out=q"},
           {"step=identity", "s = abs x;u = abs s;t = copy s", "s = abs x;t = copy s"},
           {"step=identity", "s = abs x;t = copy s;copy t out=s", "t = copy x;copy t out=x"},
           {"step=working-copy", "i = copy y dtype=s32;abs x out=x;t = scatter x i y",
            "i = copy y dtype=s32;t = scatter x i y"},
           {"step=self-scatter", "i = copy y dtype=s32;t = scatter x i x",
            "i = copy y dtype=s32;t = scatter x i y"},
           {"step=repeated", "s = add x y;t = add y x", "s = add x y;t = add x x"},
           {"step=update", "t = flip x axis=1;add x t out=x", "t = flip y axis=1;add x t out=x"},
           {"step=update", halves + "add q p out=q", halves + "add q q out=q"},
           {"step=abs/through=unfold", "w = unfold x size=1;abs w out=w", "w = unfold x size=1;t = abs w"},
           {"step=pool/max2d=36", "t = pool x kernel=6", "t = pool x kernel=6 mode=avg"},
           {"step=adaptive_pool/max2d=12", "t = adaptive_pool x shape=1x2x1x3",
            "t = adaptive_pool x shape=1x2x1x1"}}) {
    EXPECT_TRUE(words_of_last(with).contains(word)) << with;
    EXPECT_FALSE(words_of_last(without).contains(word)) << without;
  }
}

TEST(GraphTrigger, AnIdentityGetsAnInputOfItsOwn) {
  Program program = parse(called_twice);
  take_from_graph(program, "step=identity");
  const std::vector<Step>& steps = program.steps.back().graph->steps;
  EXPECT_EQ(print(steps[0]), "twice_x_0 = linear x alpha=2");
  EXPECT_EQ(print(steps[1]), "same = linear twice_x_0");
  EXPECT_NO_THROW(validate(program));
}

TEST(GraphTrigger, OnlyTheLaterOfTwoAliasesIsReturnedApart) {
  Program program =
      parse("a = array shape=4\ngraph g x\nt = abs x\nv = at t index=0\nreturn t x v\nb,c,d = call g a");
  EXPECT_TRUE(words_of_step(program).contains("returns-aliases"));
  take_from_graph(program, "returns-aliases");
  EXPECT_EQ(program.steps.back().graph->returned, (std::vector<std::string>{"t", "x", "returned2"}));
  EXPECT_FALSE(words_of_step(program).contains("returns-aliases"));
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
