#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include <gtest/gtest.h>

#include <layoutfuzz/harness/oracle.hpp>
#include <layoutfuzz/harness/raw.hpp>

#include "harness/subjects/builtin.hpp"

namespace layoutfuzz::sabotage {

// The core, with hooks through which a test makes it misbehave.
class Saboteur : public Subject {
 public:
  std::function<Skip(const Call&)> before = [](const Call&) { return Skip(); };
  std::function<void(const Call&)> after;  // a step that computes or calls
  std::function<void(std::vector<double>&)> on_read;
  bool opaque = false;
  int reads = 0;
  Index inspections = 0;
  Offer offer;

  Outcome run(std::string text, Guard guard = Guard::end) {
    std::replace(text.begin(), text.end(), ';', '\n');
    return layoutfuzz::run(parse(text), *this, {.guard = guard, .offer = &offer});
  }

  // The storage of an array of the running program.
  Raw raw(const std::string& name) { return core_->inspect(*arrays_.at(name)).value(); }
  std::byte* bytes(const std::string& name) { return const_cast<std::byte*>(raw(name).data); }
  float* floats(const std::string& name) { return reinterpret_cast<float*>(bytes(name)); }

  Skip make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    arrays_[array.name] = &array;
    return core_->make(array, layout, values);
  }

  Skip apply(const Call& call) override {
    if (Skip skip = before(call)) return skip;
    core_->apply(call);
    for (const ArrayInfo* result : call.results) arrays_[result->name] = result;
    if (after && (call.step.op->computes() || call.step.op->is_call())) after(call);
    return std::nullopt;
  }

  std::optional<std::vector<double>> read(const ArrayInfo& array) override {
    ++reads;
    auto values = core_->read(array);
    if (on_read) on_read(values.value());
    return values;
  }

  std::optional<Raw> inspect(const ArrayInfo& array) override {
    ++inspections;
    return opaque ? std::nullopt : core_->inspect(array);
  }

  void clear() override { core_->clear(); }

 private:
  std::unique_ptr<Subject> core_ = builtin_subjects()[0].create("");
  std::map<std::string, const ArrayInfo*> arrays_;
};

// As in "value at step 1 in y", or "passes".
inline std::string verdict(const Outcome& outcome) {
  if (!outcome.failure) return "passes";
  const Failure& failure = *outcome.failure;
  return std::string(name_of(failure.kind)) + " at step " + std::to_string(failure.step) +
         (failure.array.empty() ? "" : " in " + failure.array);
}

class Oracle : public testing::Test {
 protected:
  // The program must pass as it is. Gives what becomes of it when each step that computes ends in `mistake`.
  Outcome with_mistake(const std::string& text, const std::function<void()>& mistake,
                       Guard guard = Guard::end) {
    subject.after = nullptr;
    EXPECT_EQ(verdict(subject.run(text, guard)), "passes") << text;
    subject.after = [&](const Call&) { mistake(); };
    Outcome outcome = subject.run(text, guard);
    subject.after = nullptr;
    return outcome;
  }

  Saboteur subject;
};

}  // namespace layoutfuzz::sabotage
