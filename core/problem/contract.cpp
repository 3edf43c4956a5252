#include "core/problem/contract.hpp"

#include <algorithm>
#include <map>

#include "core/problem/split.hpp"

namespace layoutfuzz::core::onednn {
namespace {

// One "argument=types" of a row.
struct Term {
  Argument argument;
  std::vector<DType> types;  // none for the type of the source
};

const std::vector<Term>& terms_of(const Kind::Types& row) {
  static const auto parsed = [] {
    std::map<const Kind::Types*, std::vector<Term>> all;
    for (const Kind& kind : kinds()) {
      for (const Kind::Types& types : kind.types) {
        for (const std::string_view text : split(types.row, ' ')) {
          const std::vector<std::string_view> sides = split(text, '=');
          Term& term = all[&types].emplace_back(Term{argument_named(sides[0])});
          if (sides[1] == "src") continue;
          for (const std::string_view name : split(sides[1], ',')) term.types.push_back(dtype_named(name));
        }
      }
    }
    return all;
  }();
  return parsed.at(&row);
}

bool holds(const Term& term, const Problem& problem) {
  const auto fits = [&](const Operand& operand) {
    if (operand.argument != term.argument || operand.attribute) return true;
    return term.types.empty() ? operand.desc.dtype == problem.inputs[0].desc.dtype
                              : std::count(term.types.begin(), term.types.end(), operand.desc.dtype) > 0;
  };
  return std::all_of(problem.inputs.begin(), problem.inputs.end(), fits) &&
         std::all_of(problem.outputs.begin(), problem.outputs.end(), fits);
}

bool has_listed_types(const Problem& problem, int release) {
  const std::vector<Kind::Types>& rows = problem.recipe.kind->types;
  return rows.empty() || std::any_of(rows.begin(), rows.end(), [&](const Kind::Types& row) {
           const std::vector<Term>& terms = terms_of(row);
           return row.since <= release && release < row.until &&
                  std::all_of(terms.begin(), terms.end(),
                              [&](const Term& term) { return holds(term, problem); });
         });
}

bool is_listed(const Post& post, const Recipe& recipe, int release) {
  const Kind::Posts& since = recipe.kind->posts;
  if (recipe.is("batch_norm") && post.algorithm != "eltwise_relu") return false;
  return release >= (post.is_sum() ? since.sum : post.is_eltwise() ? since.eltwise : since.binary);
}

bool scales_a_sum(const Problem& problem) {
  return std::any_of(problem.posts.begin(), problem.posts.end(),
                     [](const Post& post) { return post.is_sum() && post.alpha != 1; });
}

// Whether the elements along one of the last `axes` axes follow each other.
bool is_contiguous_at_the_end(const Layout& layout, std::size_t axes) {
  const std::size_t first = layout.dims.size() - axes;
  if (!layout.blocks.empty()) return static_cast<std::size_t>(layout.blocks.back().axis) >= first;
  for (std::size_t axis = first; axis < layout.dims.size(); ++axis) {
    if (layout.dims[axis] == 1 || layout.strides[axis] == 1) return true;
  }
  return false;
}

std::optional<std::string_view> undocumented_matrices(const Problem& problem, const Placer& place) {
  const std::optional<Place> result = place(problem.output());
  if (result && !(result->layout.blocks.empty() && is_contiguous_at_the_end(result->layout, 1)))
    return "oneDNN's docs want a matmul's result plain, with contiguous rows";
  for (const Operand& input : std::span(problem.inputs).first(2)) {
    const std::optional<Place> matrix = place(input.desc);
    if (matrix && !is_contiguous_at_the_end(matrix->layout, 2))
      return "oneDNN's docs want a matmul's inputs with contiguous rows or columns";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> undocumented(const Problem& problem, int release, const Placer& place) {
  const Recipe& recipe = problem.recipe;
  if (!std::all_of(problem.posts.begin(), problem.posts.end(),
                   [&](const Post& post) { return is_listed(post, recipe, release); })) {
    return "oneDNN's docs list no such post-op for the primitive";
  }
  if (!has_listed_types(problem, release)) return "oneDNN's docs list no such types for the primitive";
  if (release < 30200 && scales_a_sum(problem) && !recipe.is("reorder") &&
      !is_int8(problem.inputs[0].desc.dtype))
    return "oneDNN's docs let a sum post-op have a scale only in int8";
  if (recipe.is("matmul")) return undocumented_matrices(problem, place);
  if (recipe.is("lrn") && recipe.integer("size") % 2 == 0)
    return "oneDNN's docs do not say where a window of even size lies";
  if (recipe.is("pool_grad") && problem.output().dtype == DType::bf16)
    return "oneDNN's docs let this gradient add up in bf16";
  // Softmax's page promises f32 for the exponentials only later. 2.6 parks them in the result.
  if (release < 30000 && recipe.is("softmax") && problem.output().dtype == DType::bf16)
    return "oneDNN's docs promise no precision for this softmax";
  return std::nullopt;
}

bool decompresses_weights(const Problem& problem) {
  return problem.recipe.is("matmul") && !is_int8(problem.inputs[0].desc.dtype) &&
         is_int8(problem.inputs[1].desc.dtype);
}

}  // namespace layoutfuzz::core::onednn
