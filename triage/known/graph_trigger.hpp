#pragma once

#include <layoutfuzz/harness/features.hpp>

namespace layoutfuzz {
// The words and the triggers of a valid program whose last step is a `call` or a `grad`.

/// Beyond its features: `compiled`, `earlier-overlap`, and for each of the graph's steps `step=OPERATOR` and
/// `step=OPERATOR/FEATURE`, and `step=identity` if it changes no number.
Features words_of_graph(const Program& program);

/// Whether that pattern is about the words which `take_from_graph` knows.
bool is_graph_trigger(const std::string& pattern);

/// Edits the program so that its last call lacks that word. It need not stay valid.
void take_from_graph(Program& program, const std::string& word);

/// Takes those steps out of the last call's graph. Their results become arguments. What they read is
/// returned, unless that is in sight already.
void cut_from_graph(Program& program, const std::set<std::size_t>& cut);

}  // namespace layoutfuzz
