#include <algorithm>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/features.hpp>

#include "fuzz/generate/generate.hpp"

namespace layoutfuzz {
namespace {

void note_body(Features& seen, const Call& call) {
  std::map<int, int> copied_from;  // by storage
  std::set<int> stale;             // copies whose source has been written since
  const Call* previous = nullptr;
  for (const Call& inner : call.body) {
    const Step& step = inner.step;
    if (!step.op->computes()) continue;
    if (step.op->name == "linear" && step.keys.empty() && step.posts.empty()) seen.insert("times one");
    if (stale.contains(inner.inputs[0]->storage)) seen.insert("copy outlives a write");
    if (step.op->name == "copy" && inner.makes_output())
      copied_from[inner.output->storage] = inner.inputs[0]->storage;
    for (const auto& [copy, source] : copied_from) {
      if (!inner.makes_output() && source == inner.output->storage) stale.insert(copy);
    }
    if (previous != nullptr && previous->output == inner.output && !inner.reads_output() &&
        inner.inputs[0]->storage != inner.output->storage)
      seen.insert("dead write");
    previous = &inner;
  }
}

void note_change(Features& seen, const Call& first, const Call& later) {
  for (std::size_t i = 0; i < first.inputs.size(); ++i) {
    const ArrayInfo &before = *first.inputs[i], &now = *later.inputs[i];
    if (before.shape() != now.shape()) seen.insert("again with other shapes");
    if (before.shape() == now.shape() && before.view.strides != now.view.strides)
      seen.insert("again with other strides");
    for (std::size_t other = 0; other < i; ++other) {
      if (share_elements(now, *later.inputs[other]) && !share_elements(before, *first.inputs[other]))
        seen.insert("again with overlap");
    }
  }
}

TEST(Generate, MakesWhatPlannersGetWrong) {
  Offer offer = Offer::everything();
  offer.extensions.push_back(Extension::graphs);
  offer.graph_percent = 100;
  std::map<std::string, int> programs;
  for (std::uint64_t index = 0; index < 1000; ++index) {
    const Program program = parse(print(generate(offer, 1, index)));
    Features seen;
    Checker checker;
    std::optional<Call> first;
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      const Call call = checker.add(program.steps[step]);
      if (!call.step.graph) continue;
      seen.merge(features_of(program, step));
      note_body(seen, call);
      if (first) note_change(seen, *first, call);
      if (!first) first.emplace(call);
    }
    for (const std::string& word : seen) ++programs[word];
  }
  for (const char* word :
       {"writes-argument", "writes-local", "overlap", "returns-argument", "constant", "gradient", "in:reused",
        "in:blocked", "in:view", "times one", "copy outlives a write", "dead write",
        "again with other shapes", "again with other strides", "again with overlap"})
    EXPECT_GE(programs[word], 5) << word;
}

// What a graph for a compiler has.
void note_chains(Features& seen, const Call& call) {
  std::map<int, std::set<int>> sources;  // the storages that each was computed from
  std::map<int, const Operator*> makers;
  for (const Call& inner : call.body) {
    const Step& step = inner.step;
    if (!step.op->computes()) continue;
    const std::string& op = step.op->name;
    const ArrayInfo& x = *inner.inputs[0];
    const Operator* maker = makers[x.storage];
    if (maker != nullptr && op == "matmul") seen.insert("product of a result");
    if (maker != nullptr && maker->traits.is_product) seen.insert(step.op->family + " after a product");
    if (maker != nullptr && count(x.shape()) == 0) seen.insert("empty result goes on");
    if (op == "pool" && count(step.integers("kernel")) > 16 &&
        count(step.integers("kernel")) == count(reference::spatial(x.shape())))
      seen.insert("window of a whole image");
    if (count(x.shape()) > 10000) seen.insert("large");
    std::set<int>& own = sources[inner.output->storage];
    for (const ArrayInfo* input : inner.inputs) {
      if (input->storage == inner.output->storage) {
        if (share_elements(*input, *inner.output) && !input->view.same_elements(inner.output->view))
          seen.insert("shift");
        continue;
      }
      if (sources[input->storage].contains(inner.output->storage) && makers[input->storage] != nullptr)
        seen.insert("update through " + makers[input->storage]->name);
      own.insert(input->storage);
      own.insert(sources[input->storage].begin(), sources[input->storage].end());
    }
    if (inner.makes_output()) makers[inner.output->storage] = step.op;
    if (!inner.makes_output()) seen.insert(op + " in place");
  }
}

TEST(Generate, MakesChainsAndUpdatesForACompiler) {
  Offer offer = Offer::everything();
  offer.extensions.push_back(Extension::graphs);
  offer.graph_percent = 100;
  offer.lesser_compilations = {"none"};
  std::map<std::string, int> programs;
  for (std::uint64_t index = 0; index < 1000; ++index) {
    if (index == 500) offer.layouts.clear();
    const Program program = parse(print(generate(offer, 1, index)));
    EXPECT_EQ(refusal(offer, program), std::nullopt) << print(program);
    Features seen;
    Checker checker;
    for (const Step& step : program.steps) note_chains(seen, checker.add(step));
    for (const std::string& word : seen) ++programs[word];
  }
  for (const char* word : {"product of a result", "binary after a product", "eltwise after a product",
                           "batch_norm after a product", "empty result goes on", "window of a whole image",
                           "large", "shift", "update through flip", "update through concat",
                           "update through gather", "scatter in place", "fill in place"})
    EXPECT_GE(programs[word], 4) << word;
}

TEST(Generate, MakesNoGraphForASubjectWithoutThem) {
  for (std::uint64_t index = 0; index < 50; ++index)
    EXPECT_FALSE(generate(Offer::everything(), 1, index).has_calls());
}

}  // namespace
}  // namespace layoutfuzz
