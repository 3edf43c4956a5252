// The generator, the mutator and the reducer keep to a subject's offer.
#include <gtest/gtest.h>

#include <layoutfuzz/harness/random.hpp>

#include "fuzz/generate/generate.hpp"
#include "fuzz/mutate/mutate.hpp"
#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {
namespace {

// Each field is narrowed or not, by chance.
Offer any_offer(std::uint64_t seed) {
  Random random(seed);
  const auto thin = [&](auto& list) { std::erase_if(list, [&](const auto&) { return random.percent(50); }); };
  Offer offer;
  if (random.percent(60))
    offer.operators = {"conv", "matmul", "eltwise", "copy", "pool", "concat", "sum", "scatter", "argmax"};
  thin(offer.operators);
  if (!offer.operators.empty()) offer.operators.emplace_back("add");
  const DType kept = random.pick(offer.dtypes);
  thin(offer.dtypes);
  offer.dtypes.push_back(kept);
  offer.layouts = {Layouts::channels_last, Layouts::permuted, Layouts::channel_blocks, Layouts::blocked};
  thin(offer.layouts);
  offer.views = Offer::everything().views;
  thin(offer.views);
  thin(offer.requests);
  for (bool* field : {&offer.mixed_types, &offer.empty_arrays, &offer.broadcasting, &offer.stepped_slices,
                      &offer.relayout, &offer.reuse, &offer.post_ops, &offer.overlapping_windows})
    *field = random.percent(50);
  offer.least_rank = random.pick({0, 0, 1, 2, 4});
  offer.most_rank = offer.least_rank + random.pick({0, 1, 3, 8});
  offer.aliasing = static_cast<Aliasing>(random.below(2));
  offer.overlap = static_cast<Overlap>(random.below(4));
  offer.single_kernels = random.percent(15);
  if (random.percent(30))
    offer.refuses = [](const Call& call) { return call.step.has("dilation") ? Skip("dilated") : Skip(); };
  return offer;
}

testing::AssertionResult keeps_to(const Offer& offer, const Program& program) {
  const Skip skip = refusal(offer, parse(print(program)));
  return skip ? testing::AssertionFailure() << *skip << "\n" << print(program) : testing::AssertionSuccess();
}

TEST(NarrowOffers, HoldTheGeneratorAndTheMutator) {
  for (std::uint64_t number = 0; number < 120; ++number) {
    const Offer offer = any_offer(number);
    Program mutant = generate({}, number, 0);
    for (std::uint64_t index = 0; index < 8; ++index) {
      const Program program = generate(offer, number, index);
      ASSERT_TRUE(keeps_to(offer, program)) << "offer " << number;
      mutant = mutate(mutant, offer, 8 * number + index);
      ASSERT_TRUE(keeps_to(offer, mutant)) << "offer " << number;
      ASSERT_TRUE(keeps_to(offer, splice(program, mutant, index, offer))) << "offer " << number;
    }
  }
}

TEST(NarrowOffers, AreUsedInFull) {
  Offer offer = Offer::minimal({"add", "relu", "conv"});
  offer.dtypes = {DType::f64, DType::s32};
  offer.layouts = {Layouts::channels_last};
  offer.views = {Form::slice, Form::reshape};
  offer.aliasing = Aliasing::loose;
  offer.requests = {Request::write, Request::inplace};
  offer.overlap = Overlap::any_input;
  std::string all;
  for (std::uint64_t index = 0; index < 200; ++index) all += print(generate(offer, 1, index));
  for (const char* word :
       {"add ", "relu ", "conv ", "f64", "s32", "acdb", "slice ", "reshape ", "req=inplace"})
    EXPECT_NE(all.find(word), std::string::npos) << word;
}

TEST(NarrowOffers, ThatLeaveNoStepAreRefusedWithTheCause) {
  EXPECT_THROW(generate({.dtypes = {}}, 1, 0), std::invalid_argument);
  try {
    generate({.operators = {"conv"}, .most_rank = 2}, 1, 0);
    ADD_FAILURE() << "a convolution of rank 2";
  } catch (const std::invalid_argument& error) {
    EXPECT_NE(std::string(error.what()).find("a rank that conv takes"), std::string::npos) << error.what();
  }
}

TEST(NarrowOffers, HoldTheReducer) {
  const Program program = parse("x = array shape=3x4x5 dtype=f64\ny = relu x");
  const layoutfuzz::Test relu_fails = [](const Program& candidate) {
    const bool fails = candidate.steps.back().op->name == "relu";
    return fails ? std::optional(Failure{.step = static_cast<int>(candidate.steps.size()) - 1})
                 : std::nullopt;
  };
  const Offer offer{.dtypes = {DType::f64}, .least_rank = 2};
  const Failing failing(program, {.step = 1});
  EXPECT_FALSE(keeps_to(offer, reduce(failing, relu_fails).program));
  EXPECT_EQ(print(reduce(failing, relu_fails, {.offer = &offer}).program.steps[0]),
            "a = array shape=1x1 dtype=f64");
}

}  // namespace
}  // namespace layoutfuzz
