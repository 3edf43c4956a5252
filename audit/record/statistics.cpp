// The rows of reductions, pooling, norms, softmax and losses.
#include <algorithm>

#include <fmt/format.h>

#include "audit/record/writer.hpp"

namespace layoutfuzz::record {
namespace {

using Kind = Argument::Kind;

// Those that `dim` names, or else all.
Shape axes_of(Writer& w, Index rank) {
  Shape axes = w.has("dim") && rank > 0 ? w.integers("dim") : Shape();
  for (Index& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  return axes.empty() ? order_of({Shape(rank)}) : axes;
}

// `reduce` gets the operand and the axes, and keeps those as dims of 1.
Row reduction(const std::function<Array(Writer&, const Array&, const Shape&)>& reduce) {
  return [=](Writer& w) {
    const Array x = w["self"];
    const Shape axes = axes_of(w, x.rank());
    const Array y = reduce(w, x, axes);
    Shape shape;
    for (Index axis = 0; axis < y.rank(); ++axis) {
      if (w.flag("keepdim") || std::ranges::count(axes, axis) == 0) shape.push_back(y.shape[axis]);
    }
    return w.reshaped(y, shape);
  };
}

void count_in_int64(Writer& w) {
  if (!w.has("dtype") && is_integer(type_named(w.dtype()))) w.compute_in("int64");
  w.require(size_of(type_named(w.dtype())) > 1, "a sum of bytes wraps around, which the language's does not");
}

// So that few of the greatest tie.
Array spread_out(Writer& w, const Array& x) {
  const Index reach = size_of(x.dtype) > 2 ? 20'000 : 127;
  return w.within(x, -reach, reach);
}

Row extreme(const char* mode) {
  return reduction(
      [=](Writer& w, const Array& x, const Shape& axes) { return w.reduced(spread_out(w, x), axes, mode); });
}

Array first_greatest(Writer& w, const Array& x, const Shape& axes) {
  const bool is_flat = axes.size() != 1;
  const Array y = w("argmax", {is_flat ? w.reshaped(spread_out(w, x), {count(x.shape)}) : spread_out(w, x)},
                    fmt::format("axis={} dtype=s32", is_flat ? 0 : axes[0]));
  Shape shape = x.shape;
  for (const Index axis : axes) shape.at(axis) = 1;
  return w.reshaped(y, shape);
}

Array centred_squares(Writer& w, const Array& x, const Shape& axes) {
  return w.reduced(w("square", {w("sub", {x, w.reduced(x, axes, "mean")})}), axes, "sum");
}

double length_of(const Array& x, const Shape& axes) {
  double length = 1;
  for (const Index axis : axes) length *= static_cast<double>(x.shape.at(axis));
  return length;
}

void add_reductions(Table& table) {
  auto& rows = table.rows;
  rows["sum"] = reduction([](Writer& w, const Array& x, const Shape& axes) {
    count_in_int64(w);
    // Small terms keep each partial sum exact, which a kernel may round to 16 bits.
    return w.reduced(w.is_narrow() ? w.within(x, -1, 1) : x, axes, "sum");
  });
  rows["mean"] =
      reduction([](Writer& w, const Array& x, const Shape& axes) { return w.reduced(x, axes, "mean"); });
  rows["amax"] = extreme("max");
  rows["amin"] = extreme("min");
  rows["argmax"] = reduction(first_greatest);
  rows["max"] = [](Writer& w) {
    Results results = extreme("max")(w);
    if (w.has("dim")) results.push_back(reduction(first_greatest)(w)[0]);
    return results;
  };
  rows["min"] = [](Writer& w) {
    w.require(!w.has("dim"), "the language has no index of the least");
    return extreme("min")(w);
  };
  for (const auto& [name, mode] : {std::pair{"any", "max"}, {"all", "min"}}) {
    rows[name] = reduction([own = mode](Writer& w, const Array& x, const Shape& axes) {
      const Array truths = w("ne", {x, w.constant(0)}, "dtype=u8");
      w.compute_in("bool");
      return w.reduced(truths, axes, own);
    });
  }
  rows["allclose"] = rows["equal"] = [](Writer& w) {
    const auto flat = [&](std::string_view name) {
      return w.reshaped(w.holding(w[name], "values=1,0,1"), {count(w[name].shape)});
    };
    w.require(w["self"].shape == w["other"].shape, "its tensors differ in shape");
    const Array first = flat("self"), same = w("eq", {first, flat("other")}, "dtype=u8");
    w.compute_in("bool");
    return w.reshaped(w.reduced(same, {0}, "min"), {});
  };
  rows["var"] = reduction([](Writer& w, const Array& x, const Shape& axes) {
    const double length = length_of(x, axes) - w.number("correction", w.number("unbiased", 1));
    return w("div", {centred_squares(w, x, axes), w.constant(length)});
  });
  rows["linalg_vector_norm"] = reduction([](Writer& w, const Array& x, const Shape& axes) {
    w.require(w.number("ord", 2) == 2, "the language states only the Euclidean norm");
    w.require_wide();
    return w("sqrt", {w.reduced(w("mul", {x, x}), axes, "sum")});
  });
  rows["cumsum"] = [](Writer& w) {
    count_in_int64(w);
    return w("cumsum", {w["self"]}, fmt::format("axis={}", w.axis("dim", w["self"].rank())));
  };
}

// PyTorch pools one image too.
Array as_batch(Writer& w, std::string_view name, Index dims) {
  Shape shape = w[name].shape;
  if (std::ssize(shape) == dims + 1) shape.insert(shape.begin(), 1);
  return w.reshaped(w[name], shape);
}

Array as_given(Writer& w, const Array& y) {
  return w.reshaped(y, {y.shape.end() - std::min(w["self"].rank(), y.rank()), y.shape.end()});
}

// The keys of `pool` for a call of PyTorch's pooling, or of its gradient.
std::string pooling_keys(Writer& w, const Array& x, bool is_max) {
  const Shape lengths = reference::spatial(x.shape), ones(lengths.size(), 1), zeros(lengths.size(), 0);
  const auto for_each_dim = [&](std::string_view name, const Shape& otherwise) {
    Shape given = w.has(name) ? w.integers(name) : Shape();
    if (!given.empty()) given.resize(lengths.size(), Index{given[0]});
    return given.empty() ? otherwise : given;
  };
  const Shape kernel = for_each_dim("kernel_size", ones), stride = for_each_dim("stride", kernel),
              pad = for_each_dim("padding", zeros), dilation = for_each_dim("dilation", ones);
  Shape pad_end = pad;
  for (std::size_t i = 0; i < lengths.size() && w.flag("ceil_mode") && stride[i] > 0; ++i) {
    const Index length = lengths[i], reach = (kernel[i] - 1) * dilation[i] + 1;
    Index last = (length + 2 * pad[i] - reach + stride[i] - 1) / stride[i] * stride[i];
    if (last >= length + pad[i]) last -= stride[i];  // no window starts in the padding
    pad_end[i] = std::max(pad[i], last + reach - length - pad[i]);
  }
  const bool counts_padding = w.flag("count_include_pad") && pad != zeros;
  w.require(!w.has("divisor_override") && (!counts_padding || pad == pad_end),
            "the language has no such divisor");
  return fmt::format("kernel={} stride={} dilation={} pad={} pad_end={} mode={}", print(kernel),
                     print(stride), print(dilation), print(pad), print(pad_end),
                     is_max           ? "max"
                     : counts_padding ? "avg_padded"
                                      : "avg");
}

// The backward pass of `op`, which takes the sizes of its result's spatial dims.
BackwardRow resizing_backward(const std::string& op, Index dims) {
  return [=](const AtenCall& call) {
    const Tensor& dy = call["grad_output"].tensor;
    Forward forward{forward_call(call, op, {"self"}), {dy}, {"self"}};
    Argument& size = forward.call.arguments.emplace_back(Argument{"output_size", Kind::list});
    for (Index axis = std::ssize(dy.shape) - dims; axis < std::ssize(dy.shape); ++axis)
      size.parts.push_back(Argument::of("", Kind::integer, static_cast<double>(dy.shape.at(axis))));
    return forward;
  };
}

void add_pooling(Table& table, Index dims) {
  const auto named = [dims](const char* format) { return fmt::format(fmt::runtime(format), dims); };
  auto& rows = table.rows;
  rows[named("max_pool{}d_with_indices")] = rows[named("mkldnn_max_pool{}d")] = [=](Writer& w) {
    spread_out(w, w["self"]);
    const Array x = as_batch(w, "self", dims);
    return as_given(w, w("pool", {x}, pooling_keys(w, x, true)));
  };
  rows[named("avg_pool{}d")] = [=](Writer& w) {
    const Array x = as_batch(w, "self", dims);
    return as_given(w, w("pool", {x}, pooling_keys(w, x, false)));
  };
  rows[named("avg_pool{}d_backward")] = [=](Writer& w) {
    w.require_wide();
    const Array x = as_batch(w, "self", dims), dy = as_batch(w, "grad_output", dims);
    return as_given(w, w("pool_grad", {x, dy}, pooling_keys(w, x, false)));
  };
  const auto adaptive = [=](const char* mode) {
    return [=](Writer& w) {
      if (mode == std::string_view("max")) spread_out(w, w["self"]);
      const Array x = as_batch(w, "self", dims);
      Shape shape = w.integers("output_size");
      shape.insert(shape.begin(), {x.shape.at(0), x.shape.at(1)});
      return as_given(w, w("adaptive_pool", {x}, fmt::format("mode={} shape={}", mode, print(shape))));
    };
  };
  rows[named("_adaptive_avg_pool{}d")] = rows[named("adaptive_avg_pool{}d")] =
      rows[named("mkldnn_adaptive_avg_pool{}d")] = adaptive("avg");
  rows[named("adaptive_max_pool{}d")] = adaptive("max");
  table.backward_rows[named("max_pool{}d_with_indices_backward")] = [=](const AtenCall& call) {
    return Forward{forward_call(call, named("max_pool{}d_with_indices"),
                                {"self", "kernel_size", "stride", "padding", "dilation", "ceil_mode"}),
                   {call["grad_output"].tensor},
                   {"self"}};
  };
  for (const char* op : {"_adaptive_avg_pool{}d", "adaptive_max_pool{}d"})
    table.backward_rows[named(op) + "_backward"] = resizing_backward(named(op), dims);
}

// The keys that give a norm its scale and its shift, each as a vector.
std::string affine(Writer& w, const std::vector<std::pair<const char*, const char*>>& operands) {
  std::string keys;
  for (const auto& [key, name] : operands) {
    if (w.has(name)) keys += fmt::format(" {}={}", key, w.reshaped(w[name], {count(w[name].shape)}).name);
  }
  return keys;
}

std::string norm_keys(Writer& w) {
  w.compute_as({"input"});
  return fmt::format("epsilon={}", w.number("eps", 0)) + affine(w, {{"scale", "weight"}, {"shift", "bias"}});
}

// Moves a running statistic towards that of the batch.
void update(Writer& w, std::string_view name, const Array& statistic) {
  const Array running = w[name], momentum = w["momentum"];
  const Array old = w("mul", {running, w("sub", {w.constant(1), momentum})});
  w.write(w("add", {w("mul", {w.reshaped(statistic, running.shape), momentum}), old}), running);
}

Results batch_norm(Writer& w) {
  const std::string keys = norm_keys(w);
  const Array x = w["input"];
  if (w.has("running_var")) w.within(w["running_var"], 1, 9);
  if (!w.flag("training"))
    return w("batch_norm", {x}, keys + affine(w, {{"mean", "running_mean"}, {"variance", "running_var"}}));
  w.require_wide();
  const Array y = w("batch_norm", {x}, keys);
  if (w.has("running_mean")) {
    Shape axes = order_of({x.shape});
    std::erase(axes, 1);
    update(w, "running_mean", w.reduced(x, axes, "mean"));
    update(w, "running_var", w("div", {centred_squares(w, x, axes), w.constant(length_of(x, axes) - 1)}));
  }
  return y;
}

// The three results of the gradient of a norm, whose forward pass has kept its mean and its inverse
// deviation.
Results norm_gradients(Writer& w, const char* op, const std::vector<Array>& data, const Array& mean,
                       const Array& inverse, const Shape& statistics, const Shape& parameters) {
  w.require_wide();
  const Array deviation = w("div", {w.constant(1), w.holding(inverse, "exponents=-3,0")});
  const std::string keys =
      fmt::format("epsilon=0 mean={} variance={}", w.reshaped(w.within(mean, -2, 2), statistics).name,
                  w.reshaped(w("mul", {deviation, deviation}), statistics).name) +
      affine(w, {{"scale", "weight"}});
  const Shape mask = w.integers("output_mask");
  const std::vector<Array> made =
      w.steps(op, data, keys, {mask.at(0) != 0, mask.at(1) != 0, mask.at(2) != 0});
  Results results(3);
  for (std::size_t place = 0, next = 0; place < 3; ++place) {
    if (mask[place] != 0)
      results[place] = w.reshaped(made[next++], place == 0 ? w["input"].shape : parameters);
  }
  return results;
}

Results batch_norm_backward(Writer& w) {
  const Shape channels{w["input"].shape.at(1)};
  return norm_gradients(w, "batch_norm_grad", {w["input"], w["grad_out"]}, w["save_mean"], w["save_invstd"],
                        channels, channels);
}

// For opaque tensors the forward pass keeps other statistics.
std::optional<Forward> batch_norm_forward(const AtenCall& call) {
  if (call["train"].number != 0 && !call.has_opaque_tensors()) return std::nullopt;
  Forward forward{forward_call(call, "native_batch_norm",
                               {"input", "weight", "bias", "running_mean", "running_var", "training:train",
                                "momentum:eps", "eps"}),
                  {call["grad_out"].tensor},
                  masked(call, {"input", "weight", "bias"})};
  const Tensor& like = call[call.find("weight") != nullptr ? "weight" : "running_mean"].tensor;
  forward.call.arguments[2] = Argument::of("bias", fresh_tensor(call, like.shape, like.dtype));
  return forward;
}

// As a matrix, each of whose rows is normalized.
Array rows_of(Writer& w, std::string_view name) {
  const Array x = w[name];
  const Shape normalized = w.integers("normalized_shape");
  if (normalized.size() == 1 && x.rank() >= 2 && x.rank() <= 5) return x;
  return w.reshaped(x, {count(x.shape) / std::max<Index>(count(normalized), 1), count(normalized)});
}

Results layer_norm_backward(Writer& w) {
  const Array x = rows_of(w, "input");
  return norm_gradients(w, "layer_norm_grad", {x, rows_of(w, "grad_out")}, w["mean"], w["rstd"],
                        {x.shape.begin(), x.shape.end() - 1}, w.integers("normalized_shape"));
}

std::optional<Forward> group_norm_forward(const AtenCall& call) {
  Forward forward{
      forward_call(call, "native_group_norm", {"input", "weight", "bias", "N", "C", "HxW", "group"}),
      {call["grad_out"].tensor},
      masked(call, {"input", "weight", "bias"})};
  const Tensor& like = call[call.find("weight") != nullptr ? "weight" : "input"].tensor;
  forward.call.arguments[2] = Argument::of("bias", fresh_tensor(call, call["C"].integers(), like.dtype));
  forward.call.arguments.push_back(Argument::of("eps", Kind::real, 1e-5));
  return forward;
}

void add_norms(Table& table) {
  auto& rows = table.rows;
  rows["native_batch_norm"] = rows["_native_batch_norm_legit"] =
      rows["_native_batch_norm_legit_no_training"] = batch_norm;
  rows["native_batch_norm_backward"] = batch_norm_backward;
  table.backward_rows["native_batch_norm_backward"] = batch_norm_forward;
  rows["native_layer_norm"] = [](Writer& w) {
    const std::string keys = norm_keys(w);
    return w.reshaped(w("layer_norm", {rows_of(w, "input")}, keys), w["input"].shape);
  };
  rows["native_layer_norm_backward"] = layer_norm_backward;
  rows["native_group_norm"] = [](Writer& w) {
    return w("group_norm", {w["input"]}, fmt::format("groups={} {}", w.integer("group"), norm_keys(w)));
  };
  table.backward_rows["native_group_norm_backward"] = group_norm_forward;
  for (const std::string op : {"softmax", "log_softmax"}) {
    rows["_" + op] = [op](Writer& w) {
      const Index axis = w.axis("dim", w["self"].rank());
      if (op != "softmax" || axis + 1 < w["self"].rank()) w.require_wide();
      return w(op, {w.within(w["self"], -6, 6)}, fmt::format("axis={}", axis));
    };
    rows["_" + op + "_backward_data"] = [op](Writer& w) {
      w.require_wide();
      const Array y =
          op == "softmax" ? w.holding(w["output"], "exponents=-6,-1") : w.within(w["output"], -9, -1);
      return w(op + "_grad", {y, w["grad_output"]}, fmt::format("axis={}", w.axis("dim", y.rank())));
    };
  }
  rows["_safe_softmax"] = rows["_softmax"];
}

enum Reduction { none, mean, sum };

Results likelihood_loss(Writer& w) {
  w.require_wide();
  const Array given = w["self"];
  const Index classes = given.shape.at(given.rank() - 1), samples = count(w["target"].shape);
  const Array target = w.reshaped(w.within(w["target"], 0, classes - 1), {samples, 1});
  const Array ignored =
      w("array", {}, fmt::format("shape=scalar dtype=s32 values={}", w.integer("ignore_index")));
  Array weights = w("ne", {target, ignored});
  if (w.has("weight"))
    weights =
        w("mul", {weights, w("gather", {w.reshaped(w.within(w["weight"], 1, 4), {classes, 1}), target})});
  const Array losses = w.scaled(
      w("mul", {w("gather", {w.reshaped(given, {samples, classes}), target}, "axis=1"), weights}), -1);
  if (w.integer("reduction") == none) return w.reshaped(losses, w["target"].shape);
  const Array total = w.reduced(losses, {0, 1}, "sum");
  return w.reshaped(
      w.integer("reduction") == sum ? total : w("div", {total, w.reduced(weights, {0, 1}, "sum")}), {});
}

void add_losses(Table& table) {
  table.rows["nll_loss_forward"] = likelihood_loss;
  table.rows["mse_loss"] = [](Writer& w) {
    const Array difference = w("sub", {w["self"], w["target"]}), squares = w("mul", {difference, difference});
    if (w.integer("reduction") == none) return squares;
    w.require_wide();
    return w.reshaped(
        w.reduced(squares, order_of({squares.shape}), w.integer("reduction") == mean ? "mean" : "sum"), {});
  };
  table.backward_rows["nll_loss_backward"] = [](const AtenCall& call) {
    return Forward{
        forward_call(call, "nll_loss_forward", {"self", "target", "weight", "reduction", "ignore_index"}),
        {call["grad_output"].tensor},
        {"self"}};
  };
  table.backward_rows["mse_loss_backward"] = [](const AtenCall& call) {
    return Forward{forward_call(call, "mse_loss", {"self", "target", "reduction"}),
                   {call["grad_output"].tensor},
                   {"self"}};
  };
}

}  // namespace

void add_statistics(Table& table) {
  add_reductions(table);
  for (const Index dims : {2, 3}) add_pooling(table, dims);
  add_norms(table);
  add_losses(table);
}

}  // namespace layoutfuzz::record
