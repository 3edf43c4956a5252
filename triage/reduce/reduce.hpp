#pragma once

#include <functional>

#include <layoutfuzz/harness/offer.hpp>
#include <layoutfuzz/harness/outcome.hpp>

#include "triage/key.hpp"

namespace layoutfuzz {

/// A program that ends with its failing step, and how that fails.
struct Failing {
  Program program;
  Failure failure;

  Failing(Program whole, Failure how);
  const Step& step() const { return program.steps.back(); }
};

/// Runs a valid program, and gives its failure if it has one.
using Test = std::function<std::optional<Failure>(const Program&)>;

/// With the features of its step.
FailureKey key_of(const Failing& failing);

/// Whether two fail in the same way: the same kind, in the same family of operators, and with `by_kernel`
/// in the same kernel. `a` may lie outside the library's documented table only if `b` does.
bool fails_alike(const Failing& a, const Failing& b, bool by_kernel);

struct ReduceOptions {
  bool by_kernel = false;
  double seconds = 20;  ///< after which it gives the best so far
  Limits limits;
  const Offer* offer = nullptr;  ///< a program that keeps to it goes on doing so
};

/// The simplest program that it finds to fail alike, or without a call whose steps fail one by one too. Once
/// that is found, and unless `by_kernel` is set, the failing operator gives way to a copy or a read if that
/// fails with the same kind on the same operand: the bug then lies in the way to all operators, not in this
/// one.
Failing reduce(Failing failing, const Test& test, const ReduceOptions& options = {});

/// Every valid and simpler program that one pass makes of `program`, for shrinkers that do their own search.
std::vector<Program> simplifications(const Program& program);

}  // namespace layoutfuzz
