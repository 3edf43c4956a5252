// The products of a log, and pooling, which slides a window as a convolution does.
#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/fields.hpp"
#include "audit/import/readers.hpp"

namespace layoutfuzz::imports {
namespace {

using dnn::Problem;
using dnn::Recipe;
using enum dnn::Argument;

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

}  // namespace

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

}  // namespace layoutfuzz::imports
