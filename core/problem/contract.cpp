#include "core/problem/contract.hpp"

#include <algorithm>
#include <map>

#include "core/problem/recurrent.hpp"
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

// Whether a row names each operand that has a tiny type, with that type.
bool names_tiny_types(const std::vector<Term>& terms, const Problem& problem) {
  const auto is_named = [&](const Operand& operand) {
    return !is_tiny(operand.desc.dtype) || operand.attribute ||
           std::any_of(terms.begin(), terms.end(), [&](const Term& term) {
             return term.argument == operand.argument && !term.types.empty();
           });
  };
  return std::all_of(problem.inputs.begin(), problem.inputs.end(), is_named) &&
         std::all_of(problem.outputs.begin(), problem.outputs.end(), is_named);
}

bool has_listed_types(const Problem& problem, Release release) {
  // The docs show these with any floats, outside the table.
  if (problem.find(Argument::dst, Attribute::Role::mx_scales) != nullptr) return true;
  const std::vector<Kind::Types>& rows = problem.recipe.kind->types;
  return std::any_of(rows.begin(), rows.end(), [&](const Kind::Types& row) {
    const std::vector<Term>& terms = terms_of(row);
    return row.since <= release && release < row.until && names_tiny_types(terms, problem) &&
           std::all_of(terms.begin(), terms.end(), [&](const Term& term) { return holds(term, problem); });
  });
}

bool is_listed(const Post& post, const Recipe& recipe, Release release) {
  const Kind::Posts& since = recipe.kind->posts;
  if (recipe.is("batch_norm") && post.algorithm != "eltwise_relu") return false;
  return release >= (post.is_sum()       ? since.sum
                     : post.is_eltwise() ? since.eltwise
                     : post.is_prelu()   ? since.prelu
                                         : since.binary);
}

bool is_listed(const Operand& attribute, const Problem& problem) {
  using enum Kind::Quantization;
  const Kind::Quantization when = problem.recipe.kind->quantization;
  const DType source = problem.inputs[0].desc.dtype;
  if (attribute.attribute->role == Attribute::Role::zero_points &&
      !is_integer(problem.target_of(attribute).desc.dtype) &&
      !(attribute.argument == Argument::dst && is_int8(source)))
    return false;
  return when == any_type || (when == narrow_source && is_int8(source)) ||
         (when == of_result && (is_int8(source) || is_int8(problem.output().dtype)));
}

// The condition of a select, as the primitive or as a post-op.
std::optional<std::string_view> undocumented_conditions(const Problem& problem, const Placer& place) {
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
    const auto& [argument, desc, attribute] = problem.inputs[i];
    const bool is_own = argument == Argument::src_2 && problem.recipe.is("select");
    if (!is_own && (argument != Argument::post || problem.post_of(i).second == 0)) continue;
    if (desc.dtype != DType::s8 || desc.dims != problem.output().dims)
      return "oneDNN's docs want a condition of s8 that is not broadcast";
    const std::optional<Place> own = place(desc), first = place(problem.inputs[0].desc);
    if (is_own && own && first && !own->layout.matches(first->layout))
      return "oneDNN's docs want a condition laid out like the first source";
  }
  return std::nullopt;
}

std::optional<std::string_view> undocumented_quantization(const Problem& problem) {
  const auto is_unlisted = [&](const Operand& x) { return x.attribute && !is_listed(x, problem); };
  if (std::any_of(problem.inputs.begin(), problem.inputs.end(), is_unlisted))
    return "oneDNN's docs list no such scales or zero points for these types";
  const auto shifts = [](const Post& post) { return post.is_sum() && post.beta != 0; };
  if (std::any_of(problem.posts.begin(), problem.posts.end(), shifts) &&
      !(is_int8(problem.inputs[0].desc.dtype) && is_integer(problem.output().dtype)))
    return "oneDNN's docs let a sum post-op have a zero point only in int8";
  return std::nullopt;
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

std::optional<std::string_view> undocumented(const Problem& problem, Release release, const Placer& place) {
  const Recipe& recipe = problem.recipe;
  if (!std::all_of(problem.posts.begin(), problem.posts.end(),
                   [&](const Post& post) { return is_listed(post, recipe, release); })) {
    return "oneDNN's docs list no such post-op for the primitive";
  }
  if (!has_listed_types(problem, release)) return "oneDNN's docs list no such types for the primitive";
  if (recipe.is("gemm")) return std::nullopt;
  if (recipe.has("cell")) return undocumented_recurrence(problem, place);
  if (release < "3.2" && scales_a_sum(problem) && !recipe.is("reorder") &&
      !is_int8(problem.inputs[0].desc.dtype))
    return "oneDNN's docs let a sum post-op have a scale only in int8";
  if (const auto reason = undocumented_quantization(problem)) return reason;
  if (const auto reason = undocumented_conditions(problem, place)) return reason;
  if (problem.find(Argument::diff_scale) != nullptr && problem.find(Argument::scale) == nullptr)
    return "oneDNN's docs give the gradient of a scale only where there is one";
  if (fuses_relu(recipe) && problem.find(Argument::diff_shift) != nullptr &&
      problem.find(Argument::shift) == nullptr)
    return "oneDNN's docs give the gradient of a shift only where there is one";
  if (recipe.is("matmul")) return undocumented_matrices(problem, place);
  if (recipe.algorithm.starts_with("lrn") && recipe.integer("size") % 2 == 0)
    return "oneDNN's docs do not say where a window of even size lies";
  // Softmax's page promises f32 for the exponentials only later. 2.6 parks them in the result.
  if (release < "3.0" && recipe.is("softmax") && problem.output().dtype == DType::bf16)
    return "oneDNN's docs promise no precision for this softmax";
  return std::nullopt;
}

bool decompresses_weights(const Problem& problem) {
  return problem.recipe.is("matmul") && !is_integer(problem.inputs[0].desc.dtype) &&
         is_integer(problem.inputs[1].desc.dtype);
}

std::string_view fpmath_of(const Problem& problem) {
  const std::string_view own = problem.recipe.mode("fpmath");
  const DType source = problem.inputs[0].desc.dtype;
  return own == "strict" && size_of(source) == 2 && decompresses_weights(problem) ? core::name_of(source)
                                                                                  : own;
}

}  // namespace layoutfuzz::core::onednn
