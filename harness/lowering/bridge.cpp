#include "harness/lowering/bridge.hpp"

#include <map>

namespace layoutfuzz::lowering {
namespace {

using Dims = std::vector<Shape>;

void with_one_rank(const Step& /*step*/, dnn::Recipe& /*recipe*/, Dims& dims) {
  for (Shape& each : dims) each = core::with_rank(each, dims.back().size());
}

// oneDNN calls a dense window's dilation 0.
void lower_window(const Step& /*step*/, dnn::Recipe& recipe, Dims& /*dims*/) {
  Shape gaps = recipe.dims("dilation");
  for (Index& gap : gaps) --gap;
  recipe.set("dilation", gaps);
}

void raise_window(const dnn::Recipe& /*recipe*/, Step& step, Dims& /*shapes*/) {
  for (double& gap : step.keys["dilation"].numbers) ++gap;
}

Shape& weights_among(Dims& dims, const dnn::Recipe& recipe) {
  return recipe.kind->has_weights() ? dims[1] : dims.back();
}

// oneDNN gives groups a dim of their own.
void lower_convolution(const Step& step, dnn::Recipe& recipe, Dims& dims) {
  lower_window(step, recipe, dims);
  const Index groups = step.integer("groups");
  Shape& weights = weights_among(dims, recipe);
  weights[0] /= groups;
  if (groups > 1) weights.insert(weights.begin(), groups);
}

void raise_convolution(const dnn::Recipe& recipe, Step& step, Dims& shapes) {
  raise_window(recipe, step, shapes);
  Shape& weights = weights_among(shapes, recipe);
  if (weights.size() == shapes[0].size()) return;
  step.set("groups", Shape{weights[0]});
  weights[1] *= weights[0];
  weights.erase(weights.begin());
}

Bridge convolution(std::string_view name, std::string_view word, std::string_view algorithm) {
  return {name, name, "", {{word, algorithm}}, lower_convolution, raise_convolution};
}

Bridge pooling(std::string_view name) {
  return {name,         name,
          "pooling_",   {{"avg", "avg_exclude_padding"}, {"avg_padded", "avg_include_padding"}},
          lower_window, raise_window};
}

Bridge eltwise(std::string_view name) {
  return {name, name, "eltwise_", {{"sigmoid", "logistic"}, {"gelu", "gelu_erf"}}};
}

Bridge local_response(std::string_view name) {
  return {name, name, "lrn_", {{"across", "across_channels"}, {"within", "within_channel"}}};
}

Bridge softmax(std::string_view name) {
  return {name, name, "softmax_", {{"softmax", "accurate"}, {"log_softmax", "log"}}};
}

std::vector<Bridge> rows() {
  using R = dnn::Recipe&;
  using ConstR = const dnn::Recipe&;
  return {
      {"copy", "reorder", "", {}, [](const Step&, R, Dims& dims) { dims[0] = dims[1]; }},
      {"sum",
       "sum",
       "",
       {},
       [](const Step& step, R recipe, Dims&) {
         if (!step.has("scales")) recipe.set("scales", std::vector(step.inputs.size(), 1.F));
       }},
      {"binary", "binary", "binary_", {}, with_one_rank},
      {"prelu", "prelu", "", {}, with_one_rank},
      {"select", "select", "binary_", {}, with_one_rank},
      {"attention", "attention", "", {}, with_one_rank},
      {"matmul", "matmul", "", {}, with_one_rank},
      {"gemm", "gemm", "", {}, with_one_rank},
      {"dense",
       "dense",
       "",
       {},
       [](const Step&, R, Dims& dims) {
         if (dims[1].size() == 2) dims[0] = {dims[0][0], dims[1][1]};
       }},
      eltwise("eltwise"),
      eltwise("eltwise_grad"),
      convolution("conv", "conv", "convolution_direct"),
      convolution("conv_grad_data", "conv", "convolution_direct"),
      convolution("conv_grad_weights", "conv", "convolution_direct"),
      convolution("deconv", "deconv", "deconvolution_direct"),
      convolution("deconv_grad_data", "deconv", "deconvolution_direct"),
      convolution("deconv_grad_weights", "deconv", "deconvolution_direct"),
      {"conv_depthwise",
       "conv_depthwise",
       "",
       {},
       [](const Step&, R, Dims& dims) { dims[2].insert(dims[2].begin() + 1, 1); },
       [](ConstR, Step&, Dims& shapes) { shapes[2].erase(shapes[2].begin() + 1); }},
      pooling("pool"),
      pooling("pool_grad"),
      softmax("softmax"),
      softmax("softmax_grad"),
      {"reduce",
       "reduction",
       "reduction_",
       {{"reduce_product", "mul"},
        {"lp_sum", "norm_lp_sum"},
        {"lp_max", "norm_lp_max"},
        {"lp_power_p_sum", "norm_lp_power_p_sum"},
        {"lp_power_p_max", "norm_lp_power_p_max"}},
       nullptr,
       [](ConstR, Step& step, Dims& shapes) {
         Shape axes;
         for (Index axis = 0; axis < std::ssize(shapes.back()); ++axis) {
           if (shapes.back()[axis] == 1) axes.push_back(axis);
         }
         step.set("axes", axes);
       }},
      {"batch_norm_grad",
       "batch_norm_grad",
       "",
       {},
       [](const Step& step, R recipe, Dims&) {
         recipe.set("activation", Index{step.op->name == "batch_norm_relu_grad"});
       },
       [](ConstR recipe, Step& step, Dims&) {
         if (fuses_relu(recipe)) step.op = find_operator("batch_norm_relu_grad");
       }},
      {"batch_norm",
       "batch_norm",
       "",
       {},
       nullptr,
       [](ConstR recipe, Step& step, Dims&) {
         if (fuses_relu(recipe) && step.op->key("activation") == nullptr)
           step.set_word("relu", "flag").posts.push_back({"relu", {0}});
       }},
      local_response("lrn"),
      local_response("lrn_grad"),
      {"resample_grad", "resample_grad", "resampling_"},
      {"prelu_grad", "prelu_grad", "", {}, with_one_rank},
      {"resample", "resample", "resampling_"},
      {"shuffle",
       "shuffle",
       "",
       {},
       [](const Step& step, R recipe, Dims& dims) {
         recipe.set("group_size", dims[0][recipe.integer("axis")] / step.integer("groups"));
       },
       [](ConstR recipe, Step& step, Dims& shapes) {
         const Index size = recipe.integer("group_size");
         step.set("groups", Shape{size == 0 ? 1 : shapes[0][recipe.integer("axis")] / size});
       }},
  };
}

}  // namespace

std::string Bridge::algorithm_of(const Step& step) const {
  const std::string_view name = step.op->name;
  const std::string_view word =
      step.op->key("mode") != nullptr ? step.word("mode") : name.substr(0, name.find("_grad"));
  for (const auto& [ours, theirs] : renamed) {
    if (ours == word) return std::string(prefix).append(theirs);
  }
  return prefix.empty() ? "" : std::string(prefix).append(word);
}

const Bridge* bridge_of(const Operator& op) {
  static const auto by_family = [] {
    std::map<std::string_view, Bridge> all;
    for (const Bridge& row : rows()) all.emplace(row.family, row);
    for (const dnn::Kind& kind : dnn::kinds()) all.emplace(kind.name, Bridge{kind.name, kind.name});
    return all;
  }();
  const auto found = by_family.find(op.family);
  return found == by_family.end() ? nullptr : &found->second;
}

}  // namespace layoutfuzz::lowering
