#include "core/problem/kind.hpp"

#include <algorithm>
#include <array>

#include "core/problem/refuse.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using enum Argument;

constexpr auto argument_names = std::to_array<std::pair<Argument, std::string_view>>({
    {src, "src"},
    {src_1, "src_1"},
    {weights, "weights"},
    {bias, "bias"},
    {dst, "dst"},
    {mean, "mean"},
    {variance, "variance"},
    {scale, "scale"},
    {shift, "shift"},
    {diff_src, "diff_src"},
    {diff_dst, "diff_dst"},
    {diff_weights, "diff_weights"},
    {diff_scale, "diff_scale"},
    {diff_shift, "diff_shift"},
    {multiple_src, "multiple_src"},
    {post, "post"},
    {src_2, "src_2"},
    {src_3, "src_3"},
    {weights_layer, "weights_layer"},
    {weights_iter, "weights_iter"},
    {weights_peephole, "weights_peephole"},
    {weights_projection, "weights_projection"},
    {src_iter, "src_iter"},
    {src_iter_c, "src_iter_c"},
    {augru_attention, "augru_attention"},
    {dst_iter, "dst_iter"},
    {dst_iter_c, "dst_iter_c"},
    {diff_weights_layer, "diff_weights_layer"},
    {diff_weights_iter, "diff_weights_iter"},
    {diff_weights_peephole, "diff_weights_peephole"},
    {diff_weights_projection, "diff_weights_projection"},
    {diff_src_iter, "diff_src_iter"},
    {diff_src_iter_c, "diff_src_iter_c"},
    {diff_augru_attention, "diff_augru_attention"},
    {diff_dst_iter, "diff_dst_iter"},
    {diff_dst_iter_c, "diff_dst_iter_c"},
    {diff_bias, "diff_bias"},
    {dw_weights, "dw_weights"},
    {dw_bias, "dw_bias"},
});

}  // namespace

std::string_view name_of(Argument argument) {
  return std::find_if(argument_names.begin(), argument_names.end(),
                      [&](const auto& row) { return row.first == argument; })
      ->second;
}

Argument argument_named(std::string_view name) {
  for (const auto& [argument, own] : argument_names) {
    if (own == name) return argument;
  }
  refuse(name, "argument");
}

DType dtype_named(std::string_view name) {
  for (const DType type : dtypes()) {
    if (core::name_of(type) == name) return type;
  }
  refuse(name, "type");
}

const Kind& kind_named(std::string_view name) {
  for (const Kind& kind : kinds()) {
    if (kind.name == name) return kind;
  }
  refuse(name, "kind of primitive");
}

}  // namespace layoutfuzz::core::onednn
