// The table of a log's primitives, and the functions that read the simpler ones.
#include "audit/import/problems.hpp"

#include <algorithm>

#include "audit/import/fields.hpp"
#include "audit/import/readers.hpp"
#include "audit/import/recurrent.hpp"

namespace layoutfuzz::imports {
namespace {

using dnn::Problem;
using dnn::Recipe;
using enum dnn::Argument;

Problem eltwise(Description& d) {
  const dnn::Post function =
      eltwise_of(d.needed("alg"), real_of(d.option("alpha", "0")), real_of(d.option("beta", "0")), d);
  const Recipe recipe(d.is_backward() ? "eltwise_grad" : "eltwise", function.algorithm,
                      {{"alpha", function.alpha}, {"beta", function.beta}});
  return d.is_backward() ? same_shape_gradient(d, recipe, source(d), d.memory({"diff", "dst"}))
                         : unary(d, recipe, image(d), image(d));
}

Problem softmax(Description& d) {
  // The first releases have no algorithm, and then other names for it.
  d.options.emplace("alg", "softmax");
  const std::string algorithm = algorithm_among(d, "softmax_accurate softmax softmax_log logsoftmax");
  const Recipe recipe(d.is_backward() ? "softmax_grad" : "softmax",
                      algorithm.find("log") == std::string::npos ? "softmax_accurate" : "softmax_log",
                      {{"axis", integer_of(d.needed("axis"))}});
  return d.is_backward() ? same_shape_gradient(d, recipe, result(d), d.memory({"src", "diff"}))
                         : unary(d, recipe, image(d), image(d));
}

// The sources in their order, each with the shape of its number or else with the first.
Problem of_sources(Description& d, Recipe recipe, const Shape& dims) {
  Problem made{std::move(recipe), {}, {{dst, output_desc(d.memory({"dst"}), dims, d)}}};
  const dnn::Kind& kind = *made.recipe.kind;
  for (const Memory& memory : d.memories) {
    const std::size_t i = made.inputs.size();
    if (memory.name != "src") continue;
    if (kind.inputs[0] != multiple_src && i >= kind.inputs.size())
      throw Unrunnable{"the line has too many sources"};
    const Shape& shape = d.shape(made.recipe.is("sum") ? 0 : i);
    made.inputs.push_back({kind.input(i), input_desc(laid_out_like(memory, source(d)), shape, d)});
  }
  if (made.inputs.empty()) throw Unrunnable{"the line describes no src"};
  return made;
}

Problem binary(Description& d) {
  const std::string algorithm = d.needed("alg");
  return of_sources(d, Recipe(algorithm == "binary_select" ? "select" : "binary", algorithm),
                    core::broadcast("binary", d.shape(0), d.shape(1)));
}

Problem sum(Description& d) {
  Problem made = of_sources(d, Recipe("sum"), d.shape(0));
  std::vector<float> scales;
  for (const std::string listed = d.option("scales", "1"); const std::string_view one : split(listed, ':'))
    scales.push_back(real_of(one));
  if (scales.size() == 1) scales.resize(made.inputs.size(), scales[0]);
  made.recipe.set("scales", scales);
  return made;
}

Problem concat(Description& d) {
  const Index axis = integer_of(d.needed("axis"));
  Shape dims = d.shape(0);
  core::check_axis("concat", dims, axis);
  dims[axis] = 0;
  for (Index i = 0; i < std::ranges::count(d.memories, "src", &Memory::name); ++i) {
    core::check_axis("concat", d.shape(i), axis);
    dims[axis] += d.shape(i)[axis];
  }
  return of_sources(d, Recipe("concat", "", {{"axis", axis}}), dims);
}

Problem reorder(Description& d) {
  Shape dims = d.shape(0);
  if (std::ranges::count(dims, unknown_dim) > 0)
    throw Unrunnable{"the line lacks the sizes that only a run is told"};
  const Index every = (Index{1} << dims.size()) - 1;
  const Index runtime = integer_of(d.option("runtime-dim-mask", "0")) & every;
  if (runtime != 0 && runtime != every)
    throw Unrunnable{"the language leaves all of a reorder's dims to the run, or none"};
  if (runtime != 0) d.options["runtime"] = "all";
  return unary(d, Recipe("reorder"), dims, dims);
}

Problem reduction(Description& d) {
  Recipe recipe("reduction", d.needed("alg"));
  if (recipe.algorithm.starts_with("reduction_norm")) {
    recipe.set("p", real_of(d.option("p", "1")));
    recipe.set("eps", real_of(d.option("eps", "0")));
  }
  return unary(d, recipe, d.shape(0), d.shape(1));
}

Problem resampling(Description& d) {
  const Shape x = image(d);
  if (x.size() < 3) throw Unrunnable{"the line has no spatial dims"};
  const Shape y = d.shapes.empty() ? spatial(d, 'o', {x[0], x[1]}) : d.shape(1);
  if (!d.is_backward()) return unary(d, Recipe("resample", d.needed("alg")), x, y);
  return {Recipe("resample_grad", d.needed("alg")),
          {{diff_dst, input_desc(gradient(d), y, d)}},
          {{diff_src, output_desc(source(d), x, d)}}};
}

Problem prelu(Description& d) {
  Problem made = unary(d, Recipe("prelu"), d.shape(0), d.shape(0));
  made.inputs.push_back({weights, input_desc(laid_out_like(d.memory({"wei"}), source(d)), d.shape(1), d)});
  if (!d.is_backward()) return made;
  made.recipe = Recipe("prelu_grad");
  made.inputs.push_back({diff_dst, input_desc(gradient(d), d.shape(0), d)});
  made.outputs = {
      {diff_src, output_desc(gradient(d), d.shape(0), d)},
      {diff_weights, input_desc(laid_out_like(d.memory({"diff_wei", "wei"}), source(d)), d.shape(1), d)}};
  return made;
}

// Its gradient is the shuffle that undoes it.
Problem shuffle(Description& d) {
  const Index axis = integer_of(d.needed("axis")),
              size = std::max<Index>(
                  integer_of(d.needed(d.options.contains("group_size") ? "group_size" : "group")), 1);
  core::check_axis("shuffle", d.shape(0), axis);
  if (d.is_backward()) d.notes.emplace_back("it ran as the forward shuffle that does the same");
  return unary(d,
               Recipe("shuffle", "",
                      {{"axis", axis}, {"group_size", d.is_backward() ? d.shape(0)[axis] / size : size}}),
               d.shape(0), d.shape(0));
}

// Its options are the parameters of its kind.
Problem graph(Description& d) {
  Recipe recipe(d.primitive);
  for (const auto& [name, value] : recipe.kind->parameters) {
    const std::string given = d.option(std::string(name), "0");
    recipe.set(name,
               std::holds_alternative<float>(value) ? dnn::Parameter(real_of(given)) : integer_of(given));
  }
  return of_sources(d, std::move(recipe), d.shape(d.memories.size() - 1));
}

// All the fields that a primitive's function reads, or that cannot matter to it. A line with any other is
// refused.
struct Primitive {
  std::string_view name;
  Problem (*read)(Description&);
  std::string_view directions;  // beside the forward ones
  std::string_view memories;
  std::string_view options;  // beside the modes
  std::string_view sizes;    // a `*` stands for the letter of a spatial dim
};

constexpr std::string_view of_window = "g mb ic oc i* o* k* s* d* p*", with_weights = "src wei bia dst",
                           with_gradient = "src dst data diff", by_parts = "backward_data backward_weights";

constexpr std::array<Primitive, 23> primitives{{
    {"attention", graph, "", "src dst", "mask causal scale"},
    {"batch_normalization", batch_normalization, "backward_data backward", with_gradient, "flags",
     "mb ic i* eps"},
    {"binary", binary, "", "src dst", "alg"},
    {"concat", concat, "", "src dst", "axis num"},
    {"convolution", convolution, by_parts, with_weights, "alg", of_window},
    {"deconvolution", convolution, by_parts, with_weights, "alg", of_window},
    {"eltwise", eltwise, "backward_data", with_gradient, "alg alpha beta"},
    {"gated_mlp", graph, "", "src dst", "activation"},
    {"gemm_api", gemm, "", "src wei dst", "lda ldb", "m n k"},
    {"group_normalization", group_normalization, "backward_data backward", "src dst diff_src", "flags",
     "g mb ic i* eps"},
    {"inner_product", inner_product, by_parts, with_weights, "", "mb ic oc i*"},
    {"layer_normalization", layer_normalization, "backward_data backward",
     "src dst data stats scale shift diff diff_src diff_scale diff_shift", "flags", "eps"},
    {"lrn", lrn, "backward_data", with_gradient, "alg", "mb ic i* ls alpha beta k"},
    {"matmul", matmul, "", with_weights, "runtime_dims_masks", "mb b m n k"},
    {"pooling", pooling, "backward_data", "src dst", "alg", "mb ic i* o* k* s* d* p*"},
    {"prelu", prelu, "backward_data backward", "src data wei diff diff_wei"},
    {"reduction", reduction, "", "src dst", "alg p eps"},
    {"reorder", reorder, "", "src dst", "runtime-dim-mask num"},
    {"resampling", resampling, "backward_data", "src dst", "alg", "mb ic i* o*"},
    {"rnn", recurrent_problem, "backward",
     "src_layer src_iter wei_layer wei_iter wei_peephole wei_proj bias dst_layer dst_iter diff_src_layer "
     "diff_src_iter "
     "diff_wei_layer diff_wei_iter diff_wei_peephole diff_wei_proj diff_bias diff_dst_layer diff_dst_iter",
     "alg direction activation flags data_qparams", "l t mb sic slc dhc dic dlc"},
    {"shuffle", shuffle, "backward_data", "src dst data", "axis group group_size"},
    {"softmax", softmax, "backward_data", "src dst data diff diff_dst", "alg axis"},
    {"sum", sum, "", "src dst", "scales num"},
}};

const Primitive& primitive_named(std::string_view name) {
  const auto* found = std::ranges::find(primitives, name, &Primitive::name);
  if (found == primitives.end())
    throw Unrunnable{"the language has no primitive " + std::string(name.substr(0, 60))};
  return *found;
}

void check_fields(const Description& d, const Primitive& row) {
  if (d.is_backward() && row.directions.empty())
    throw Unrunnable{"the language has no gradient of " + d.primitive};
  if (!is_among(d.direction, "undef forward_inference forward_training") &&
      !is_among(d.direction, row.directions))
    refuse_unknown("direction of " + d.primitive, d.direction);
  for (const Memory& memory : d.memories) {
    if (!is_among(memory.name, row.memories)) refuse_unknown("operand of " + d.primitive, memory.name);
  }
  if (std::ranges::count(d.memories, "src", &Memory::name) > 1 &&
      !is_among(row.name, "attention binary concat gated_mlp sum"))
    throw Unrunnable{"the line has too many sources"};
  for (const auto& [name, value] : d.options) {
    if (!is_among(name, row.options) && !is_among(name, "fpmath accumulation scratchpad scalars"))
      refuse_unknown("option of " + d.primitive, name);
  }
  for (const auto& [name, value] : d.sizes) {
    const bool is_spatial =
        name.size() == 2 && d.sizes.contains({'i', name[1]}) && is_among(name.substr(1), "d h w");
    if (!is_among(is_spatial ? std::string{name[0], '*'} : name, row.sizes))
      refuse_unknown("size of " + d.primitive, name);
  }
}

// Some releases print the shape of the result too.
void check_shapes(const Description& d, const Problem& problem) {
  for (const Shape& shape : d.shapes) {
    const auto has_it = [&](const dnn::Operand& x) { return x.desc.dims == shape; };
    if (std::ranges::count(shape, unknown_dim) == 0 && std::ranges::none_of(problem.inputs, has_it) &&
        !has_it(problem.outputs[0]))
      throw Unrunnable{"no operand has the shape " + print(shape)};
  }
}

}  // namespace

void check_primitive(std::string_view primitive) { primitive_named(primitive); }

Problem problem_of(Description& description) {
  const Primitive& row = primitive_named(description.primitive);
  check_fields(description, row);
  Problem problem = row.read(description);
  problem.recipe.training = description.direction == "forward_training" && row.name != "rnn";
  if (!description.is_resized) check_shapes(description, problem);
  add_attributes(description, problem);
  return problem;
}

}  // namespace layoutfuzz::imports
