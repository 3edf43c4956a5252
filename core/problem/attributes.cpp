#include "core/problem/attributes.hpp"

#include <algorithm>

namespace layoutfuzz::core::onednn {
namespace {

using Role = Attribute::Role;

bool is_first_split(const Shape& whole, const Shape& split) {
  return !whole.empty() && split.size() == whole.size() + 1 && split[0] * split[1] == whole[0] &&
         std::equal(whole.begin() + 1, whole.end(), split.begin() + 2);
}

// The mask over the result of a product whose scales have that mask over its source or its weights.
std::optional<int> over_result(const Problem& problem, const Operand& scales) {
  const int mask = scales.attribute->mask;
  if (mask == 0 || problem.recipe.is("reorder")) return mask;
  if (scales.argument != Argument::weights) return std::nullopt;
  const std::size_t rank = problem.target_of(scales).desc.dims.size();
  if (problem.recipe.is("matmul")) return mask == 1 << (rank - 1) ? std::optional(mask) : std::nullopt;
  const bool has_groups = !problem.recipe.is("dense") && rank > problem.output().dims.size();
  return mask == (has_groups ? 3 : 1) ? std::optional(2) : std::nullopt;
}

// 2.6 has one scale for a result, which multiplies it after the bias and before the post-ops.
std::optional<ReleaseAttribute> attribute_for_release_2(const Problem& problem, const Operand& operand) {
  const Attribute& attribute = *operand.attribute;
  const Recipe& recipe = problem.recipe;
  const DType usual = attribute.role == Role::zero_points ? DType::s32 : DType::f32;
  if (!attribute.groups.empty() || operand.desc.dtype != usual || attribute.role > Role::output_scales)
    return std::nullopt;
  if (attribute.role == Role::zero_points || recipe.is("binary"))
    return ReleaseAttribute{operand.argument, attribute};
  const auto scales = [](const Operand& x) { return x.attribute && x.attribute->role != Role::zero_points; };
  if (std::count_if(problem.inputs.begin(), problem.inputs.end(), scales) > 1) return std::nullopt;
  std::optional<int> mask = attribute.mask;
  if (attribute.role == Role::scales) {
    const bool commutes =
        operand.argument != Argument::dst && problem.find(Argument::bias) == nullptr && !recipe.is("concat");
    mask = commutes ? over_result(problem, operand) : std::nullopt;
  }
  if (!mask) return std::nullopt;
  return ReleaseAttribute{
      Argument::dst, {Role::output_scales, *mask}, !recipe.is("matmul") && !recipe.is("reorder")};
}

Release first_release(DType type) {
  if (type == DType::f4_e2m1) return "3.7";
  return type == DType::e8m0 ? "3.6" : has_four_bits(type) ? "3.5" : is_tiny(type) ? "3.4" : always;
}

Release first_release(const Operand& operand) {
  const Release of_type = first_release(operand.desc.dtype);
  if (operand.argument == Argument::scale && operand.desc.dtype != DType::f32)
    return std::max<Release>(of_type, "3.4");
  if (!operand.attribute) return of_type;
  const Role role = operand.attribute->role;
  if (role == Role::mx_scales || role == Role::reductions) return role == Role::mx_scales ? "3.11" : "3.10";
  const bool is_usual = operand.attribute->groups.empty() &&
                        operand.desc.dtype == (role == Role::zero_points ? DType::s32 : DType::f32);
  return std::max(of_type, is_usual ? always : "3.5");
}

Release first_with_algorithm(std::string_view name) { return name == "eltwise_hardsigmoid" ? "2.7" : always; }

}  // namespace

std::optional<Attribute> seen_under(Attribute attribute, const Shape& from, const Shape& to) {
  int& mask = attribute.mask;
  if (mask == 0 || from == to) return attribute;
  if (to.size() > from.size() && with_rank(from, to.size()) == to) {
    mask <<= to.size() - from.size();
  } else if (is_first_split(from, to) && attribute.groups.empty()) {
    mask = mask << 1 | (mask & 1);
  } else if (is_first_split(to, from) && attribute.groups.empty() && (mask & 1) == (mask >> 1 & 1)) {
    mask >>= 1;
  } else {
    return std::nullopt;
  }
  return attribute;
}

std::optional<ReleaseAttribute> attribute_for_release(Release release, const Problem& problem,
                                                      const Operand& attribute) {
  const Recipe& recipe = problem.recipe;
  const Role role = attribute.attribute->role;
  // A reorder's own numbers take the same places.
  if (recipe.is("reorder") && (recipe.real("scale") != 1 || recipe.integer("zero_point") != 0))
    return std::nullopt;
  if (release < "3.0") return attribute_for_release_2(problem, attribute);
  if (release < first_release(attribute)) return std::nullopt;
  const bool is_on_host =
      recipe.mode("scalars") == "host" && attribute.attribute->mask == 0 && role <= Role::output_scales;
  if (role != Role::output_scales)
    return ReleaseAttribute{attribute.argument, *attribute.attribute, false, is_on_host};
  if (recipe.kind->quantization != Kind::Quantization::of_result) return std::nullopt;
  return ReleaseAttribute{Argument::src,
                          {Role::scales, attribute.attribute->mask, attribute.attribute->groups},
                          false,
                          is_on_host};
}

Release first_release(const Recipe& recipe) {
  return std::max(recipe.kind->since, first_with_algorithm(recipe.algorithm));
}

Release first_release(const Problem& problem) {
  const Recipe& recipe = problem.recipe;
  Release first = first_release(recipe);
  if (recipe.is("gemm")) return first;
  if (recipe.is("rnn_grad") && recipe.integer("gradients") == 1) first = "3.2";
  for (const std::vector<Operand>* operands : {&problem.inputs, &problem.outputs}) {
    for (const Operand& operand : *operands) first = std::max(first, first_release(operand));
  }
  for (const Post& post : problem.posts)
    first = std::max(first, post.is_select() ? "3.9" : first_with_algorithm(post.algorithm));
  if (!recipe.has_modes()) return first;
  return std::max({first, recipe.mode("scalars") == "host" ? "3.10" : always,
                   recipe.mode("accumulation") != "strict" ? "3.4" : always,
                   recipe.mode("fpmath") == "tf32" ? "3.0" : always});
}

int runtime_mask(const Problem& problem, const Operand& operand) {
  const std::string_view letters = problem.recipe.mode("runtime");
  const auto rank = static_cast<int>(operand.desc.dims.size());
  if (letters == "none" || operand.attribute) return 0;
  if (letters == "all") return (1 << rank) - 1;
  if (rank < 2) return 0;
  const auto bits = [&](char letter, int mask) {
    return letters.find(letter) != std::string_view::npos ? mask : 0;
  };
  const Argument argument = operand.argument;
  const int mask = bits('b', (1 << (rank - 2)) - 1) |
                   bits(argument == Argument::weights ? 'k' : 'm', 1 << (rank - 2)) |
                   bits(argument == Argument::src ? 'k' : 'n', 1 << (rank - 1));
  // What a bias or a post-op's operand broadcasts along stays 1.
  return argument == Argument::bias || argument == Argument::post ? mask & mask_of(operand.desc.dims) : mask;
}

std::size_t start_of_compensation(const Desc& desc) { return (desc.layout->span() + 3) / 4 * 4; }

std::vector<std::int32_t> compensation_of(const Desc& desc, const std::byte* data) {
  const Layout& layout = *desc.layout;
  std::vector<std::int32_t> sums;
  for (const auto& [mask, factor] :
       {std::pair{desc.compensation.for_signed_source, -128}, {desc.compensation.for_zero_point, -1}}) {
    if (mask == 0) continue;
    // The offset of each element of the first row, with the place of its sum among those of the padded dims.
    std::vector<std::pair<Index, Index>> elements{{0, 0}};
    Index places = 1;
    for (std::size_t axis = layout.dims.size(); axis-- > 1;) {
      const Index stride = (mask >> axis & 1) != 0 ? places : 0, inner = std::ssize(elements),
                  block = layout.block_of(axis);
      elements.resize(inner * layout.dims[axis]);
      for (Index index = 1; index < layout.dims[axis]; ++index) {
        const Index offset = layout.offset(axis, index);
        for (Index i = 0; i < inner; ++i)
          elements[index * inner + i] = {elements[i].first + offset, elements[i].second + index * stride};
      }
      if (stride > 0) places *= (layout.dims[axis] + block - 1) / block * block;
    }
    const Index first = std::ssize(sums), block = layout.block_of(0), stride = (mask & 1) * places;
    sums.resize(first + (stride > 0 ? (layout.dims[0] + block - 1) / block * block * places : places));
    for (Index row = 0; row < layout.dims[0]; ++row) {
      const Index start = layout.offset(0, row);
      for (const auto& [offset, place] : elements)
        sums[first + row * stride + place] += factor * std::to_integer<std::int8_t>(data[start + offset]);
    }
  }
  return sums;
}

}  // namespace layoutfuzz::core::onednn
