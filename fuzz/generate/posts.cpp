// The part of the builder that draws post-ops.
#include <algorithm>

#include "fuzz/generate/builder.hpp"

namespace layoutfuzz {
namespace {

const Operator& any_post_op(Random& random, Operator::AsPostOp kind, int simplest) {
  std::vector<const Operator*> members;
  for (const Operator& op : operators()) {
    if (op.traits.as_post_op == kind) members.push_back(&op);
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
  const Operator& op = any_post_op(problem_, Operator::AsPostOp::binary, profile_.posts.simplest_member);
  Wish wish{broadcast_from(result),
            chance_.percent(mixed_types_) ? any_type(Types::any) : offered_or(DType::f32, dtype_),
            op.domain(1)};
  if (chance_.percent(profile_.posts.usual_layout))
    wish.layout = wish.shape == result ? step_layout(result) : "";
  return {op.name, {}, operand(wish, false).name};
}

void Builder::add_posts(const Shape& result, Fusions fusions) {
  const Profile::Posts& chances = profile_.posts;
  if (!conventional_) fusions = {.sum = true, .unary = true, .binary = true};
  const std::array weights{fusions.sum && !step_.out.empty() ? chances.sum : 0,
                           fusions.unary ? chances.unary : 0, fusions.binary ? chances.binary : 0};
  if (weights == std::array{0, 0, 0}) return;
  std::size_t left = 1 + problem_.weighted(chances.counts);
  if (!fusions.unary && !fusions.binary && problem_.percent(chances.lone_sum)) left = 1;
  for (; left > 0; --left) {
    const std::size_t kind = problem_.weighted(weights);
    if (kind == 0) {
      step_.posts.push_back({"sum", {problem_.percent(chances.unscaled_sum) ? 1 : factor()}});
    } else if (kind == 1) {
      const Operator& op = any_post_op(problem_, Operator::AsPostOp::unary, chances.simplest_member);
      if (const std::optional<Domain> domain = op.domain(0)) step_.posts.push_back(clip_into(*domain));
      step_.posts.push_back({op.name, unary_parameters(op)});
    } else {
      step_.posts.push_back(binary_post_op(result));
    }
  }
}

}  // namespace layoutfuzz
