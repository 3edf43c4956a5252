#include "audit/import/readers.hpp"

#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/fields.hpp"

namespace layoutfuzz::imports {
namespace {

using dnn::Problem;
using dnn::Recipe;
using enum dnn::Argument;

// The letters of the spatial dims. Before 2.3 a line has a height even where the tag shows that there is
// none.
std::string_view spatial_axes(const Description& d) {
  std::size_t rank = std::ranges::count_if(std::string_view("dhw"), [&](char axis) {
    return d.sizes.contains({'i', axis});
  });
  if (rank == 2 && !d.kernel.empty() && tag_rank(source(d).tag) == 3 && d.size("ih") == 1) rank = 1;
  return std::string_view("dhw").substr(3 - rank);
}

}  // namespace

const Memory& source(const Description& d) { return d.memory({"src", "data"}); }
const Memory& result(const Description& d) { return d.memory({"dst", "data", "src"}); }
Memory gradient(const Description& d) {
  return laid_out_like(d.memory({"diff_dst", "diff", "dst", "src"}), source(d));
}

float real_size(const Description& d, const char* name, float otherwise) {
  return d.sizes.contains(name) ? static_cast<float>(d.sizes.at(name)) : otherwise;
}

std::string algorithm_among(const Description& d, std::string_view known) {
  if (!is_among(d.needed("alg"), known))
    throw Unrunnable{"the language has no algorithm " + d.needed("alg").substr(0, 60)};
  return d.needed("alg");
}

Shape spatial(const Description& d, char what, Shape leading, std::optional<Index> otherwise) {
  for (const char axis : spatial_axes(d)) leading.push_back(d.size({what, axis}, otherwise));
  return leading;
}

Shape image(const Description& d) {
  return d.shapes.empty() ? spatial(d, 'i', {d.size("mb"), d.size("ic")}) : d.shape(0);
}

Problem unary(Description& d, Recipe recipe, const Shape& from, const Shape& to) {
  return {std::move(recipe), {{src, input_desc(source(d), from, d)}}, {{dst, output_desc(result(d), to, d)}}};
}

Problem same_shape_gradient(Description& d, Recipe recipe, const Memory& forward, const Memory& made) {
  const Shape x = image(d);
  const dnn::Argument first = recipe.kind->inputs[0];
  return {std::move(recipe),
          {{first, input_desc(laid_out_like(forward, source(d)), x, d)},
           {diff_dst, input_desc(gradient(d), x, d)}},
          {{diff_src, output_desc(made, x, d)}}};
}

}  // namespace layoutfuzz::imports
