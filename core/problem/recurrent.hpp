// What it takes to run a problem of the kinds "rnn" and "rnn_grad". Their words are parameters, which hold
// the place of the language's word.
#pragma once

#include "core/problem/contract.hpp"

namespace layoutfuzz::core::onednn {

enum class RnnCell { vanilla, lstm, gru, lbr_gru };
enum class RnnDirection { left2right, right2left, concat, sum };

inline RnnCell cell_of(const Problem& problem) {
  return static_cast<RnnCell>(problem.recipe.integer("cell"));
}

/// oneDNN's names, without "dnnl_". That of the cell starts those of its functions, as "lbr_augru" does.
std::string cell_name(const Problem& problem);
std::string_view direction_name(const Problem& problem);
std::string_view activation_name(const Problem& problem);

/// The primitives that run a problem, in order: a gradient takes its workspace from a forward pass.
///
/// Each has all the arguments that oneDNN wants. One that the problem lacks is a row-major temporary, which
/// the passes share. Weights that are open in a pass are packed for it.
std::vector<Problem> passes_of(const Problem& problem);

/// The arguments whose descriptors oneDNN's function for that pass takes, in order. Some may be absent.
std::vector<Argument> described_arguments(const Problem& pass);

/// Whether that pass adds to that result, which so must start from zeros.
bool accumulates(const Problem& pass, Argument result);

/// The scales of int8 weights as oneDNN takes them, with their mask. No scales if there are no such weights.
std::pair<std::vector<float>, int> weight_scales(const Problem& problem, Argument weights);

inline bool is_quantized_rnn(const Problem& problem) {
  return problem.recipe.is("rnn") && problem.recipe.real("data_scale") != 0;
}

/// The part of `undocumented` that is about these kinds.
std::optional<std::string_view> undocumented_recurrence(const Problem& problem, const Placer& place);

}  // namespace layoutfuzz::core::onednn
