#include "fuzz/generate/generate.hpp"

#include <algorithm>
#include <future>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/features.hpp>

#include "fuzz/generate/profile.hpp"
#include "fuzz/generate/rules/rules.hpp"
#include "harness/subjects/builtin.hpp"
#include "harness/testing/support.hpp"
#include "triage/store/files.hpp"

namespace layoutfuzz {
namespace {

void note_shape(Features& seen, const ArrayInfo& array) {
  const Shape& shape = array.shape();
  seen.insert("rank " + std::to_string(shape.size()));
  for (const Index dim : shape) {
    if (dim <= 1) seen.insert("dim " + std::to_string(dim));
    if (dim > 1000) seen.insert("long dim");
  }
  if (shape.size() > 2) seen.insert("channels " + std::to_string(shape[1]));
}

void note_step(Features& seen, const Checker& checker, const Call& call) {
  const Step& step = call.step;
  seen.insert(step.op->name);
  if (!step.op->computes()) return;
  if (!step.out().empty()) seen.insert("req=" + std::string(request_names[static_cast<int>(step.request)]));
  if (!step.posts.empty()) seen.insert("post-op");
  if (step.names_inputs()) seen.insert("operand by name");
  for (std::size_t i = 1; i < step.results.size(); ++i) {
    const ArrayInfo& later = *call.results[i];
    seen.insert(call.makes(i)             ? "later result new"
                : later.parent != nullptr ? "later result in a view"
                                          : "later result in an array");
    if (checker.storage(later).reused) seen.insert("later result reused");
  }
  if (step.inputs.size() >= 5 && step.op->name == "sum") seen.insert("sum of many");
  for (const ArrayInfo* array : call.operands()) {
    const ArrayKind kind = kind_of(*array, checker.storage(*array), nullptr);
    seen.insert((array == call.output ? "out " : "in ") +
                std::string(array_kind_names[static_cast<int>(kind)]));
    seen.insert(std::string(name_of(array->dtype)));
    note_shape(seen, *array);
    if (array->storage == call.output->storage && !array->view.same_elements(call.output->view))
      seen.insert("partial overlap");
  }
}

// Words for all that one program each of many seeds holds. Each must be valid, also once it is printed.
// While a wanted word is missing, it takes up to ten times as many.
Features survey(const Offer& offer, std::uint64_t seeds, const std::vector<std::string>& wanted = {}) {
  Features seen;
  const auto is_complete = [&] {
    return std::all_of(wanted.begin(), wanted.end(),
                       [&](const std::string& word) { return seen.contains(word); });
  };
  for (std::uint64_t seed = 0; seed < seeds || (seed < 10 * seeds && !is_complete()); ++seed) {
    const std::string text = print(generate(offer, seed, seed % 7));
    try {
      Checker checker;
      for (const Step& step : parse(text).steps) note_step(seen, checker, checker.add(step));
    } catch (const InvalidProgram& error) {
      ADD_FAILURE() << "seed " << seed << ", line " << error.line << ": " << error.what() << "\n" << text;
    }
  }
  return seen;
}

TEST(Generate, ReachesAllThatTheCoreOffersWithValidPrograms) {
  std::vector<std::string> wanted{"dim 0", "dim 1", "long dim", "post-op", "sum of many", "partial overlap"};
  wanted.insert(wanted.end(), {"operand by name", "later result new", "later result in a view",
                               "later result in an array", "later result reused"});
  for (const Operator& op : operators()) wanted.push_back(op.name);
  for (const std::string_view name : reference::dtype_names) wanted.emplace_back(name);
  for (const std::string_view name : request_names) wanted.push_back("req=" + std::string(name));
  for (const std::string_view name : array_kind_names) {
    wanted.push_back("in " + std::string(name));
    if (name != "expanded" && name != "overlapping") wanted.push_back("out " + std::string(name));
  }
  for (int rank = 0; rank <= 6; ++rank) wanted.push_back("rank " + std::to_string(rank));
  for (const int block : {4, 8, 16, 32}) {
    for (const int beside : {-1, 0, 1}) wanted.push_back("channels " + std::to_string(block + beside));
  }
  const Features seen = survey(builtin_subjects()[0].offer, 2000, wanted);
  for (const std::string& word : wanted) EXPECT_TRUE(seen.contains(word)) << word;
}

TEST(Generate, KeepsToTheOfferOfBarePrimitivesWithValidPrograms) {
  const Offer offer = builtin_subjects()[1].offer;
  std::vector<std::string> wanted = offer.operators;
  std::erase_if(wanted, [](const std::string& name) { return !find_operator(name)->computes(); });
  const Features seen = survey(offer, 2000, wanted);
  for (const Operator& op : operators()) {
    if (!op.computes()) continue;
    EXPECT_EQ(seen.contains(op.name), offers(offer, op)) << op.name;
  }
  EXPECT_FALSE(seen.contains("f64"));
}

TEST(Generate, KeepsToChosenOperatorsAndFamilies) {
  const Features seen = survey({{"conv", "binary"}}, 400);
  for (const Operator& op : operators()) {
    if (!op.computes() || op.name == "copy") continue;
    EXPECT_EQ(seen.contains(op.name), op.name == "conv" || op.family == "binary") << op.name;
  }
}

TEST(Generate, RepeatsAStepWithAnyOneOfItsOwnKeysChanged) {
  for (const char* name : {"pool", "lrn", "softmax"}) {
    const Operator& op = *find_operator(name);
    std::set<std::string> unchanged;
    for (const Key* key = op.keys.data(); key <= op.key("dtype"); ++key) unchanged.insert(key->name);
    for (std::uint64_t seed = 0; seed < 3000 && !unchanged.empty(); ++seed) {
      std::vector<Step> steps = generate({{name}}, seed, 0).steps;
      std::erase_if(steps, [&](const Step& step) { return step.op != &op; });
      for (std::size_t i = 1; i < steps.size(); ++i) {
        if (steps[i].inputs != steps[i - 1].inputs) continue;
        std::erase_if(unchanged,
                      [&, before = steps[i - 1].keys, after = steps[i].keys](const std::string& key) {
                        auto a = before, b = after;
                        a.erase(key);
                        b.erase(key);
                        return before != after && a == b;
                      });
      }
    }
    EXPECT_EQ(unchanged, std::set<std::string>()) << name;
  }
}

TEST(Generate, GivesPaddingsAndStridesLongTails) {
  Index widest = 0, longest = 0;
  for (std::uint64_t seed = 0; seed < 3000 && (widest < 64 || longest < 8); ++seed) {
    for (const Step& step : generate({.operators = {"conv"}, .single_kernels = true}, seed, 0).steps) {
      if (step.op->name != "conv") continue;
      for (const Index pad : step.integers("pad")) widest = std::max(widest, pad);
      for (const Index stride : step.integers("stride")) longest = std::max(longest, stride);
    }
  }
  EXPECT_GE(widest, 64);
  EXPECT_GE(longest, 8);
}

TEST(Generate, LetsNoEmptyDimExcuseTheOthersFromTheirBudgets) {
  const Offer offer = builtin_subjects()[1].offer;
  Profile profile = profile_for(offer);
  profile.steps.scales = {1, 1, 1};
  profile.shapes.empty_dim = 100;
  profile.shapes.long_tail = 30;
  for (const char* name : {"conv", "deconv", "dense", "pool", "resample", "concat"}) {
    Index largest = 0;
    for (std::uint64_t seed = 0; seed < 400; ++seed) {
      Builder builder(offer, profile, {seed});
      builder.attempt([&] {
        builder.begin(*find_operator(name));
        rule_for(name)(builder);
      });
      for (const Step& step : builder.history().program().steps) {
        if (step.op->form == Form::array) largest = std::max(largest, bulk(step.integers("shape")));
      }
    }
    EXPECT_LT(largest, max_elements / 16) << name;
  }
}

TEST(Generate, RefusesAnOfferWithoutOperators) {
  EXPECT_THROW(generate({{"slice"}}, 1, 0), std::invalid_argument);
}

TEST(Generate, DependsOnItsArgumentsAlone) {
  std::vector<std::string> texts(100);
  for (std::size_t index = 0; index < texts.size(); ++index) texts[index] = print(generate({}, 5, index));
  std::async(std::launch::async, [&] {
    for (std::size_t index = texts.size(); index-- > 0;) {
      generate({{"pool"}}, 6, index);
      EXPECT_EQ(print(generate({}, 5, index)), texts[index]);
    }
  }).get();
}

TEST(Generate, GivesOtherProgramsForOtherSeedsAndIndices) {
  std::set<std::string> texts;
  for (int seed = 0; seed < 10; ++seed) {
    for (int index = 0; index < 10; ++index) texts.insert(print(generate({}, seed, index)));
  }
  EXPECT_EQ(texts.size(), 100);
}

TEST(Profiles, WeighOnlyFamiliesThatExist) {
  for (const bool bare : {false, true}) {
    for (const auto& row : profile_for({.single_kernels = bare}).steps.families) {
      EXPECT_TRUE(std::any_of(operators().begin(), operators().end(), [&](const Operator& op) {
        return op.family == row.first;
      })) << row.first;
    }
  }
}

TEST(Continued, GoesOnWithTheLiveArraysOfAProgram) {
  // Its names are those that the generator would give next, and of its storages only the first may be read.
  const std::string start =
      "x4 = array shape=2x8x3\nv5 = array shape=4\nx5 = reuse v5 shape=2x2\nv4 = array shape=3\ndrop v4\n";
  for (const SubjectType& subject : builtin_subjects()) {
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      const Program program = continued(parse(start), subject.offer, seed);
      const std::string text = print(program);
      ASSERT_TRUE(text.starts_with(start)) << text;
      ASSERT_EQ(refusal(subject.offer, parse(text)), std::nullopt) << text;
      Checker checker;
      bool goes_on = false;
      for (const Step& step : program.steps) {
        for (const ArrayInfo* operand : checker.add(step).operands())
          goes_on = goes_on || (step.op->computes() && operand->root().step < 5);
      }
      EXPECT_TRUE(goes_on) << text;
    }
  }
}

TEST(Continued, TakesProgramsOfAnyOrigin) {
  std::vector<Program> programs{{}};
  for (const char* folder : {"corpus/known", "corpus/integration", "corpus/seeds"}) {
    for (const fs::path& file : inputs_under(test::source_path(folder))) {
      if (file.stem() != "conv-gradient-huge-volume") programs.push_back(load_program(file));
    }
  }
  for (std::uint64_t index = 0; index < 100; ++index) programs.push_back(generate({}, 1, index));
  std::uint64_t seed = 0;
  for (const Offer& offer : {Offer(), builtin_subjects()[1].offer, Offer::minimal({"add"})}) {
    for (const Program& program : programs) {
      const Program longer = continued(program, offer, ++seed);
      ASSERT_TRUE(print(longer).starts_with(print(program)));
      ASSERT_GT(longer.steps.size(), program.steps.size());
      Checker checker;
      Admission admission(offer);
      std::size_t steps = 0;
      for (const Step& step : parse(print(longer)).steps) {
        const Skip skip = admission.admit(checker.add(step));
        ASSERT_TRUE(++steps <= program.steps.size() || !skip) << *skip << "\n" << print(longer);
      }
    }
  }
}

TEST(Continued, RefusesAProgramThatIsNotValid) {
  EXPECT_THROW(continued(parse("y = relu missing"), {}, 1), InvalidProgram);
}

}  // namespace
}  // namespace layoutfuzz
