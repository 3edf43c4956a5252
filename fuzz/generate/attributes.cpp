// The part of the builder that draws scales, zero points and modes.
#include "harness/language/attributes.hpp"

#include <algorithm>
#include <utility>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {
namespace {

using Role = Attribute::Role;

// Products with them are exact, and neighbours differ, so a wrong index cannot hide inside a bound.
constexpr Domain powers_of_two{-2, 2, 1, true};

// The lengths of the blocks whose scales a step computes.
constexpr Index mx_block = 32, nvfp4_block = 16;

bool is_narrow(DType type) { return is_integer(type) || size_of(type) == 1; }

// Source, weights or result.
std::size_t part_of(const Operator::Quantizer& row) {
  return row.target == Attribute::of_result ? 2 : std::min(row.target, 1);
}

// Kernels take multiples of 16, or all.
Index draw_group(Random& random, Index length) {
  Shape groups{std::max<Index>(length, 1)};
  for (Index group = 2; group < length; ++group) {
    if (length % group == 0) groups.insert(groups.end(), group % 16 == 0 ? 12 : 1, group);
  }
  return random.pick(groups);
}

}  // namespace

void Builder::draw_blocks(Attribute& attribute, const Operator::Quantizer& row, const Shape& target) {
  const Profile::Attributes& chances = profile_.attributes;
  const auto rank = static_cast<int>(target.size());
  const int all = (1 << rank) - 1;
  if (!row.masks.empty() && (conventional_ || problem_.percent(80))) {
    attribute.mask = problem_.pick(row.masks) & all;
    return;
  }
  if (attribute.is_written()) {
    attribute.mask = all;
    const Index block = problem_.pick({mx_block, nvfp4_block});
    attribute.groups = {1, target.back() % block == 0 ? block : draw_group(problem_, target.back())};
    return;
  }
  const bool of_matmul = step_.op->traits.on_matrices, of_weights = of_matmul && row.target == 1;
  const auto& weights = of_weights || (!of_matmul && row.target == 0) ? chances.weight_masks
                        : row.target == 0                             ? chances.source_masks
                                                                      : chances.result_masks;
  const std::size_t pattern = rank == 0 ? 0 : problem_.weighted(weights);
  if (pattern == 1) {
    const bool by_rows = row.target == 0 && row.role == Role::scales;
    attribute.mask = 1 << (of_matmul && problem_.percent(chances.usual_axis) ? rank - (by_rows ? 2 : 1)
                                                                             : problem_.below(rank));
  } else if (pattern == 2 && rank > 1) {
    attribute.mask = problem_.percent(conventional_ ? 25 : 50) ? all : 3 << (rank - 2);
    // Along the depth of a product, and now and then along the other axis too.
    const int depth = of_weights || (!of_matmul && problem_.percent(50)) ? 0 : 1;
    attribute.groups = {1, 1};
    for (const int axis : {0, 1}) {
      if (axis == depth || problem_.percent(10))
        attribute.groups[axis] = draw_group(problem_, target[rank - 2 + axis]);
    }
  } else if (pattern != 0) {
    attribute.mask = static_cast<int>(problem_.below(all + 1));
  }
}

Wish Builder::attribute_wish(const Attribute& attribute, const Operator::Quantizer& row, const Wish& target) {
  using enum DType;
  const Profile::Attributes& chances = profile_.attributes;
  const bool has_other_type = (row.masks.empty() || !conventional_) &&
                              problem_.percent(attribute.role == Role::zero_points && row.target == 1
                                                   ? chances.narrow_zero_points
                                                   : chances.other_type[part_of(row)]);
  Wish wish{.shape = shape_for(attribute, target.shape), .dtype = f32, .domain = powers_of_two};
  if (attribute.is_written()) {
    wish = {.shape = wish.shape,
            .dtype = attribute.groups[1] == nvfp4_block ? offered_or(f8_e4m3, e8m0) : e8m0,
            .writable = true};
  } else if (attribute.role == Role::zero_points) {
    wish.dtype = has_other_type ? offered_or(problem_.pick({s8, u8, s4, u4}), s32) : s32;
    const bool is_signed = limits_of(target.dtype).low < 0,
               is_small = problem_.percent(chances.small_zero_points) || !is_int8(target.dtype);
    wish.domain = is_small ? Domain{is_signed ? -7 : 1, 7} : is_signed ? Domain{-128, 127} : Domain{0, 255};
    wish.fills_domain = true;
  } else {
    if (has_other_type)
      wish.dtype = offered_or(problem_.pick({bf16, bf16, f16, f16, e8m0, f8_e4m3, f8_e5m2}), f32);
    if (!problem_.percent(chances.powers_of_two)) wish.domain = Domain{1, 12};
  }
  if (profile_.operands.plain_parameters) {
    wish.layout = "";
    wish.contiguous = true;
    wish.whole = chance_.percent(profile_.operands.whole_parameter);
  }
  return wish;
}

bool Builder::suits(const Operator::Quantizer& row, const Wish& target) const {
  const bool of_result = row.target == Attribute::of_result,
             is_dynamic = step_.attribute(Role::mx_scales, Attribute::of_result) != nullptr;
  if (of_result && row.role != Role::output_scales && (step_.request == Request::add || is_dynamic))
    return false;
  if (row.role == Role::mx_scales) {
    return is_tiny_float(target.dtype) && limits_of(target.dtype).low < 0 && offers(offer_, DType::e8m0) &&
           step_.attribute(Role::scales, Attribute::of_result) == nullptr &&
           step_.attribute(Role::zero_points, Attribute::of_result) == nullptr;
  }
  return row.role != Role::zero_points || !conventional_ || is_integer(target.dtype);
}

void Builder::add_attributes(const Wish& result) {
  const Profile::Attributes& chances = profile_.attributes;
  const Operator::Usage& usage = step_.op->usage;
  if (usage.quantizers.empty() || !offer_.mixed_types) return;
  const std::size_t inputs = step_.inputs.size();
  const bool has_narrow =
      is_narrow(wishes_[0].dtype) || is_narrow(weights_type_.value_or(DType::f32)) ||
      (is_narrow(result.dtype) && (usage.quantizes_floats || !step_.op->traits.is_product));
  if (!problem_.percent(has_narrow                                 ? chances.of_narrow_types
                        : usage.quantizes_floats || !conventional_ ? chances.of_floats
                                                                   : 0))
    return;
  // No release has both sorts of scale.
  const bool of_output = step_.op->traits.quantized_inputs > 0 && problem_.percent(chances.output_scales);
  for (const Operator::Quantizer& row : usage.quantizers) {
    const bool of_result = row.target == Attribute::of_result, is_of_output = row.role == Role::output_scales;
    if (!of_result && static_cast<std::size_t>(row.target) >= inputs) continue;
    if (step_.op->traits.quantized_inputs > 0 && row.role != Role::zero_points && is_of_output != of_output)
      continue;
    const Wish target = of_result ? result : wishes_[row.target];
    const int chance = is_of_output || row.role == Role::mx_scales ? chances.defining
                       : step_.op->traits.is_product               ? chances.in_product[part_of(row)]
                                                                   : chances.each;
    if (!suits(row, target) || !problem_.percent(chance)) continue;
    Attribute attribute{row.role, row.target};
    draw_blocks(attribute, row, target.shape);
    this->attribute(attribute, attribute_wish(attribute, row, target));
  }
}

void Builder::add_modes() {
  const Profile::Modes& chances = profile_.modes;
  const std::array<std::pair<const char*, int>, 4> modes{{{"fpmath", chances.fpmath},
                                                          {"accumulation", chances.accumulation},
                                                          {"scratchpad", chances.library_scratchpad},
                                                          {"runtime", chances.runtime}}};
  for (const auto& [name, chance] : modes) {
    const Key* key = step_.op->key(name);
    if (key == nullptr || !key->is_drawn || !problem_.percent(chance)) continue;
    // The first choice after the default is the one that is commonly used.
    step_.set_word(
        name, key->choices[problem_.percent(40) ? 1 : problem_.between(1, std::ssize(key->choices) - 1)]);
  }
  const Key* propagation = step_.op->key("propagation");
  if (propagation != nullptr && propagation->is_mode && !step_.has("propagation") && !is_integer(dtype_) &&
      problem_.percent(2 * chances.library_scratchpad))
    step_.set_word("propagation", "training");
  if (step_.op->key("scalars") != nullptr && std::ranges::count(step_.attributes, 0, &Attribute::mask) > 0 &&
      problem_.percent(chances.library_scratchpad))
    step_.set_word("scalars", "host");
  if (chances.smaller_pool > 0 && chance_.percent(chances.smaller_pool))
    step_.set_word("threadpool", chance_.pick({"half", "one"}));
  const auto has_gaps = [&](const std::string& name) {
    const ArrayInfo& x = *history_.checker().find(name);
    return x.view.extent() > count(x.shape());
  };
  // Where offsets in bytes or in elements leave 31 or 32 bits, and where each stride does.
  if (chances.span > 0 && std::ranges::any_of(std::as_const(step_).uses(), has_gaps) &&
      chance_.percent(chances.span))
    step_.set("span", chance_.pick({29, 30, 31, 31, 32, 32, 33, 36}));
  const Attribute* zero_points = step_.attribute(Role::zero_points, 1);
  if (zero_points == nullptr || !int8_product_ || step_.op->key("reductions") == nullptr ||
      !problem_.percent(profile_.attributes.reductions))
    return;
  const Index depth = zero_points->groups.empty() ? wishes_[0].shape.back() : zero_points->groups[0];
  if (depth > 0) step_.set("reductions", Shape{problem_.percent(70) ? depth : draw_group(problem_, depth)});
}

}  // namespace layoutfuzz
