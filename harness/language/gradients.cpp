// The gradient of each operator, as steps of the language.
#include "harness/language/gradients.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace layoutfuzz {
namespace {

using Array = const ArrayInfo&;

// A step with the type of the gradient, and with those keys of the forward step that decide its result.
Array like_forward(const Derivation& d, Step step) {
  for (const auto& [name, value] : d.step.keys) {
    const Key* key = step.op->key(name);
    if (key != nullptr && name != "layout" && name != "shape" && name != "fallback")
      step.keys.emplace(name, value);
  }
  return d.write(step.set_word("dtype", name_of(d.dy.dtype)));
}

Array apply(const Derivation& d, std::string_view op, const std::vector<const ArrayInfo*>& inputs) {
  return d.write(step_on(op, inputs));
}

Array scaled(const Derivation& d, Array x, double scale) {
  return d.write(step_on("copy", {&x}).set("scale", scale));
}

Array permuted(const Derivation& d, Array x, const Shape& order) {
  return d.write(step_on("permute", {&x}).set("order", order));
}

Array expanded(const Derivation& d, Array x, const Shape& shape) {
  return d.write(step_on("expand", {&x}).set("shape", shape));
}

Shape axes_from(Index first, Index end) {
  Shape axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Array reduced(const Derivation& d, Array x, const Shape& axes, std::string_view mode) {
  return axes.empty() ? x : d.write(step_on("reduce", {&x}).set("axes", axes).set_word("mode", mode));
}

// Sums over the axes along which the input was broadcast. It is seen as `shape`, by default its own.
const ArrayInfo* summed_to_input(const Derivation& d, Array x, const std::optional<Shape>& shape = {}) {
  Shape full = shape.value_or(d.x[d.input]->shape()), axes;
  full.insert(full.begin(), x.shape().size() - full.size(), 1);
  for (std::size_t axis = 0; axis < full.size(); ++axis) {
    if (full[axis] != x.shape()[axis]) axes.push_back(static_cast<Index>(axis));
  }
  return &d.write.reshaped(reduced(d, x, axes, "sum"), d.x[d.input]->shape());
}

// The shape in which one number for each channel broadcasts to `shape`.
Shape along_channels(const Shape& shape) {
  Shape dims(shape.size(), 1);
  dims[1] = shape[1];
  return dims;
}

const ArrayInfo* of_copy(const Derivation& d) {
  return &d.write.reshaped(d.step.has("scale") ? scaled(d, d.dy, d.step.real("scale")) : d.dy,
                           d.x[0]->shape());
}

// An operator that only moves elements shows where each goes, if it moves their numbers instead.
const ArrayInfo* of_move(const Derivation& d) {
  const std::string& name = d.step.op->name;
  const std::size_t chooser = name == "select" ? 2 : name == "gather" || name == "scatter" ? 1 : d.x.size();
  if (d.input == chooser) return nullptr;
  std::vector<const ArrayInfo*> numbers = d.x;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Shape& shape = d.x[i]->shape();
    if (i != chooser)
      numbers[i] = i == d.input ? &d.write.numbered(shape) : &d.write.filled(shape, 0, DType::s32);
  }
  Step move = step_on(name, numbers);
  move.keys = d.step.keys;
  for (const char* key : {"value", "dtype", "layout"}) move.keys.erase(key);
  if (move.op->key("shape") != nullptr) move.set("shape", d.dy.shape());
  return &d.write.sent_back(d.dy, d.write(std::move(move)), d.x[d.input]->shape());
}

const ArrayInfo* of_indexed_addition(const Derivation& d) {
  if (d.input < 2) return d.input == 0 ? &d.dy : nullptr;
  return &d.write(step_on("gather", {&d.dy, d.x[1]}).set("axis", Shape{d.step.integer("axis")}));
}

// Hands the gradient to the greatest or the least along the last axis of `x`, which is N x 1 x K.
Array to_winners(const Derivation& d, Array x, bool is_max) {
  Array dy = d.write.reshaped(d.dy, {x.shape()[0], 1, 1});
  return d.write(
      step_on("pool_grad", {is_max ? &x : &scaled(d, x, -1), &dy}).set("kernel", Shape{x.shape()[2]}));
}

const ArrayInfo* of_extreme(const Derivation& d) {
  const Shape& shape = d.dy.shape();
  const auto column = [&](Array x) {
    return &d.write.reshaped(expanded(d, x, shape), {count(shape), 1, 1}, wide(d.dy.dtype));
  };
  Array pairs = d.write(step_on("concat", {column(*d.x[0]), column(*d.x[1])}).set("axis", 2));
  Array both = to_winners(d, pairs, d.step.op->name == "max");
  Array own = d.write(step_on("at", {&both}).set("axis", 2).set("index", static_cast<double>(d.input)));
  return summed_to_input(d, d.write.reshaped(own, shape));
}

const ArrayInfo* of_addition(const Derivation& d) {
  return summed_to_input(d, d.step.op->name == "sub" && d.input == 1 ? scaled(d, d.dy, -1) : d.dy);
}

const ArrayInfo* of_mul(const Derivation& d) {
  return summed_to_input(d, apply(d, "mul", {&d.dy, d.x[1 - d.input]}));
}

const ArrayInfo* of_div(const Derivation& d) {
  Array quotient = d.write.blurred(apply(d, "div", {&d.dy, d.x[1]}));
  if (d.input == 0) return summed_to_input(d, quotient);
  return summed_to_input(d, scaled(d, apply(d, "div", {&apply(d, "mul", {&quotient, d.x[0]}), d.x[1]}), -1));
}

const ArrayInfo* of_prelu(const Derivation& d) {
  Array zero = d.write.filled({}, 0, d.dy.dtype), is_above = apply(d, "gt", {d.x[0], &zero});
  Array below = apply(d, "mul", {&d.dy, d.x[1 - d.input]});
  return summed_to_input(d, apply(d, "select", {d.input == 0 ? &d.dy : &zero, &below, &is_above}));
}

const ArrayInfo* of_unary(const Derivation& d) {
  return &like_forward(d, step_on(d.step.op->name + "_grad", {d.x[0], &d.dy}));
}

// Once its input is overwritten, a subject has only the result to go by, and that cancels against alpha.
const ArrayInfo* of_elu(const Derivation& d) {
  if (d.step.out() != d.step.inputs[0]) return of_unary(d);
  Array y = like_forward(d, step_on("elu", {d.x[0]})), zero = d.write.filled({}, 0, d.dy.dtype);
  Array slope = d.write(step_on("linear", {&y}).set("beta", d.step.real("alpha")));
  return &apply(d, "select", {&d.dy, &apply(d, "mul", {&d.dy, &slope}), &apply(d, "gt", {d.x[0], &zero})});
}

const ArrayInfo* of_sum(const Derivation& d) {
  return d.step.has("scales") ? &scaled(d, d.dy, d.step.value("scales").numbers[d.input]) : &d.dy;
}

const ArrayInfo* of_cumsum(const Derivation& d) {
  const ArrayInfo* x = &d.dy;
  for (const char* op : {"flip", "cumsum", "flip"}) x = &like_forward(d, step_on(op, {x}));
  return x;
}

const ArrayInfo* of_reduce(const Derivation& d) {
  const Shape& shape = d.x[0]->shape();
  const std::string& mode = d.step.word("mode");
  const Index length = count(shape) / count(d.dy.shape());
  if (mode == "sum") return &expanded(d, d.dy, shape);
  if (mode == "mean")
    return &expanded(d, d.write.blurred(scaled(d, d.dy, 1 / static_cast<double>(length))), shape);
  Shape order = axes_from(0, std::ssize(shape)), back = order;
  std::stable_partition(order.begin(), order.end(),
                        [&](Index axis) { return shape[axis] == d.dy.shape()[axis]; });
  for (std::size_t axis = 0; axis < order.size(); ++axis) back[order[axis]] = static_cast<Index>(axis);
  Array moved = permuted(d, *d.x[0], order);
  Array rows = d.write.reshaped(moved, {count(d.dy.shape()), 1, length}, wide(d.dy.dtype));
  return &permuted(d, d.write.reshaped(to_winners(d, rows, mode == "max"), moved.shape()), back);
}

const ArrayInfo* of_matmul(const Derivation& d) {
  if (d.input == 2) return summed_to_input(d, d.dy);
  Shape order = axes_from(0, std::ssize(d.x[1 - d.input]->shape()));
  std::swap(order.end()[-1], order.end()[-2]);
  Array other = permuted(d, *d.x[1 - d.input], order);
  Step product = d.input == 0 ? step_on("matmul", {&d.dy, &other}) : step_on("matmul", {&other, &d.dy});
  for (const char* key : {"fpmath", "accumulation"}) {
    if (d.step.has(key)) product.keys[key] = d.step.value(key);
  }
  return summed_to_input(d, d.write(product.set_word("dtype", name_of(d.dy.dtype))));
}

const ArrayInfo* of_bias(const Derivation& d) {
  return summed_to_input(d, d.dy, along_channels(d.dy.shape()));
}

const ArrayInfo* of_dense(const Derivation& d) {
  if (d.input == 2) return of_bias(d);
  Array gradient = like_forward(d, d.input == 0 ? step_on("dense_grad_data", {&d.dy, d.x[1]})
                                                : step_on("dense_grad_weights", {d.x[0], &d.dy}));
  return &d.write.reshaped(gradient, d.x[d.input]->shape());
}

const ArrayInfo* of_conv(const Derivation& d) {
  if (d.input == 2) return of_bias(d);
  Step step = d.input == 0 ? step_on("conv_grad_data", {&d.dy, d.x[1]})
                           : step_on("conv_grad_weights", {d.x[0], &d.dy});
  return &like_forward(d, step.set("shape", d.x[d.input]->shape()));
}

// A deconvolution is the gradient of the convolution whose weights have inputs and outputs swapped.
const ArrayInfo* of_deconv(const Derivation& d) {
  if (d.input == 2) return of_bias(d);
  const Index groups = d.step.integer("groups");
  const auto swapped = [&](Array w) -> Array {
    Shape shape = w.shape();
    Array grouped =
        d.write.reshaped(w, {groups, shape[0] / groups, shape[1], count(reference::spatial(shape))});
    shape[1] = std::exchange(shape[0], shape[1] * groups) / groups;
    return d.write.reshaped(permuted(d, grouped, {0, 2, 1, 3}), shape);
  };
  Array w = swapped(*d.x[1]);
  if (d.input == 0) return &like_forward(d, step_on("conv", {&d.dy, &w}));
  return &swapped(like_forward(d, step_on("conv_grad_weights", {&d.dy, d.x[0]}).set("shape", w.shape())));
}

const ArrayInfo* of_pool(const Derivation& d) {
  return &like_forward(d, step_on("pool_grad", {d.x[0], &d.dy}));
}

const ArrayInfo* of_softmax(const Derivation& d) {
  Array y = like_forward(d, step_on(d.step.op->name, {d.x[0]}));
  return &like_forward(d, step_on(d.step.op->name + "_grad", {&y, &d.dy}));
}

// One spatial axis after the other.
Array adaptive_parts(const Derivation& d) {
  const ArrayInfo* x = d.x[0];
  for (Index axis = 2; axis < std::ssize(d.dy.shape()); ++axis) {
    const Index from = x->shape()[axis], to = d.dy.shape()[axis];
    std::vector<const ArrayInfo*> windows;
    for (Index i = 0; i < to; ++i) {
      Step window = step_on("slice", {x}).set("axis", Shape{axis});
      window.set("begin", Shape{i * from / to}).set("end", Shape{((i + 1) * from + to - 1) / to});
      windows.push_back(&reduced(d, d.write(window), {axis}, d.step.word("mode") == "max" ? "max" : "mean"));
    }
    x = &d.write(step_on("concat", windows).set("axis", Shape{axis}));
  }
  return *x;
}

Array norm_parts(const Derivation& d) {
  const std::string& name = d.step.op->name;
  const Shape& shape = d.dy.shape();
  const Index rank = std::ssize(shape);
  const bool is_of_channels = name == "batch_norm" || name == "group_norm";
  const auto operand = [&](std::size_t place) -> const ArrayInfo* {
    const std::optional<std::size_t> input = d.step.input_at(place);
    if (!input) return nullptr;
    return is_of_channels ? &d.write.reshaped(*d.x[*input], along_channels(shape)) : d.x[*input];
  };
  const ArrayInfo* x = &d.write.blurred(*d.x[0]);
  Shape axes{rank - 1};
  if (name == "batch_norm") (axes = axes_from(1, rank))[0] = 0;
  if (name == "group_norm") {
    const Index rows = shape[0] * d.step.integer("groups");
    x = &d.write.reshaped(*x, {rows, count(shape) / rows});
    axes = {1};
  }
  const ArrayInfo *mean = operand(3), *variance = operand(4);
  if (name != "rms_norm") x = &apply(d, "sub", {x, mean != nullptr ? mean : &reduced(d, *x, axes, "mean")});
  if (variance == nullptr) variance = &reduced(d, apply(d, "square", {x}), axes, "mean");
  // As a product, for a subject may sum the gradient times x before it divides, and then take a whole power
  // of the variance. Those overflow and underflow sooner than the steps of a quotient.
  Array padded = d.write(step_on("linear", {variance}).set("beta", d.step.real("epsilon")));
  Array factor = d.write(step_on("pow", {&padded}).set("alpha", 1).set("beta", -0.5));
  x = &d.write.reshaped(apply(d, "mul", {x, &factor}), shape);
  if (const ArrayInfo* scale = operand(1)) x = &apply(d, "mul", {x, scale});
  if (const ArrayInfo* shift = operand(2)) x = &apply(d, "add", {x, shift});
  return *x;
}

}  // namespace

const GradientRule* gradient_rule(const Step& step) {
  // By an operator and its mode, by an operator, or by a family.
  static const std::map<std::string, GradientRule, std::less<>> rules{
      {"copy", {of_copy}},
      {"flatten", {of_copy}},
      {"flip", {of_move}},
      {"concat", {of_move}},
      {"shuffle", {of_move}},
      {"pad", {of_move}},
      {"select", {of_move}},
      {"gather", {of_move}},
      {"scatter write", {of_move}},
      {"scatter add", {of_indexed_addition}},
      {"fill", {}},
      {"argmax", {}},
      {"round", {}},
      {"binary", {}},
      {"add", {of_addition}},
      {"sub", {of_addition}},
      {"mul", {of_mul}},
      {"div", {of_div}},
      {"min", {of_extreme}},
      {"max", {of_extreme}},
      {"prelu", {of_prelu}},
      {"elu", {of_elu}},
      {"eltwise", {of_unary}},
      {"sum", {of_sum}},
      {"cumsum", {of_cumsum}},
      {"reduce", {of_reduce}},
      {"matmul", {of_matmul}},
      {"gemm", {of_matmul}},
      {"dense", {of_dense}},
      {"conv", {of_conv}},
      {"deconv", {of_deconv}},
      {"pool", {of_pool}},
      {"adaptive_pool", {nullptr, adaptive_parts}},
      {"softmax", {of_softmax}},
      {"batch_norm", {nullptr, norm_parts}},
      {"layer_norm", {nullptr, norm_parts}},
      {"rms_norm", {nullptr, norm_parts}},
      {"group_norm", {nullptr, norm_parts}}};
  // These share a primitive with their family, but not its derivative.
  if (step.op->traits.is_extension && !step.op->traits.elementwise && step.op->name != step.op->family)
    return nullptr;
  for (const std::string& name : {step.op->name + " " + step.word("mode"), step.op->name, step.op->family}) {
    if (const auto found = rules.find(name); found != rules.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace layoutfuzz
