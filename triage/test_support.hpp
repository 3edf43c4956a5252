#pragma once

#include <cmath>

#include "triage/summary.hpp"

namespace layoutfuzz::test {

/// Every member has a value of its own, and none has its default.
inline Finding sample_finding(const std::string& signature = "onednn binary value jit:uni out:permuted") {
  return {.signature = signature,
          .subject = "onednn",
          .fault = "some-fault",
          .op = "add",
          .failure = {.kind = FindingKind::bystander,
                      .step = 1,
                      .kernel = "jit:avx2",
                      .message = "3 of 6 elements of 'y' are wrong",
                      .array = "y",
                      .shape = {2, 3},
                      .elements = {{{0, 1}, 0.1F, std::nan(""), 0.25},
                                   {{1, 0}, HUGE_VAL, -HUGE_VAL, HUGE_VAL},
                                   {{1, 2}, 0.1, -7, 0}},
                      .bad_elements = 3,
                      .map = ".x.x.x",
                      .operands = {{"x", "u8", {2, 3}, {4, 1}, 5, {4, 4}, "ba"}},
                      .undocumented = "u8 with bf16"},
          .features = {"out:permuted"},
          .program = "x = array shape=2x3\ny = add x x layout=ba\nread y\n",
          .original_program = "x = array shape=4x6\ny = add x x layout=ba\n",
          .origin = {"given.lf", UINT64_MAX, 17},
          .count = 4,
          .reproduced = 2,
          .attempts = 3,
          .guard = Guard::start,
          .environment = {"3.12.1", "avx2", 2, "A CPU"},
          .trials = {{"--isa sse41", Result::pass()}},
          .replay = "layoutfuzz replay elsewhere/finding.json",
          .seconds = 1.5};
}

inline Summary sample_summary(std::vector<Finding> findings = {sample_finding()}) {
  return {.subject = "onednn",
          .fault = "some-fault",
          .seed = 7,
          .environment = sample_finding().environment,
          .seconds = 2.5,
          .tally = {.programs = 100,
                    .steps = 900,
                    .skipped = 11,
                    .unchecked = 12,
                    .compared = 5000,
                    .operators = {{"add", {50, 20, 30, 9, 8, {{"plain", 60}, {"blocked", 6}}}}},
                    .kernels = {{"binary jit:avx2", 30}},
                    .skip_reasons = {{"unimplemented", 11}},
                    .left_out = 13,
                    .tight = 14},
          .findings = std::move(findings),
          .no_longer_fail = {"old-bug"}};
}

}  // namespace layoutfuzz::test
