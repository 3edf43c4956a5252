// One function for each of a log's primitives.
#include "audit/import/problems.hpp"

#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/fields.hpp"
#include "audit/import/operands.hpp"
#include "audit/import/recurrent.hpp"

namespace layoutfuzz::imports {
namespace {

using dnn::Problem;
using dnn::Recipe;
using enum dnn::Argument;

// A log has neither a norm's epsilon nor LRN's alpha and k, so these are the frameworks' defaults.
constexpr float usual_epsilon = 1e-5F, usual_lrn_alpha = 1e-4F;

const Memory& source(const Description& d) { return d.memory({"src", "data"}); }
const Memory& result(const Description& d) { return d.memory({"dst", "data", "src"}); }
Memory gradient(const Description& d) {
  return laid_out_like(d.memory({"diff_dst", "diff", "dst", "src"}), source(d));
}

float real_size(const Description& d, const char* name, float otherwise) {
  return d.sizes.contains(name) ? static_cast<float>(d.sizes.at(name)) : otherwise;
}

// The description's algorithm, which must be one of a list.
std::string algorithm_among(const Description& d, std::string_view known) {
  if (!is_among(d.needed("alg"), known))
    throw Unrunnable{"the language has no algorithm " + d.needed("alg").substr(0, 60)};
  return d.needed("alg");
}

// The letters of the spatial dims. Before 2.3 a line has a height even where the tag shows that there is
// none.
std::string_view spatial_axes(const Description& d) {
  std::size_t rank = std::ranges::count_if(std::string_view("dhw"), [&](char axis) {
    return d.sizes.contains({'i', axis});
  });
  if (rank == 2 && !d.kernel.empty() && tag_rank(source(d).tag) == 3 && d.size("ih") == 1) rank = 1;
  return std::string_view("dhw").substr(3 - rank);
}

// The dims after `leading` that start with that letter, as `i` in "ih" and "iw".
Shape spatial(const Description& d, char what, Shape leading = {}, std::optional<Index> otherwise = {}) {
  for (const char axis : spatial_axes(d)) leading.push_back(d.size({what, axis}, otherwise));
  return leading;
}

Shape image(const Description& d) {
  return d.shapes.empty() ? spatial(d, 'i', {d.size("mb"), d.size("ic")}) : d.shape(0);
}

Problem unary(Description& d, Recipe recipe, const Shape& from, const Shape& to) {
  return {std::move(recipe), {{src, input_desc(source(d), from, d)}}, {{dst, output_desc(result(d), to, d)}}};
}

// A log leaves out the padding at the end. It is that at the start if that gives the same result, or else the
// least.
void give_window(Description& d, Recipe& recipe) {
  const bool is_transposed = recipe.kind->name.starts_with("deconv");
  const Shape strides = spatial(d, 's', {}, 1), gaps = spatial(d, 'd', {}, 0), pads = spatial(d, 'p', {}, 0);
  const Shape kernel = spatial(d, 'k'), wide = spatial(d, is_transposed ? 'o' : 'i'),
              narrow = spatial(d, is_transposed ? 'i' : 'o');
  if (kernel.empty()) throw Unrunnable{"the line has no spatial dims"};
  Shape ends;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const Index least =
        (narrow[i] - 1) * strides[i] + (kernel[i] - 1) * (gaps[i] + 1) + 1 - wide[i] - pads[i];
    if (strides[i] < 1) throw Unrunnable{"stride must be at least 1"};
    const Index most = is_transposed ? least : least + strides[i] - 1;
    if (pads[i] < 0 || most < 0) throw Unrunnable{"the language has no negative padding"};
    const bool is_symmetric = !d.has_least_padding && least <= pads[i] && pads[i] <= most;
    ends.push_back(is_symmetric ? pads[i] : std::max<Index>(least, 0));
    if (d.has_least_padding && least < 0)
      d.notes.emplace_back("its negative padding at the end ran as 0, which gives the same windows");
  }
  for (const auto& [name, value] :
       {std::pair{"stride", strides}, {"dilation", gaps}, {"pad", pads}, {"pad_end", ends}})
    recipe.set(name, value);
}

// Weights are left open where the library laid them out, since another machine or release does that
// otherwise.
dnn::Desc weights_desc(Description& d, const Shape& dims) {
  const Memory& given = d.memory({"wei"});
  const bool is_open = given.is_chosen || given.compensation || given.tag.empty();
  const bool is_any = given.tag == "any" && given.strides.empty();
  return is_open || is_any ? dnn::Desc{given.dtype, input_desc({}, dims, d).dims}
                           : input_desc(given, dims, d);
}

// benchdnn may leave a product's sources open too, which no program can.
void lay_out_sources(Description& d, const std::string& tag) {
  for (Memory& memory : d.memories) {
    const bool is_read =
        memory.name == "src" ? d.direction != "backward_data" : memory.name == "dst" && d.is_backward();
    if (!is_read || memory.tag != "any" || !memory.strides.empty()) continue;
    const bool follows =
        memory.name == "dst" && d.primitive.ends_with("convolution") && source(d).tag != "any";
    memory.tag = follows ? source(d).tag : tag;
    d.notes.push_back("a source whose layout is left to oneDNN ran as " + memory.tag);
  }
}

// A convolution or an inner product, in any direction.
Problem product(Description& d, Recipe recipe, const Shape& x, const Shape& w, const Shape& y) {
  const Memory &from = source(d), &to = d.memory({"dst"}), *offsets = d.find({"bia"});
  if (d.direction == "backward_data")
    return {std::move(recipe),
            {{diff_dst, input_desc(to, y, d)}, {weights, weights_desc(d, w)}},
            {{diff_src, output_desc(from, x, d)}}};
  if (d.is_backward()) {
    Problem made{std::move(recipe),
                 {{src, input_desc(from, x, d)}, {diff_dst, input_desc(to, y, d)}},
                 {{diff_weights, weights_desc(d, w)}}};
    if (offsets != nullptr) made.outputs.push_back({diff_bias, {offsets->dtype, {y[1]}}});
    return made;
  }
  Problem made{std::move(recipe),
               {{src, input_desc(from, x, d)}, {weights, weights_desc(d, w)}},
               {{dst, output_desc(to, y, d)}}};
  if (offsets != nullptr) made.inputs.push_back({bias, input_desc(*offsets, {y[1]}, d)});
  return made;
}

std::string directed(const Description& d, const std::string& kind) {
  return kind + (d.direction == "backward_data" ? "_grad_data" : d.is_backward() ? "_grad_weights" : "");
}

// The post-op, which only a ReLU or its clipped form may come before, becomes a part of the problem. A line
// has the sizes of the first convolution, and does not say whether the second has a bias.
Problem with_depthwise(Description& d, Problem made, std::vector<Fused>::iterator post) {
  const Shape &w = made.inputs[1].desc.dims, window = dims_of(post->operand.mask);
  const Index kernel = window[0], stride = std::max<Index>(window[1], 1);
  Shape y = made.output().dims;
  if (!made.recipe.is("conv") || w.size() != 4 || y.size() != 4 || w[2] * w[3] != 1 ||
      made.recipe.dims("stride") != Shape{1, 1} || made.recipe.dims("pad") != Shape{0, 0})
    throw Unrunnable{"the language has a depthwise post-op only after a plain 1x1 convolution"};
  if (post->operand.dtype != core::DType::f32 || made.inputs[0].desc.dtype != core::DType::f32)
    throw Unrunnable{"the language has the depthwise post-op only in f32"};
  const dnn::Post& first = d.posts[0].post;
  const Index before = post - d.posts.begin(), between = first == dnn::Post{"eltwise_relu"}         ? 1
                                                         : first == dnn::Post{"eltwise_clip", 0, 6} ? 2
                                                                                                    : 0;
  if (before > std::min<Index>(between, 1))
    throw Unrunnable{"the language has only a ReLU before a depthwise post-op"};
  d.posts.erase(d.posts.begin(), post + 1);
  for (const std::size_t axis : {2, 3}) y[axis] = (y[axis] + stride - 1) / stride;
  made.recipe =
      Recipe("conv_depthwise", "", {{"dw_stride", stride}, {"dw_pad", window[2]}, {"between", between}});
  made.inputs.insert(made.inputs.begin() + 2, {dw_weights, input_desc({}, {y[1], 1, 1, kernel, kernel}, d)});
  made.inputs.push_back({dw_bias, input_desc({}, {y[1]}, d)});
  made.outputs[0].desc = output_desc(d.memory({"dst"}), y, d);
  return made;
}

Problem convolution(Description& d) {
  const bool is_transposed = d.primitive == "deconvolution";
  Recipe recipe(directed(d, is_transposed ? "deconv" : "conv"), d.primitive + "_direct");
  const std::string algorithm = algorithm_among(d,
                                                "convolution_direct convolution_auto convolution_winograd "
                                                "deconvolution_direct deconvolution_winograd");
  if (!algorithm.ends_with("direct")) d.notes.push_back("it ran with the direct algorithm, not " + algorithm);
  give_window(d, recipe);
  const Index groups = std::max<Index>(d.size("g", 1), 1), from = d.size("ic"), to = d.size("oc");
  if (from % groups != 0 || to % groups != 0) throw Unrunnable{"the groups do not divide the channels"};
  const Shape x = image(d);
  Shape w = spatial(d, 'k', {to / groups, from / groups});
  const Memory& given = d.memory({"wei"});
  if (groups > 1 || (d.sizes.contains("g") && !given.is_chosen && tag_rank(given.tag) == x.size() + 1))
    w.insert(w.begin(), groups);
  lay_out_sources(d, "axb");
  Problem made = product(d, std::move(recipe), x, w, spatial(d, 'o', {x[0], to}));
  const auto depthwise =
      std::ranges::find_if(d.posts, [](const Fused& one) { return one.post.algorithm == "dw"; });
  return depthwise == d.posts.end() ? made : with_depthwise(d, std::move(made), depthwise);
}

Problem inner_product(Description& d) {
  const Shape x = spatial(d, 'i', {d.size("mb"), d.size("ic")});
  Shape w = x;
  w[0] = d.size("oc");
  lay_out_sources(d, "abx");
  return product(d, Recipe(directed(d, "dense")), x, w, {x[0], w[0]});
}

// The letters of the dims that only a run is told. Where the line has no number for one, it gets a small one.
std::string runtime_letters(Description& d, Shape& a, Shape& b) {
  const std::string masks = d.option("runtime_dims_masks");
  const std::vector<std::string_view> parts = split(masks, ':');
  std::string letters;
  for (std::size_t side = 0; side < 2; ++side) {
    Shape& dims = side == 0 ? a : b;
    const Index mask = parts.empty() ? 0 : integer_of(parts[std::min(side, parts.size() - 1)]);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if ((mask >> axis & 1) == 0 && dims[axis] != unknown_dim) continue;
      const char letter = axis + 2 < dims.size() ? 'b' : (side == 0 ? "mk" : "kn")[axis + 2 - dims.size()];
      letters += letter;
      if (dims[axis] != unknown_dim) continue;
      dims[axis] = letter == 'b' ? 2 : 35;
      d.notes.emplace_back("the line lacks the sizes that only a run is told, so it ran with small ones");
    }
  }
  std::string word = "bmnk";
  std::erase_if(word, [&](char letter) { return letters.find(letter) == std::string::npos; });
  return word;
}

Problem matmul(Description& d) {
  if (d.shapes.empty()) {
    d.shapes = {{d.size("m"), d.size("k")}, {d.size("k"), d.size("n")}};
    for (Shape& dims : d.shapes) {
      if (d.sizes.contains("b") || d.sizes.contains("mb"))
        dims.insert(dims.begin(), d.size("b", d.size("mb", 1)));
    }
  }
  Shape a = d.shape(0), b = d.shape(1);
  if (a.size() < 2 || a.size() != b.size()) throw Unrunnable{"the matrices have not one rank of at least 2"};
  d.options["runtime"] = runtime_letters(d, a, b);
  lay_out_sources(d, "abx");
  Shape y = core::broadcast("matmul", {a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  y.insert(y.end(), {a[a.size() - 2], b.back()});
  Problem made{Recipe("matmul"),
               {{src, input_desc(source(d), a, d)}, {weights, weights_desc(d, b)}},
               {{dst, output_desc(d.memory({"dst"}), y, d)}}};
  if (const Memory* offsets = d.find({"bia"})) {
    if (offsets->mask.empty()) d.notes.emplace_back("the line lacks its bias's mask, so that ran as one row");
    const Index mask = offsets->mask.empty() ? Index{1} << (y.size() - 1) : integer_of(offsets->mask);
    made.inputs.push_back({bias, input_desc(*offsets, masked(y, mask), d)});
  }
  return made;
}

// A line has the leading dimensions of A and B where they leave gaps. Alpha is a scale, and beta a sum
// post-op.
Problem gemm(Description& d) {
  const auto matrix = [&](const char* name, const std::string& leading, const Shape& dims) {
    Memory memory = d.memory({name});
    if (d.options.contains(leading)) {
      const Index gap = integer_of(d.needed(leading));
      memory.strides = memory.tag == "ba" ? Shape{1, gap} : Shape{gap, 1};
    }
    return input_desc(memory, dims, d);
  };
  const Index m = d.size("m"), n = d.size("n"), k = d.size("k");
  if (!d.quantizers.empty()) d.quantizers = {{dnn::Attribute::Role::scales, "src0"}};
  if (core::is_integer(source(d).dtype))
    d.notes.emplace_back("the line lacks its offsets, so it ran without any");
  return {Recipe("gemm"),
          {{src, matrix("src", "lda", {m, k})}, {weights, matrix("wei", "ldb", {k, n})}},
          {{dst, matrix("dst", "ldc", {m, n})}}};
}

Problem pooling(Description& d) {
  const std::string algorithm = d.needed("alg");
  Recipe recipe(d.is_backward() ? "pool_grad" : "pool",
                algorithm == "pooling_avg" ? "pooling_avg_exclude_padding" : algorithm);
  give_window(d, recipe);
  recipe.set("kernel", spatial(d, 'k'));
  const Shape x = spatial(d, 'i', {d.size("mb"), d.size("ic")}), y = spatial(d, 'o', {x[0], x[1]});
  if (!d.is_backward()) return unary(d, recipe, x, y);
  return {recipe,
          {{src, input_desc(source(d), x, d)}, {diff_dst, input_desc(gradient(d), y, d)}},
          {{diff_src, output_desc(source(d), x, d)}}};
}

// The gradient of a function that keeps the shape, from its source or its result.
Problem same_shape_gradient(Description& d, Recipe recipe, const Memory& forward, const Memory& made) {
  const Shape x = image(d);
  const dnn::Argument first = recipe.kind->inputs[0];
  return {std::move(recipe),
          {{first, input_desc(laid_out_like(forward, source(d)), x, d)},
           {diff_dst, input_desc(gradient(d), x, d)}},
          {{diff_src, output_desc(made, x, d)}}};
}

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

bool has_flag(const Description& d, const char* letters) {
  return d.option("flags").find_first_of(letters) != std::string::npos;
}

void check_flags(const Description& d, const char* letters) {
  const std::string flags = d.option("flags");
  if (flags.find_first_not_of(letters) != std::string::npos) refuse_unknown("flags", flags);
}

// The language has no scales beside them.
bool gives_statistics(const Description& d) {
  return d.direction == "forward_training" && !has_flag(d, "G") && d.quantizers.empty();
}

// In either direction. `statistics` describes a mean and a variance.
Problem normalization(Description& d, const std::string& name, Index channels, const dnn::Desc& statistics) {
  const std::string kind = d.is_backward() ? name + "_grad" : name;
  if (std::ranges::count(dnn::kinds(), kind, &dnn::Kind::name) == 0)
    throw Unrunnable{"the language has no gradient of " + name};
  const Recipe recipe(kind, "", {{"epsilon", real_size(d, "eps", usual_epsilon)}});
  Problem made = d.is_backward()
                     ? same_shape_gradient(d, recipe, source(d), d.memory({"diff_src", "diff", "dst"}))
                     : unary(d, recipe, image(d), image(d));
  const Memory* typed = d.find({"scale", "shift"});
  const dnn::Desc vector = input_desc(typed != nullptr ? *typed : Memory{}, {channels}, d);
  if (has_flag(d, "CS")) made.inputs.push_back({scale, vector});
  if (has_flag(d, "HS") && !d.is_backward()) made.inputs.push_back({shift, vector});
  if (has_flag(d, "CS") && d.direction == "backward")
    made.outputs.push_back({diff_scale, {vector.dtype, vector.dims}});
  if (has_flag(d, "HS") && d.direction == "backward")
    made.outputs.push_back({diff_shift, {vector.dtype, vector.dims}});
  if (d.is_backward() || (has_flag(d, "G") && recipe.kind->inputs.back() == variance)) {
    made.inputs.insert(made.inputs.end(), {{mean, statistics}, {variance, statistics}});
  } else if (has_flag(d, "G")) {
    d.notes.emplace_back("it ran on its own statistics, not on given ones");
  }
  if (has_flag(d, "G") && d.is_backward())
    d.notes.emplace_back("it ran with statistics that depend on the source");
  if (gives_statistics(d) && name != "rms_norm")
    made.outputs.insert(made.outputs.end(), {{mean, {core::DType::f32, statistics.dims}},
                                             {variance, {core::DType::f32, statistics.dims}}});
  return made;
}

Index channels_of(const Description& d) {
  if (image(d).size() < 2) throw Unrunnable{"the line has no channels"};
  return image(d)[1];
}

Problem batch_normalization(Description& d) {
  check_flags(d, "GCHSRA");
  if (has_flag(d, "A")) throw Unrunnable{"the language has no batch normalization with a fused addition"};
  if (has_flag(d, "R") && d.is_backward()) {
    d.notes.emplace_back("it ran without a fused ReLU");
  } else if (has_flag(d, "R") && d.posts.empty() && !gives_statistics(d)) {
    d.posts.push_back({{"eltwise_relu"}});
    d.notes.emplace_back("its fused ReLU ran as a post-op");
  }
  Problem made = normalization(d, "batch_norm", channels_of(d), input_desc({}, {channels_of(d)}, d));
  if (has_flag(d, "R") && gives_statistics(d)) made.recipe.set("activation", Index{1});
  return made;
}

Problem layer_normalization(Description& d) {
  check_flags(d, "GCHSM");
  channels_of(d);
  // Left alone, oneDNN orders the statistics like the source.
  Shape dims = image(d);
  std::string order =
      lower_case(input_desc({.tag = source(d).tag}, dims, d).layout->tag.substr(0, dims.size()));
  dims.pop_back();
  std::erase(order, static_cast<char>('a' + dims.size()));
  const dnn::Desc usual = input_desc({.tag = order}, dims, d);
  const Memory* given = d.find({"stats"});
  const dnn::Desc own =
      given != nullptr && given->tag != "any" && !given->is_chosen ? input_desc(*given, dims, d) : usual;
  if (!d.is_backward() && (!own.derivations.empty() || !own.layout->matches(*usual.layout)))
    throw Unrunnable{"the language has no layout for a layer normalization's statistics"};
  return normalization(d, has_flag(d, "M") ? "rms_norm" : "layer_norm", image(d).back(), own);
}

Problem group_normalization(Description& d) {
  check_flags(d, "GCH");
  const Index channels = channels_of(d);
  Problem made = normalization(d, "group_norm", channels, input_desc({}, {image(d)[0], d.size("g")}, d));
  made.recipe.set("groups", d.size("g"));
  return made;
}

Problem lrn(Description& d) {
  const Recipe recipe(d.is_backward() ? "lrn_grad" : "lrn", d.needed("alg"),
                      {{"size", d.size("ls")},
                       {"alpha", real_size(d, "alpha", usual_lrn_alpha)},
                       {"beta", real_size(d, "beta", 0.75F)},
                       {"k", real_size(d, "k", 1)}});
  if (d.is_backward())
    return same_shape_gradient(d, recipe, source(d), d.memory({"diff", "dst", "data", "src"}));
  return unary(d, recipe, image(d), image(d));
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
