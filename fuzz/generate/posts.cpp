// The part of the builder that draws post-ops.
#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {
namespace {

const Operator& any_post_op(Random& random, const Offer& offer, Operator::AsPostOp kind, int simplest) {
  std::vector<const Operator*> members;
  for (const Operator& op : operators()) {
    if (op.traits.is_extension && !offers(offer, Extension::post_ops)) continue;
    if (op.traits.as_post_op == kind && op.family != "prelu") members.push_back(&op);
  }
  return *(random.percent(simplest) ? members[0] : random.pick(members));
}

// Brings any result into the domain of the post-op that follows. Each such domain holds 0.5 to 1.
PostOp clip_into(const Domain& domain) {
  return {"clip", {0.5, static_cast<double>(std::min<Index>(domain.high, 6))}};
}

}  // namespace

std::vector<double> Builder::unary_parameters(const Operator& op) {
  std::vector<double> parameters = default_parameters(op.name);
  if (problem_.percent(profile_.operands.drawn_parameters))
    std::generate(parameters.begin(), parameters.end(), [&] { return factor(); });
  if (op.traits.ordered_parameters) std::sort(parameters.begin(), parameters.end());
  return parameters;
}

PostOp Builder::binary_post_op(const Shape& result) {
  const bool extended = offers(offer_, Extension::post_ops);
  if (extended && problem_.percent(profile_.posts.select)) return select_post_op(result);
  const bool is_prelu =
      extended && (step_.op->traits.is_product || !conventional_) && problem_.percent(profile_.posts.prelu);
  const Operator& op =
      is_prelu ? *find_operator("prelu")
               : any_post_op(problem_, offer_, Operator::AsPostOp::binary, profile_.posts.simplest_member);
  Wish wish{broadcast_from(result),
            chance_.percent(mixed_types_) ? any_type(Types::any) : offered_or(DType::f32, dtype_),
            op.domain(1)};
  if (chance_.percent(profile_.posts.usual_layout))
    wish.layout = is_prelu               ? offered_or_row_major(channels_last_tag(wish.shape.size()))
                  : wish.shape == result ? step_layout(result)
                                         : "";
  return {op.name, {}, operand(wish, false).name};
}

PostOp Builder::select_post_op(const Shape& result) {
  const Wish other{.shape = broadcast_from(result), .dtype = offered_or(DType::f32, dtype_), .layout = ""};
  const std::string name = operand(other, false).name;
  return {"select",
          {},
          name,
          operand(condition_wish(conventional_ ? result : broadcast_from(result)), false).name};
}

PostOp Builder::sum_post_op() {
  const Profile::Posts& chances = profile_.posts;
  PostOp sum{"sum", {problem_.percent(chances.unscaled_sum) ? 1 : factor()}};
  const DType own = history_.checker().find(step_.out())->dtype;
  if (!offers(offer_, Extension::post_ops) || !is_integer(own)) return sum;
  if (problem_.percent(chances.shifted_sum)) sum.parameters.push_back(problem_.pick({-7, -1, 1, 3, 128}));
  if (is_int8(own) && problem_.percent(chances.retyped_sum))
    sum.old_type = own == DType::s8 ? DType::u8 : DType::s8;
  return sum;
}

void Builder::add_posts(const Shape& result, Fusions fusions) {
  const Profile::Posts& chances = profile_.posts;
  if (!conventional_) fusions = {.sum = true, .unary = true, .binary = true};
  const std::array weights{fusions.sum && !step_.out().empty() ? chances.sum : 0,
                           fusions.unary ? chances.unary : 0, fusions.binary ? chances.binary : 0};
  if (weights == std::array{0, 0, 0}) return;
  std::size_t left = 1 + problem_.weighted(chances.counts);
  if (!fusions.unary && !fusions.binary && problem_.percent(chances.lone_sum)) left = 1;
  for (; left > 0; --left) {
    const std::size_t kind = problem_.weighted(weights);
    if (kind == 0) {
      step_.posts.push_back(sum_post_op());
    } else if (kind == 1) {
      const Operator& op = any_post_op(problem_, offer_, Operator::AsPostOp::unary, chances.simplest_member);
      if (const std::optional<Domain> domain = op.domain(0)) step_.posts.push_back(clip_into(*domain));
      step_.posts.push_back({op.name, unary_parameters(op)});
    } else {
      step_.posts.push_back(binary_post_op(result));
    }
  }
}

}  // namespace layoutfuzz
