#pragma once

#include <layoutfuzz/harness/features.hpp>

namespace layoutfuzz {

/// The program with the steps of the graph that its last step calls in that step's place, and no gradients.
Program with_body_inlined(const Program& program);

/// For each step of the graph that the program's last step calls, the words that `# match:` and `# trigger:`
/// may name it by. All begin with `step=`.
std::vector<Features> words_of_body(const Program& program);

}  // namespace layoutfuzz
