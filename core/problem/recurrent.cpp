#include "core/problem/recurrent.hpp"

#include <algorithm>
#include <array>

namespace layoutfuzz::core::onednn {
namespace {

Argument gradient_of(Argument argument) { return argument_named("diff_" + std::string(name_of(argument))); }

bool is_rnn_matrix(Argument argument) {
  return argument == Argument::weights_layer || argument == Argument::weights_iter ||
         argument == Argument::weights_projection;
}

// The bits of `requantize`.
constexpr Index y_in_codes = 1, h_in_codes = 2;

Problem forward_pass(const Problem& problem) {
  using enum Argument;
  const bool is_gradient = problem.recipe.is("rnn_grad");
  Problem pass = problem;
  if (is_gradient) {
    pass.recipe.kind = &kind_named("rnn");
    pass.recipe.set("weights", Index{1});
    pass.recipe.set("propagation", Index{1});
    pass.recipe.set("gradients", Index{0});
    pass.recipe.set_mode("implementation", "first");
    std::erase_if(pass.inputs, [](const Operand& x) { return name_of(x.argument).starts_with("diff_"); });
    pass.outputs.clear();
  }
  pass.recipe.training = pass.recipe.integer("propagation") == 1;
  const Desc &x = problem.inputs[0].desc, &w = problem.inputs[1].desc;
  const Operand *projection = problem.find(weights_projection), *h = problem.find(src_iter),
                *c = problem.find(src_iter_c);
  const Index channels = projection != nullptr ? projection->desc.dims[3] : w.dims[4];
  const auto add = [&](Argument argument, DType type, const Shape& dims) {
    if (pass.find(argument) == nullptr)
      pass.outputs.push_back({argument, Desc::of(type, Layout::row_major(dims))});
  };
  const bool is_joined = static_cast<RnnDirection>(pass.recipe.integer("direction")) == RnnDirection::concat;
  add(dst, x.dtype, {x.dims[0], x.dims[1], is_joined ? 2 * channels : channels});
  // An LSTM gives both of its states, or neither.
  if (problem.find(diff_dst_iter) != nullptr || pass.find(dst_iter_c) != nullptr)
    add(dst_iter, h != nullptr ? h->desc.dtype : x.dtype, {w.dims[0], w.dims[1], x.dims[1], channels});
  if (cell_of(problem) == RnnCell::lstm && pass.find(dst_iter) != nullptr)
    add(dst_iter_c, c != nullptr ? c->desc.dtype : DType::f32, {w.dims[0], w.dims[1], x.dims[1], w.dims[4]});
  return pass;
}

Problem backward_pass(const Problem& problem, const Problem& forward) {
  Problem pass = problem;
  pass.inputs.insert(pass.inputs.end(), forward.outputs.begin(), forward.outputs.end());
  for (const Operand& x : forward.inputs) {
    if (pass.find(gradient_of(x.argument)) == nullptr)
      pass.outputs.push_back({gradient_of(x.argument), Desc::of(DType::f32, Layout::row_major(x.desc.dims))});
  }
  return pass;
}

// Sequences have their channels last, and states are in the order of their dims. Either may have gaps.
bool has_listed_order(const Operand& x, const Placer& place) {
  const std::optional<Place> found = place(x.desc);
  if (!found || name_of(x.argument).find("weights") != std::string_view::npos) return true;
  const Layout& layout = found->layout;
  const bool may_swap = layout.dims.size() == 3 && !name_of(x.argument).ends_with("attention");
  // Kernels take these two for leading dimensions, even along a dim of 1.
  if (layout.strides[layout.dims.size() - 2] < layout.dims.back() || layout.strides[0] < layout.dims.back())
    return false;
  Index least = 1;
  for (std::size_t axis = layout.dims.size(); axis-- > 0;) {
    if (layout.dims[axis] == 1) continue;
    if (layout.strides[axis] < least) return false;
    if (!may_swap || axis == 2) least = layout.strides[axis] * layout.dims[axis];
  }
  return layout.blocks.empty() && (layout.dims.back() == 1 || layout.strides.back() == 1);
}

}  // namespace

std::string cell_name(const Problem& problem) {
  const RnnCell cell = cell_of(problem);
  if (cell == RnnCell::vanilla || cell == RnnCell::lstm)
    return cell == RnnCell::lstm ? "lstm" : "vanilla_rnn";
  return std::string(cell == RnnCell::lbr_gru ? "lbr_" : "") +
         (problem.find(Argument::augru_attention) != nullptr ? "augru" : "gru");
}

std::string_view direction_name(const Problem& problem) {
  constexpr std::array names{"unidirectional_left2right", "unidirectional_right2left", "bidirectional_concat",
                             "bidirectional_sum"};
  return names.at(problem.recipe.integer("direction"));
}

std::string_view activation_name(const Problem& problem) {
  constexpr std::array names{"eltwise_tanh", "eltwise_relu", "eltwise_logistic"};
  return names.at(problem.recipe.integer("activation"));
}

std::vector<Problem> passes_of(const Problem& problem) {
  std::vector passes{forward_pass(problem)};
  if (problem.recipe.is("rnn_grad")) passes.push_back(backward_pass(problem, passes[0]));
  for (Problem& pass : passes) {
    for (Operand& x : pass.inputs) {
      if (is_rnn_matrix(x.argument) && pass.recipe.integer("weights") == 1)
        x.desc = {x.desc.dtype, x.desc.dims};
    }
  }
  return passes;
}

std::vector<Argument> described_arguments(const Problem& pass) {
  using enum Argument;
  std::vector all{src, src_iter, weights_layer, weights_iter, bias, dst, dst_iter};
  if (pass.find(augru_attention) != nullptr) all.insert(all.begin() + 2, augru_attention);
  if (cell_of(pass) == RnnCell::lstm)
    all = {src,  src_iter, src_iter_c, weights_layer, weights_iter, weights_peephole, weights_projection,
           bias, dst,      dst_iter,   dst_iter_c};
  for (std::size_t i = 0, own = all.size(); pass.recipe.is("rnn_grad") && i < own; ++i)
    all.push_back(gradient_of(all[i]));
  return all;
}

bool accumulates(const Problem& pass, Argument result) {
  return pass.recipe.integer("gradients") == 0 &&
         (result == Argument::diff_bias || name_of(result).starts_with("diff_weights"));
}

std::pair<std::vector<float>, int> weight_scales(const Problem& problem, Argument weights) {
  const Operand* matrix = problem.find(weights);
  if (matrix == nullptr) return {};
  const bool of_gates = weights == Argument::weights_layer;
  const std::vector<float>& given = problem.recipe.reals(of_gates ? "gate_scales" : "projection_scales");
  if (given.size() <= 1) return {given, 0};
  std::vector<float> all(count({matrix->desc.dims.begin() + 3, matrix->desc.dims.end()}));
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = given[i % given.size()];
  return {all, of_gates ? 24 : 8};
}

std::optional<std::string_view> undocumented_recurrence(const Problem& problem, const Placer& place) {
  const auto is_listed = [&](const Operand& x) { return has_listed_order(x, place); };
  if (!std::ranges::all_of(problem.inputs, is_listed) || !std::ranges::all_of(problem.outputs, is_listed))
    return "oneDNN's docs list no such layout for a recurrent network";
  if (is_quantized_rnn(problem) != is_int8(problem.inputs[0].desc.dtype))
    return "oneDNN's docs give a recurrent network scales just where it is int8";
  if (!is_quantized_rnn(problem)) return std::nullopt;
  for (const auto& [result, bit] : {std::pair{Argument::dst, y_in_codes}, {Argument::dst_iter, h_in_codes}}) {
    const Operand* y = problem.find(result);
    if (y != nullptr && is_int8(y->desc.dtype) != ((problem.recipe.integer("requantize") & bit) != 0))
      return "oneDNN requantizes just the results of int8";
  }
  if (static_cast<RnnDirection>(problem.recipe.integer("direction")) == RnnDirection::sum)
    return "oneDNN's docs do not say how two directions add up in int8";
  return std::nullopt;
}

}  // namespace layoutfuzz::core::onednn
