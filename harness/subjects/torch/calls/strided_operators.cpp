#include "harness/subjects/torch/calls/strided_operators.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace layoutfuzz::pytorch {
namespace {

Term in(const Call& call, std::size_t input) {
  return input < call.inputs.size() ? *call.inputs[input] : none;
}

void require_floats(const Call& call) {
  require_one_type(call);
  require(!is_integer(call.output->dtype), "this operator on integers");
}

// PyTorch's integers wrap around, where the language's saturate.
void require_no_overflow(const Call& call) {
  require(size_of(call.output->dtype) > 1, "arithmetic on bytes");
}

// PyTorch may round what it has so far to the tensor's type, where the language computes in f32.
void require_full_precision(const Call& call) {
  require(!is_reduced(call.output->dtype), "a result that is rounded to 16 bits more than once");
}

// Requires that PyTorch's type promotion leads to the type of the output, and that no input loses by it.
void require_promotion(const Call& call) {
  const DType type = call.output->dtype;
  const auto decides = [&](const ArrayInfo* x) { return x->dtype == type && !x->shape().empty(); };
  const auto fits = [&](const ArrayInfo* x) {
    return x->dtype == type || type == DType::f64 || (type == DType::f32 && size_of(x->dtype) < 4);
  };
  if (!std::any_of(call.inputs.begin(), call.inputs.end(), decides) ||
      !std::all_of(call.inputs.begin(), call.inputs.end(), fits))
    require_one_type(call);
}

Variants with_out(const std::string& op, std::vector<Term> arguments) {
  return {aten(op, std::move(arguments)), op + ".out"};
}

Variants with_both(const std::string& op, std::vector<Term> arguments) {
  return {aten(op, std::move(arguments)), op + ".out", op + "_"};
}

Variants backward(const std::string& op, std::vector<Term> arguments) {
  return {aten(op, std::move(arguments)), op + ".grad_input", "", "grad_input"};
}

Variants flatten(const Call& call) {
  require_one_type(call);
  return {aten("clone", {aten("reshape", {in(call, 0), call.output->shape()})})};
}

Variants flip(const Call& call) {
  require_one_type(call);
  return {aten("flip", {in(call, 0), Shape{axis_of(call)}})};
}

Variants concat(const Call& call) {
  require_promotion(call);
  std::vector<Term> parts;
  parts.reserve(call.inputs.size());
  for (const ArrayInfo* part : call.inputs) parts.emplace_back(*part);
  return with_out("cat", {list(parts), axis_of(call)});
}

Variants shuffle(const Call& call) {
  require_one_type(call);
  require(axis_of(call) == 1 && call.output->shape().size() > 2,
          "a shuffle of other than an image's channels");
  return {aten("channel_shuffle", {in(call, 0), call.step.integer("groups")})};
}

Variants resample(const Call& call) {
  require_floats(call);
  const Shape &from = call.inputs[0]->shape(), &to = call.output->shape();
  const Shape size(to.begin() + 2, to.end());
  if (call.step.word("mode") == "linear") {
    require_full_precision(call);
    const std::array names{"upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"};
    return with_out(names[size.size() - 1], {in(call, 0), size, false});
  }
  // PyTorch multiplies by the rounded ratio, so that a centre on a border may fall on either side.
  for (std::size_t axis = 2; axis < to.size(); ++axis) {
    const Index common = std::gcd(from[axis], to[axis]);
    require(from[axis] / common % 2 == 1 || std::has_single_bit(static_cast<std::size_t>(to[axis] / common)),
            "a nearest neighbour that rounding decides");
  }
  return with_out("_upsample_nearest_exact" + std::to_string(size.size()) + "d", {in(call, 0), size});
}

Variants binary(const Call& call) {
  const std::string& name = call.step.op->name;
  const std::vector<Term> operands{in(call, 0), in(call, 1)};
  require_promotion(call);
  if (name == "min" || name == "max") return with_out(name + "imum", operands);
  if (name.size() == 2) {
    const Term truth = as_main(aten(name + ".Tensor", operands));
    return {aten("_to_copy", {truth, named("dtype", call.output->dtype)}), name + ".Tensor_out",
            name + "_.Tensor"};
  }
  require_no_overflow(call);
  require(name == "add" || name == "sub" || !is_integer(call.output->dtype), "this operator on integers");
  return {aten(name + ".Tensor", operands), name + ".out", name + "_.Tensor"};
}

Variants prelu(const Call& call) {
  require_floats(call);
  return {aten("prelu", {in(call, 0), slope_vector(call, in(call, 1))})};
}

// Above this, softplus is x even in f64. PyTorch's default is too low for that.
constexpr int softplus_threshold = 40;

Variants eltwise(const Call& call) {
  const Step& step = call.step;
  const std::string& name = step.op->name;
  const Term x = in(call, 0);
  require_one_type(call);
  if (name == "relu" && step.real("alpha") == 0) return {aten("relu", {x}), "", "relu_"};
  require_floats(call);
  if (name == "relu") return with_both("leaky_relu", {x, step.real("alpha")});
  if (name == "elu") return with_both("elu", {x, step.real("alpha")});
  if (name == "clip") return with_both("clamp", {x, step.real("alpha"), step.real("beta")});
  if (name == "gelu_tanh") return with_both("gelu", {x, named("approximate", "tanh")});
  if (name == "soft_relu") return with_out("softplus", {x, 1, softplus_threshold});
  require(name != "swish" || step.real("alpha") == 1, "swish with alpha");
  return with_both(name == "swish" ? "silu" : name, {x});
}

Variants eltwise_grad(const Call& call) {
  const Step& step = call.step;
  const std::string name = step.op->name.substr(0, step.op->name.rfind('_'));
  const Term x = in(call, 0), dy = in(call, 1);
  require_floats(call);
  if (name == "relu" && step.real("alpha") == 0) return backward("threshold_backward", {dy, x, 0});
  if (name == "relu") return backward("leaky_relu_backward", {dy, x, step.real("alpha"), false});
  if (name == "elu") return backward("elu_backward", {dy, step.real("alpha"), 1, 1, false, x});
  if (name == "gelu") return backward("gelu_backward", {dy, x});
  if (name == "gelu_tanh") return backward("gelu_backward", {dy, x, named("approximate", "tanh")});
  if (name == "soft_relu") return backward("softplus_backward", {dy, x, 1, softplus_threshold});
  if (name == "hardswish" || name == "mish") return {aten(name + "_backward", {dy, x})};
  if (name == "swish") {
    require(step.real("alpha") == 1, "swish with alpha");
    return backward("silu_backward", {dy, x});
  }
  require_full_precision(call);
  return backward(name + "_backward", {dy, aten(name, {x})});
}

Variants sum(const Call& call) {
  require_floats(call);
  const double alpha = sum_alpha(call);
  if (alpha != 1) require_full_precision(call);
  return {aten("add.Tensor", {in(call, 0), in(call, 1), named("alpha", alpha)}), "add.out", "add_.Tensor"};
}

Variants cumsum(const Call& call) {
  require_one_type(call);
  require_no_overflow(call);
  return with_out("cumsum", {in(call, 0), axis_of(call), named("dtype", call.output->dtype)});
}

Variants reduce(const Call& call) {
  const std::string& mode = call.step.word("mode");
  Shape axes = call.step.integers("axes");
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  require_one_type(call);
  if (mode == "min" || mode == "max") return with_out("a" + mode, {in(call, 0), axes, true});
  require_no_overflow(call);
  if (mode == "sum") {
    return {aten("sum.dim_IntList", {in(call, 0), axes, true, named("dtype", call.output->dtype)}),
            "sum.IntList_out"};
  }
  require_floats(call);
  return {aten("mean.dim", {in(call, 0), axes, true}), "mean.out"};
}

// The product that also adds: of two matrices, or of two batches of them.
std::string adding_product(const Call& call) {
  const Shape &a = call.inputs[0]->shape(), &b = call.inputs[1]->shape();
  require(a.size() == b.size() && (a.size() == 2 || (a.size() == 3 && a[0] == b[0])),
          "adding to a product whose batch broadcasts or has several dims");
  return a.size() == 2 ? "addmm" : "baddbmm";
}

Variants matmul(const Call& call) {
  require_floats(call);
  if (call.inputs.size() == 2) return with_out("matmul", {in(call, 0), in(call, 1)});
  return with_out(adding_product(call), {in(call, 2), in(call, 0), in(call, 1)});
}

Term matrix(const Call& call, std::size_t input) {
  return as_matrix(in(call, input), call.inputs[input]->shape());
}

Variants dense(const Call& call) {
  require_floats(call);
  return with_out("linear", {matrix(call, 0), matrix(call, 1), in(call, 2)});
}

Variants dense_grad(const Call& call) {
  require_floats(call);
  require(call.output->shape().size() == 2, "the gradient of a dense layer over an image");
  if (call.step.op->name == "dense_grad_data") return with_out("mm", {in(call, 0), in(call, 1)});
  return with_out("mm", {aten("t", {in(call, 1)}), in(call, 0)});
}

Variants conv(const Call& call) {
  require_floats(call);
  if (call.step.op->name == "deconv") require_full_precision(call);
  const Term w = call.step.op->name == "deconv" ? transposed_weights(call, in(call, 1)) : in(call, 1);
  return {convolution(call, in(call, 0), w, in(call, 2))};
}

Variants conv_grad(const Call& call) {
  require_floats(call);
  require_full_precision(call);
  const Term unread = aten("zeros", {call.output->shape(), named("dtype", call.output->dtype)});
  return {call.step.op->name == "conv_grad_data"
              ? convolution_backward(call, in(call, 0), unread, in(call, 1))
              : convolution_backward(call, in(call, 1), in(call, 0), unread)};
}

Variants pool(const Call& call) {
  const Window window = pool_window(call.step, call.inputs[0]->shape(), call.output->shape());
  const std::vector<Term> arguments = pool_arguments(call.step, window, {in(call, 0)});
  if (call.step.word("mode") != "max" || window.kernel.size() == 1) require_floats(call);
  require_one_type(call);
  if (call.step.word("mode") == "max") return {aten("max_pool" + window.dims(), arguments)};
  const std::string op = "avg_pool" + window.dims();
  return window.kernel.size() == 1 ? Variants{aten(op, arguments)} : with_out(op, arguments);
}

Variants pool_grad(const Call& call) {
  require_floats(call);
  require_full_precision(call);
  const Window window = pool_window(call.step, call.inputs[0]->shape(), call.inputs[1]->shape());
  require(window.kernel.size() > 1, "the gradient of pooling in one dim");
  std::vector<Term> arguments = pool_arguments(call.step, window, {in(call, 1), in(call, 0)});
  if (call.step.word("mode") != "max") return backward("avg_pool" + window.dims() + "_backward", arguments);
  const std::string op = "max_pool" + window.dims() + "_with_indices";
  arguments.push_back(item(aten(op, pool_arguments(call.step, window, {in(call, 0)})), 1));
  return backward(op + "_backward", arguments);
}

Variants softmax(const Call& call) {
  require_floats(call);
  const std::string& name = call.step.op->name;
  if (name == "log_softmax" || axis_of(call) + 1 < std::ssize(call.output->shape()))
    require_full_precision(call);
  return {aten(name + ".int", {in(call, 0), axis_of(call)}), name + ".int_out"};
}

Variants softmax_grad(const Call& call) {
  require_floats(call);
  const bool logarithm = call.step.op->name == "log_softmax_grad";
  Variants variants = with_out(logarithm ? "_log_softmax_backward_data" : "_softmax_backward_data",
                               {in(call, 1), in(call, 0), axis_of(call), call.output->dtype});
  variants.keyword = logarithm ? "out" : "grad_input";
  return variants;
}

// The type of the parameters, which is that of the data, or f32 beside data of 16 bits.
DType parameter_type(const Call& call) {
  const DType data = call.output->dtype, parameters = call.inputs.back()->dtype;
  require_one_type(call, 1);
  require(!is_integer(data), "this operator on integers");
  require(parameters == data || (is_reduced(data) && parameters == DType::f32), "these types together");
  for (std::size_t i = 1; i < call.inputs.size(); ++i)
    require(call.inputs[i]->dtype == parameters, "these types together");
  return parameters;
}

Variants batch_norm(const Call& call) {
  require(!is_reduced(parameter_type(call)), "statistics of 16 bits");
  return {aten("batch_norm", {in(call, 0), in(call, 1), in(call, 2), in(call, 3), in(call, 4),
                              call.inputs.size() < 5, 0.1, call.step.real("epsilon"), false})};
}

Variants batch_norm_grad(const Call& call) {
  const auto gradient = static_cast<int>(call.step.place_of_result(0));
  require_floats(call);
  require_full_precision(call);
  const double epsilon = call.step.real("epsilon");
  // The forward pass would have saved these two as new tensors.
  const Term mean = aten("contiguous", {in(call, 3)}),
             inverse_deviation = aten("rsqrt", {aten("add.Scalar", {in(call, 4), epsilon})});
  return {
      item(aten("native_batch_norm_backward", {in(call, 1), in(call, 0), in(call, 2), none, none, mean,
                                               inverse_deviation, true, epsilon, only_gradient(gradient)}),
           gradient)};
}

Variants layer_norm(const Call& call) {
  parameter_type(call);
  return {aten("layer_norm", {in(call, 0), Shape{call.output->shape().back()}, in(call, 1), in(call, 2),
                              call.step.real("epsilon")})};
}

}  // namespace

const StridedOperators& strided_operators() {
  static const StridedOperators table = [] {
    StridedOperators rows{{"flatten", flatten},
                          {"flip", flip},
                          {"concat", concat},
                          {"shuffle", shuffle},
                          {"resample", resample},
                          {"binary", binary},
                          {"prelu", prelu},
                          {"sum", sum},
                          {"cumsum", cumsum},
                          {"reduce", reduce},
                          {"matmul", matmul},
                          {"dense", dense},
                          {"dense_grad_data", dense_grad},
                          {"dense_grad_weights", dense_grad},
                          {"conv", conv},
                          {"deconv", conv},
                          {"conv_grad_data", conv_grad},
                          {"conv_grad_weights", conv_grad},
                          {"pool", pool},
                          {"pool_grad", pool_grad},
                          {"softmax", softmax},
                          {"softmax_grad", softmax_grad},
                          {"batch_norm", batch_norm},
                          {"batch_norm_grad", batch_norm_grad},
                          {"layer_norm", layer_norm}};
    for (const char* name :
         {"relu", "elu", "gelu", "gelu_tanh", "soft_relu", "hardswish", "mish", "swish", "tanh", "sigmoid"})
      rows.insert({{name, eltwise}, {name + std::string("_grad"), eltwise_grad}});
    for (const char* name : {"clip", "abs", "square", "sqrt", "exp", "log", "round"}) rows[name] = eltwise;
    return rows;
  }();
  return table;
}

Term accumulation(const Call& call) {
  const std::string& name = call.step.op->name;
  require_floats(call);
  require_full_precision(call);
  require(call.inputs.size() == 2 && (name == "mul" || name == "div" || name == "matmul"),
          "req=add with this operator");
  const std::string op = name == "matmul" ? adding_product(call) : "addc" + name;
  return aten(op + "_", {*call.output, in(call, 0), in(call, 1)});
}

}  // namespace layoutfuzz::pytorch
