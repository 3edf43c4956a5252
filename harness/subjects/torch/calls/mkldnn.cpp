// Opaque tensors, as `to_mkldnn` makes them. They have no slices, so those are views of `to_dense`. Such a
// strided array is passed as it is where PyTorch takes one, as for weights, and is converted elsewhere.
#include <algorithm>
#include <numeric>
#include <set>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/subjects/torch/calls/support.hpp"

namespace layoutfuzz::pytorch {
namespace {

// Blocks come from a convolution with the identity, whose weights grow as the square of the channels.
constexpr Index most_blocked_channels = 128;

Term to_mkldnn(Term x) { return aten("to_mkldnn", {std::move(x)}); }
Term to_dense(Term x) { return aten("to_dense", {std::move(x)}); }

bool can_block(const ArrayInfo& array, const std::string& layout) {
  const Shape& shape = array.shape();
  return is_blocked(layout) && shape.size() > 2 && count(shape) > 0 && shape[1] <= most_blocked_channels &&
         array.dtype == DType::f32;
}

// The size of the blocks is oneDNN's choice.
Term in_blocks(Term x, const Shape& shape) {
  const Shape ones(shape.size() - 2, 1), zeros(ones.size(), 0);
  Shape weights = ones;
  weights.insert(weights.begin(), 2, shape[1]);
  const Term identity = aten("view", {aten("eye", {shape[1]}), weights});
  return aten("convolution", {std::move(x), identity, none, ones, zeros, ones, false, zeros, 1});
}

class Mkldnn final : public Lowering {
 public:
  Term make(const ArrayInfo& array, const std::string& layout, std::span<const double> values) override {
    strided_.erase(array.id);
    Term x = to_mkldnn(contents(array.shape(), array.dtype, values));
    if (!can_block(array, layout)) return x;
    blocked_.insert(array.id);
    return in_blocks(std::move(x), array.shape());
  }

  Term apply(const Call& call) override {
    if (call.step.op->is_view()) return view(call);
    require(call.step.op->computes(), "reuse");
    const ArrayInfo& out = *call.output;
    const Variants variants = compute(call);
    Term result = as_main(variants.call);
    if (call.makes_output()) {
      if (variants.is_strided) strided_.insert(out.id);
      return result;
    }
    if (is_strided(out)) return aten("copy_", {out, variants.is_strided ? result : to_dense(result)});
    if (is_in_place(call) && !variants.in_place.empty()) {
      result.text = variants.in_place;
      result.arguments[0] = out;
    } else if (call.step.op->name == "copy" && result.text == "clone") {
      return as_main(aten("copy_", {out, result.arguments[0]}));
    } else if (!variants.out.empty()) {
      result.text = variants.out;
      result.arguments.push_back(named("out", out));
    } else {
      return aten("copy_", {out, variants.is_strided ? to_mkldnn(result) : result});
    }
    return result;
  }

 private:
  struct Variants {
    Term call;
    std::string in_place;
    std::string out;
    bool is_strided = false;  // the result
  };

  bool is_strided(const ArrayInfo& x) const { return strided_.contains(x.id); }

  Term opaque(const Call& call, std::size_t input) const {
    if (input >= call.inputs.size()) return none;
    const ArrayInfo& x = *call.inputs[input];
    return is_strided(x) ? to_mkldnn(x) : x;
  }

  Term strided(const Call& call, std::size_t input) const {
    if (input >= call.inputs.size()) return none;
    const ArrayInfo& x = *call.inputs[input];
    return is_strided(x) ? x : to_dense(x);
  }

  // Beside an opaque image, weights may be strided if they are f32.
  Term either(const Call& call, std::size_t input) const {
    const bool as_it_is = input < call.inputs.size() && call.inputs[input]->dtype == DType::f32;
    return as_it_is ? *call.inputs[input] : opaque(call, input);
  }

  Term view(const Call& call) {
    const ArrayInfo& x = *call.inputs[0];
    const Form form = call.step.op->form;
    if (is_strided(x) || (form != Form::reshape && form != Form::permute)) {
      strided_.insert(call.output->id);
      return strided_view(call, strided(call, 0));
    }
    if (form == Form::reshape) return aten("reshape", {x, call.output->shape()});
    const Shape order = call.step.integers("order");
    Shape axes(order.size());
    std::iota(axes.begin(), axes.end(), 0);
    Term permuted = x;
    for (Index axis = 0; axis < std::ssize(order); ++axis) {
      const Index from = std::find(axes.begin(), axes.end(), order[axis]) - axes.begin();
      if (from != axis) permuted = aten("transpose.int", {permuted, axis, from});
      std::swap(axes[axis], axes[from]);
    }
    return permuted;
  }

  Variants compute(const Call& call) const {
    const Step& step = call.step;
    const std::string &name = step.op->name, &family = step.op->family;
    if (name == "copy" || name == "flatten") return copy(call);
    require(!is_integer(call.output->dtype), "this operator on integers");
    if (name.starts_with("batch_norm")) return batch_norm(call);
    require_one_type(call);
    if (family == "binary" || name == "sum") return binary(call);
    if (family.starts_with("eltwise")) return eltwise(call);
    if (name.starts_with("dense")) return dense(call);
    if (name.starts_with("pool")) return pool(call);
    if (name == "softmax") return {aten("softmax.int", {opaque(call, 0), axis_of(call)})};
    if (name == "prelu") return {aten("prelu", {opaque(call, 0), slope_vector(call, strided(call, 1))})};
    return conv(call);
  }

  Variants copy(const Call& call) const {
    const ArrayInfo &x = *call.inputs[0], &out = *call.output;
    require(!call.step.has("scale") && !call.step.has("zero_point"), "a copy with a scale or a zero point");
    const auto reshaped = [&](Term source) {
      return x.shape() == out.shape() ? source : aten("reshape", {std::move(source), out.shape()});
    };
    if (x.dtype == out.dtype) return {aten("clone", {reshaped(opaque(call, 0))})};
    require(!is_integer(x.dtype) && !is_integer(out.dtype), "a conversion of integers");
    if (is_strided(x)) return {aten("to_mkldnn", {reshaped(x), out.dtype})};
    return {.call = aten("to_dense", {reshaped(x), out.dtype}), .is_strided = true};
  }

  Variants binary(const Call& call) const {
    require(call.inputs[0]->shape() == call.inputs.back()->shape(), "broadcasting");
    const bool is_sum = call.step.op->name == "sum";
    const std::string op = is_sum ? "add" : call.step.op->name;
    std::vector<Term> arguments{opaque(call, 0), opaque(call, 1)};
    if (is_sum) arguments.push_back(named("alpha", sum_alpha(call)));
    return {aten(op + ".Tensor", arguments), op + "_.Tensor", op + ".out"};
  }

  Variants eltwise(const Call& call) const {
    const std::string& name = call.step.op->name;
    const Term x = opaque(call, 0);
    require(!name.starts_with("relu") || call.step.real("alpha") == 0, "relu with alpha");
    if (name == "relu_grad") return {aten("threshold_backward", {opaque(call, 1), x, 0})};
    if (name == "gelu_grad") return {aten("gelu_backward", {opaque(call, 1), x})};
    return {aten(name, {x}), name == "gelu" ? "" : name + "_"};
  }

  Variants dense(const Call& call) const {
    const std::string& name = call.step.op->name;
    const auto matrix = [&](Term x, std::size_t input) {
      return as_matrix(std::move(x), call.inputs[input]->shape());
    };
    if (name == "dense")
      return {aten("linear", {matrix(opaque(call, 0), 0), matrix(either(call, 1), 1), either(call, 2)})};
    const Shape& result = call.output->shape();
    require(result.size() == 2, "the gradient of a dense layer over an image");
    require(call.output->dtype == DType::f32, "training with weights that are not f32");
    if (name == "dense_grad_data")
      return {aten("mkldnn_linear_backward_input", {result, opaque(call, 0), strided(call, 1)})};
    const Term both = aten("mkldnn_linear_backward_weights",
                           {opaque(call, 1), opaque(call, 0), aten("zeros", {result}), false});
    return {.call = item(both, 0), .is_strided = true};
  }

  Variants conv(const Call& call) const {
    const Step& step = call.step;
    const Term first = opaque(call, 0);
    if (step.op->name == "conv") return {convolution(call, first, conv_weights(call), either(call, 2))};
    require(call.output->dtype == DType::f32, "strided weights that are not f32");
    if (step.op->name == "deconv")
      return {convolution(call, first, transposed_weights(call, strided(call, 1)), strided(call, 2))};
    const Term unread = aten("zeros", {call.output->shape()});
    if (step.op->name == "conv_grad_data")
      return {convolution_backward(call, first, to_mkldnn(unread), strided(call, 1))};
    return {.call = convolution_backward(call, opaque(call, 1), first, unread), .is_strided = true};
  }

  // Blocked weights are packed in advance, as `torch.utils.mkldnn` does it.
  Term conv_weights(const Call& call) const {
    const ArrayInfo& w = *call.inputs[1];
    if (!blocked_.contains(w.id) || w.shape().size() == 3) return either(call, 1);
    const Window window = conv_window(call.step, call.inputs[0]->shape(), w.shape(), call.output->shape());
    return aten("mkldnn_reorder_conv" + window.dims() + "_weight",
                {w, window.pad, window.stride, window.dilation, call.step.integer("groups")});
  }

  Variants pool(const Call& call) const {
    const Step& step = call.step;
    const bool forward = step.op->name == "pool", is_max = step.word("mode") == "max";
    const Window window =
        pool_window(step, call.inputs[0]->shape(), (forward ? call.output : call.inputs[1])->shape());
    require(window.kernel.size() > 1, "pooling in one dim");
    require(count(window.dilation) == 1, "dilated pooling");
    const std::string op = (is_max ? "max_pool" : "avg_pool") + window.dims();
    const Term x = opaque(call, 0);
    if (forward) return {aten(op, pool_arguments(step, window, {x}))};
    if (!is_max) return {aten(op + "_backward", pool_arguments(step, window, {opaque(call, 1), x}))};
    // The forward pass keeps the places of the maxima only for an input that requires a gradient.
    const Term y = aten(op, pool_arguments(step, window, {aten("requires_grad_", {aten("clone", {x})})}));
    return {aten("mkldnn_" + op + "_backward",
                 pool_arguments(step, window, {opaque(call, 1), aten("detach", {y}), x}))};
  }

  Variants batch_norm(const Call& call) const {
    const bool forward = call.step.op->name == "batch_norm";
    const auto gradient = static_cast<int>(call.step.place_of_result(0));
    const DType data = call.inputs[0]->dtype;
    require(call.inputs.size() > 1, "batch_norm without a scale and a shift");
    require(call.inputs[0]->shape().size() > 3, "batch_norm of fewer than 4 dims");
    require(call.output->dtype == (gradient == 0 ? data : DType::f32) && !is_integer(data),
            "these types together");
    for (std::size_t i = 1; i < call.inputs.size(); ++i)
      require(call.inputs[i]->dtype == (i == 1 && !forward ? data : DType::f32), "these types together");
    const double epsilon = call.step.real("epsilon");
    if (forward) {
      // Training takes strided parameters, and inference opaque ones.
      const bool training = call.inputs.size() < 5;
      require(!training || call.output->shape().size() == 4, "training batch_norm of 5 dims");
      const auto parameter = [&](std::size_t input) {
        return training ? strided(call, input) : opaque(call, input);
      };
      return {aten("batch_norm", {opaque(call, 0), parameter(1), parameter(2), parameter(3), parameter(4),
                                  training, 0.1, epsilon, false})};
    }
    // For opaque tensors, the forward pass saves the variance itself.
    const Term all = aten("native_batch_norm_backward",
                          {opaque(call, 1), opaque(call, 0), strided(call, 2), none, none, opaque(call, 3),
                           opaque(call, 4), true, epsilon, only_gradient(gradient)});
    return {.call = item(all, gradient), .is_strided = gradient > 0};
  }

  std::set<int> strided_;
  std::set<int> blocked_;
};

}  // namespace

TensorKind mkldnn_tensors() {
  const Offer offer{.operators = {"copy",
                                  "flatten",
                                  "add",
                                  "mul",
                                  "sum",
                                  "prelu",
                                  "relu",
                                  "relu_grad",
                                  "gelu",
                                  "gelu_grad",
                                  "sigmoid",
                                  "tanh",
                                  "conv",
                                  "deconv",
                                  "conv_grad_data",
                                  "conv_grad_weights",
                                  "dense",
                                  "dense_grad_data",
                                  "dense_grad_weights",
                                  "pool",
                                  "pool_grad",
                                  "softmax",
                                  "batch_norm",
                                  "batch_norm_grad",
                                  "batch_norm_grad_scale",
                                  "batch_norm_grad_shift"},
                    .dtypes = {DType::f32, DType::bf16, DType::f16, DType::s8, DType::u8},
                    .least_rank = 1,
                    .most_rank = 5,
                    .layouts = {Layouts::channel_blocks},
                    .aliasing = Aliasing::loose,
                    .relayout = false,
                    .reuse = false,
                    .requests = {Request::write, Request::inplace},
                    .overlap = Overlap::any_input,
                    .post_ops = false,
                    .refuses = lacks_call<Mkldnn>};
  return {"torch-mkldnn", "PyTorch's opaque tensors, in oneDNN's layouts", offer,
          []() -> std::unique_ptr<Lowering> { return std::make_unique<Mkldnn>(); }};
}

}  // namespace layoutfuzz::pytorch
