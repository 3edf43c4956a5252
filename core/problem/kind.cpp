#include "core/problem/kind.hpp"

#include <algorithm>
#include <array>

#include "core/problem/refuse.hpp"

namespace layoutfuzz::core::onednn {
namespace {

using enum Argument;

constexpr std::array<std::pair<Argument, std::string_view>, 18> argument_names{{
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
}};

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
