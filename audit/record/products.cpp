// The rows of products, convolutions, attention and recurrent layers.
#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include <layoutfuzz/harness/random.hpp>

#include "audit/record/writer.hpp"

namespace layoutfuzz::record {
namespace {

// Whole numbers lose nothing if oneDNN rounds f32 to fewer bits, and other numbers do.
void require_strict_f32(Writer& w) {
  w.require(w.call().fp32.empty(), "oneDNN may round its intermediate results to " + w.call().fp32);
}

void require_floats(Writer& w) {
  w.require(!is_integer(type_named(w.dtype())),
            "a product of integers wraps around, which the language's does not");
}

Row product(const char* first, const char* second, const char* added) {
  return [=](Writer& w) {
    require_floats(w);
    const Array a = w[first], b = w[second];
    const double alpha = w.number("alpha", 1), beta = w.has(added) ? w.number("beta", 1) : 0;
    if (alpha == 1 && (beta == 1 || beta == 0))
      return beta == 0 ? w("matmul", {a, b}) : w("matmul", {a, b, w[added]});
    // A kernel may scale either factor, each term or the sum. Only a power of two gives the same in each way.
    int exponent = 0;
    w.require(std::fabs(std::frexp(alpha, &exponent)) == 0.5, "its alpha is no power of two");
    const Array scaled = w.scaled(a, alpha);
    return beta == 0 ? w("matmul", {scaled, b}) : w("matmul", {scaled, b, w.scaled(w[added], beta)});
  };
}

Results with_vector(Writer& w) {
  require_floats(w);
  const Array a = w["self"], b = w[w.has("vec") ? "vec" : "tensor"];
  const Array matrix = a.rank() == 1 ? w.reshaped(a, {1, count(a.shape)}) : a;
  const Array y = w("matmul", {matrix, w.reshaped(b, {count(b.shape), 1})});
  return w.reshaped(y, a.rank() == 1 ? Shape() : Shape{a.shape.at(0)});
}

Results opaque_linear(Writer& w) {
  const Array x = w["self"], weights = w["weight"];
  Shape shape = x.shape;
  shape.at(shape.size() - 1) = weights.shape.at(0);
  std::vector inputs{w.reshaped(x, {count({x.shape.begin(), x.shape.end() - 1}), x.shape.back()}), weights};
  if (w.has("bias")) inputs.push_back(w["bias"]);
  return w.reshaped(w("dense", inputs), shape);
}

std::string window_of(Writer& w) {
  const Shape pad = w.integers("padding");
  Shape pad_end = pad;
  if (w.flag("transposed")) {
    const Shape more = w.integers("output_padding");
    for (std::size_t i = 0; i < pad.size(); ++i) pad_end[i] -= more.at(std::min(i, more.size() - 1));
  }
  return fmt::format("stride={} dilation={} pad={} pad_end={} groups={}", print(w.integers("stride")),
                     print(w.integers("dilation")), print(pad), print(pad_end), w.integer("groups"));
}

Results convolution(Writer& w) {
  require_floats(w);
  std::vector inputs{w[w.has("input") ? "input" : "self"], w["weight"]};
  if (w.has("bias")) inputs.push_back(w["bias"]);
  if (!w.flag("transposed")) return w("conv", inputs, window_of(w));
  w.require_wide();
  // PyTorch has the input channels first.
  Shape shape = inputs[1].shape;
  const Index groups = std::max<Index>(w.integer("groups"), 1), in = shape.at(0) / groups, out = shape.at(1);
  if (groups == 1) {
    inputs[1] = w.transposed(inputs[1], 0, 1);
  } else {
    const Array grouped = w.reshaped(inputs[1], {groups, in, out, count(reference::spatial(shape))});
    std::tie(shape[0], shape[1]) = std::pair(groups * out, in);
    inputs[1] = w.reshaped(w.transposed(grouped, 1, 2), shape);
  }
  return w("deconv", inputs, window_of(w));
}

Results convolution_backward(Writer& w) {
  w.require_wide();
  const Array dy = w["grad_output"], x = w["input"], weights = w["weight"];
  const Shape mask = w.integers("output_mask");
  Results results(3);
  if (mask.at(0) != 0)
    results[0] = w("conv_grad_data", {dy, weights}, window_of(w) + " shape=" + print(x.shape));
  if (mask.at(1) != 0)
    results[1] = w("conv_grad_weights", {x, dy}, window_of(w) + " shape=" + print(weights.shape));
  if (mask.at(2) != 0) {
    Shape axes = order_of({dy.shape});
    std::erase(axes, 1);
    results[2] = w.reshaped(w.reduced(dy, axes, "sum"), {dy.shape.at(1)});
  }
  return results;
}

std::optional<Forward> transposed_convolution(const AtenCall& call) {
  if (call["transposed"].number == 0) return std::nullopt;
  Forward forward{forward_call(call, "convolution",
                               {"input", "weight", "bias", "stride", "padding", "dilation", "transposed",
                                "output_padding", "groups"}),
                  {call["grad_output"].tensor},
                  masked(call, {"input", "weight", "bias"})};
  const Tensor& dy = call["grad_output"].tensor;
  if (std::ranges::count(forward.of, "bias") > 0)
    forward.call.arguments[2] = Argument::of("bias", fresh_tensor(call, {dy.shape.at(1)}, dy.dtype));
  return forward;
}

// Each of its heads, for the run of the query's heads that it serves.
Array for_each_head(Writer& w, const Array& x, Index heads) {
  const Shape& dims = x.shape;
  if (dims.at(1) == heads || dims[1] == 0) return x;
  const Array spread = w.reshaped(x, {dims[0], dims[1], 1, dims.at(2), dims.at(3)});
  return w.reshaped(
      w("expand", {spread}, "shape=" + print({dims[0], dims[1], heads / dims[1], dims[2], dims[3]})),
      {dims[0], heads, dims[2], dims[3]});
}

// The kernel rounds each probability to the type before it divides by their sum, so that may err either way.
Array rounded_at_any_scale(Writer& w, Array x, const std::string& dtype) {
  for (const double near_one : {1 + 0x1p-20, 1 - 0x1p-20}) {
    w.compute_in(dtype);
    const Array factor = w.constant(near_one);
    w.compute_in("float32");
    x = w("mul", {x, factor});
  }
  return x;
}

Results attention(Writer& w) {
  require_strict_f32(w);
  w.require(w.number("dropout_p", 0) == 0, "it draws random numbers");
  const std::string dtype = w.call()["query"].tensor.dtype;
  w.compute_in(dtype);
  const bool is_narrow = w.is_narrow();
  if (is_narrow) w.compute_in("float32");
  const Array q = w.within(w["query"], -2, 2);
  const Index heads = q.shape.at(1);
  const Array k = for_each_head(w, w.within(w["key"], -2, 2), heads), v = for_each_head(w, w["value"], heads);
  Array scores = w("matmul", {q, w.transposed(k, 2, 3)});
  scores = w.has("scale") ? w.scaled(scores, w.number("scale", 1))
                          : w("div", {scores, w("sqrt", {w.constant(static_cast<double>(q.shape.at(3)))})});
  if (w.has("attn_mask")) scores = w("add", {scores, w.within(w["attn_mask"], -3, 3)});
  if (w.flag("is_causal")) {
    const Index queries = q.shape[2];
    const Array seen =
        w("le", {w.numbered(k.shape[2]), w.reshaped(w.numbered(queries), {queries, 1})}, "dtype=u8");
    scores = w("select", {scores, w.constant(-1e4), seen});
  }
  Array probabilities = w("softmax", {scores});
  if (is_narrow) probabilities = rounded_at_any_scale(w, probabilities, dtype);
  w.compute_in(dtype);
  return w("matmul", {probabilities, v});
}

std::optional<Forward> attention_forward(const AtenCall& call) {
  return Forward{forward_call(call, "_scaled_dot_product_flash_attention_for_cpu",
                              {"query", "key", "value", "dropout_p", "is_causal", "attn_mask", "scale"}),
                 {call["grad_out"].tensor},
                 {"query", "key", "value"}};
}

// Multiples of `unit` of up to about `size`, which no range of whole numbers gives. Their period is a prime.
std::string fractions(double size, double unit, std::uint64_t seed) {
  const auto reach = static_cast<Index>(std::max(size / unit, 1.0));
  Random random(seed);
  std::vector<double> values(61);
  for (double& value : values) value = static_cast<double>(random.between(-reach, reach)) * unit;
  return fmt::format("values={}", fmt::join(values, ","));
}

Results lstm_layer(Writer& w) {
  require_strict_f32(w);
  w.require_wide();
  if (w.integer("mode") != 2 || !w.integers("batch_sizes").empty())
    throw Unrunnable{"the language states only an LSTM, on sequences of one length"};
  const Array x = w.within(w["input"], -2, 2);
  const Index length = x.shape.at(0), batch = x.shape.at(1), width = x.shape.at(2),
              hidden = w.integer("hidden_size");
  if (length * 16 > static_cast<Index>(max_steps))
    throw Unrunnable{"its sequence is longer than a program can be"};
  // Sixteenths keep the first product exact. With larger recurrent weights, the bound on the error would grow
  // with each step.
  const double small = 1 / static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(hidden)));
  const Array forward =
                  w.holding(w["weight0"], fractions(2 / std::sqrt(static_cast<double>(width)), 0x1p-4, 1)),
              recurrent = w.holding(w["weight1"], fractions(small, small / 8, 2));
  std::vector inputs{w.reshaped(x, {length * batch, width}), forward};
  if (w.flag("has_biases")) {
    const Array first = w.holding(w["weight2"], fractions(0.5, 0x1p-4, 3));
    inputs.push_back(w("add", {first, w.holding(w["weight3"], fractions(0.5, 0x1p-4, 4))}));
  }
  const Array from_inputs = w.reshaped(w("dense", inputs), {length, batch, 4 * hidden});
  const Shape state = w["hx_"].shape;
  Array h = w.reshaped(w.within(w["hx_"], -1, 1), {batch, hidden}),
        c = w.reshaped(w.within(w["cx_"], -1, 1), {batch, hidden});
  std::vector<Array> outputs(length);
  for (Index turn = 0; turn < length; ++turn) {
    const Index time = w.flag("reverse") ? length - 1 - turn : turn;
    const Array own = w("at", {from_inputs}, fmt::format("index={}", time));
    const Array gates = w("add", {own, w("dense", {h, recurrent})});
    const auto gate = [&](Index place, const char* op) {
      return w(op, {w.sliced(gates, 1, place * hidden, (place + 1) * hidden)});
    };
    const Array kept = w("mul", {gate(1, "sigmoid"), c});
    c = w("add", {kept, w("mul", {gate(0, "sigmoid"), gate(2, "tanh")})});
    outputs[time] = h = w("mul", {gate(3, "sigmoid"), w("tanh", {c})});
  }
  return {w.reshaped(w("concat", outputs), {length, batch, hidden}), w.reshaped(h, state),
          w.reshaped(c, state)};
}

std::optional<Forward> lstm_forward(const AtenCall& call) {
  Forward forward{
      forward_call(call, "mkldnn_rnn_layer",
                   {"input", "weight0:weight1", "weight1:weight2", "weight2:weight3", "weight3:weight4",
                    "hx_", "cx_:cx_tmp", "reverse", "batch_sizes", "mode", "hidden_size", "num_layers",
                    "has_biases", "bidirectional", "batch_first", "train"}),
      {},
      {"input", "weight0", "weight1", "hx_", "cx_"}};
  if (call["has_biases"].number != 0) forward.of.insert(forward.of.end(), {"weight2", "weight3"});
  for (const char* name : {"grad_output", "grad_hy", "grad_cy"})
    forward.seeds.push_back(call.find(name) != nullptr ? std::optional(call[name].tensor) : std::nullopt);
  return forward;
}

// A step of the fast path of nn.MultiheadAttention.
Results split_heads(Writer& w) {
  const Array x = w["qkv"];
  const Index heads = std::max<Index>(w.integer("num_heads"), 1), features = x.shape.at(2) / 3 / heads;
  const Array all = w.reshaped(w("add", {x, w["qkv_bias"]}), {x.shape[0], x.shape[1], 3, heads, features});
  const auto part = [&](int place) {
    return w.transposed(w("at", {all}, fmt::format("axis=2 index={}", place)), 1, 2);
  };
  const Array queries = w("div", {part(0), w("sqrt", {w.constant(static_cast<double>(features))})});
  return {queries, w("copy", {part(1)}), w("copy", {part(2)})};
}

}  // namespace

void add_products(Table& table) {
  auto& rows = table.rows;
  rows["mm"] = rows["bmm"] = product("self", "mat2", "");
  rows["addmm"] = product("mat1", "mat2", "self");
  rows["baddbmm"] = product("batch1", "batch2", "self");
  rows["_addmm_activation"] = [](Writer& w) {
    return w(w.flag("use_gelu") ? "gelu" : "relu", {*product("mat1", "mat2", "self")(w)[0]});
  };
  rows["mv"] = rows["dot"] = with_vector;
  rows["mkldnn_linear"] = opaque_linear;
  rows["convolution"] = rows["_convolution"] = rows["mkldnn_convolution"] = convolution;
  rows["convolution_backward"] = convolution_backward;
  rows["_scaled_dot_product_flash_attention_for_cpu"] = attention;
  rows["_transform_bias_rescale_qkv"] = split_heads;
  rows["mkldnn_rnn_layer"] = lstm_layer;
  table.backward_rows["convolution_backward"] = transposed_convolution;
  table.backward_rows["_scaled_dot_product_flash_attention_for_cpu_backward"] = attention_forward;
  table.backward_rows["mkldnn_rnn_layer_backward"] = lstm_forward;
}

}  // namespace layoutfuzz::record
