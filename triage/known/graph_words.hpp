#pragma once

#include <layoutfuzz/harness/features.hpp>

namespace layoutfuzz {

/// For each step of the graph that the program's last step calls, the words that `# match:` and `# trigger:`
/// may name it by. All begin with `step=`.
std::vector<Features> words_of_body(const Program& program);

}  // namespace layoutfuzz
