// The rows of the operators that work element by element. Each takes its steps in the order of PyTorch's
// kernel, so that the bounds allow its roundings.
#include <fmt/format.h>

#include "audit/record/writer.hpp"

namespace layoutfuzz::record {
namespace {

// PyTorch's integers wrap around, where the language's saturate.
void require_room(Writer& w) {
  w.require(size_of(type_named(w.dtype())) > 1,
            "arithmetic on bytes wraps around, which the language's does not");
}

Array positive(Writer& w, std::string_view name) {
  w.compute_in_floats();
  return w.within(w[name], 1, 24);
}

Array times(Writer& w, const Array& x, std::string_view factor) {
  return w.number(factor, 1) == 1 ? x : w.scaled(x, w.number(factor, 1));
}

Row addition(const char* op, const char* first, const char* second) {
  return [=](Writer& w) {
    require_room(w);
    const Array a = w[first];
    return w(op, {a, times(w, w[second], "alpha")});
  };
}

Results multiply(Writer& w) {
  if (w.dtype() != "bool") require_room(w);
  if (w.call()["other"].is_number()) return w.scaled(w["self"], w.number("other", 1));
  return w("mul", {w["self"], w["other"]});
}

Results divide(Writer& w) {
  w.require(!w.has("rounding_mode"), "the language has no division that rounds");
  const Array divisor = positive(w, "other");
  return w("div", {w["self"], divisor});
}

Array inverse(Writer& w, const Array& x) { return w("div", {w.constant(1), x}); }

Results power(Writer& w) {
  const bool has_one_exponent = w.call()["exponent"].is_number();
  const double exponent = has_one_exponent ? w.number("exponent", 1) : NAN;
  if (exponent == 2 || exponent == 3) {
    require_room(w);
    const Array square = w("mul", {w["self"], w["self"]});
    return exponent == 2 ? square : w("mul", {square, w["self"]});
  }
  w.require(!is_integer(type_named(w.dtype())) || w.call()["self"].kind == Argument::Kind::real ||
                w.call()["exponent"].kind == Argument::Kind::real,
            "the language has no powers of integers");
  const Array x = positive(w, "self");
  if (exponent == 0.5) return w("sqrt", {x});
  if (exponent == -0.5) return inverse(w, w("sqrt", {x}));
  if (exponent == -1) return inverse(w, x);
  w.require(w.call()["self"].kind == Argument::Kind::tensor || w.number("self", 1) > 0,
            "its base is not positive");
  return w("exp", {w("mul", {w("log", {x}), w.within(w["exponent"], -2, 2)})});
}

Array truth(Writer& w, std::string_view op, const Array& a, const Array& b) {
  return w(op, {a, b}, "dtype=u8");
}

// `dy` where `x` lies strictly between the two, and else 0.
Array between(Writer& w, const Array& dy, const Array& x, double low, double high) {
  const Array above = truth(w, "gt", x, w.constant(low)), below = truth(w, "lt", x, w.constant(high));
  return w("select", {dy, w.constant(0), truth(w, "min", above, below)});
}

Row clamp(const char* low, const char* high) {
  return [=](Writer& w) {
    w.compute_as({"self", low, high});
    Array x = w["self"];
    if (w.has(low)) x = w("max", {x, w[low]});
    return w.has(high) ? w("min", {x, w[high]}) : x;
  };
}

// A function that the language lacks, by its values at the whole numbers that the operand then holds.
Row tabulated(double (*function)(double), Index least) {
  return [=](Writer& w) {
    w.compute_in_floats();
    w.require(w.call().results.empty(), "in a region its operand may hold any number");
    const Array x = w.within(w["self"], least, 12);
    std::vector<double> values;
    for (Index at = least; at <= 12; ++at) values.push_back(function(static_cast<double>(at)));
    const char* type = w.dtype() == "float64" ? "f64" : "f32";
    const Array table = w(
        "array", {}, fmt::format("shape={} dtype={} values={}", values.size(), type, fmt::join(values, ",")));
    const Array places =
        w("linear", {w.reshaped(x, {count(x.shape)})}, fmt::format("beta={} dtype=s32", -least));
    const Array exact = w("gather", {table, places}, fmt::format("dtype={}", type));
    // This factor of 1 brings the bound of an elementary function.
    return w.reshaped(w("mul", {exact, w("exp", {w.constant(0)})}), x.shape);
  };
}

// The operator of the language for an activation, and its keys.
using Activation = std::function<std::pair<std::string, std::string>(Writer&)>;

void add_activation(Table& table, const std::string& name, const Activation& spell) {
  table.rows[name] = [=](Writer& w) {
    w.compute_in_floats();
    const auto [op, keys] = spell(w);
    return w(op, {w["self"]}, keys);
  };
  table.rows[name + "_backward"] = [=](Writer& w) {
    const auto [op, keys] = spell(w);
    w.require(!w.flag("is_result"), "the language takes this gradient from the input, not from the result");
    return w(op + "_grad", {w[w.has("self") ? "self" : "self_or_result"], w["grad_output"]}, keys);
  };
}

void add_activations(Table& table) {
  using Spelling = std::pair<std::string, std::string>;
  for (const auto& [name, op] : {std::pair{"silu", "swish"}, {"hardswish", "hardswish"}, {"mish", "mish"}})
    add_activation(table, name, [own = op](Writer&) { return Spelling(own, ""); });
  add_activation(table, "gelu", [](Writer& w) {
    return Spelling(w.word("approximate") == "tanh" ? "gelu_tanh" : "gelu", "");
  });
  add_activation(table, "leaky_relu", [](Writer& w) {
    return Spelling("relu", fmt::format("alpha={}", w.number("negative_slope", 0)));
  });
  add_activation(table, "elu", [](Writer& w) {
    w.require(w.number("scale", 1) == 1 && w.number("input_scale", 1) == 1,
              "the language's elu has no scales");
    return Spelling("elu", fmt::format("alpha={}", w.number("alpha", 1)));
  });
  add_activation(table, "softplus", [](Writer& w) {
    w.require(w.number("beta", 1) == 1 && w.number("threshold", 20) > 12,
              "the language's softplus has no parameters");
    return Spelling("soft_relu", "");
  });
  auto& rows = table.rows;
  rows["relu"] = [](Writer& w) { return w("relu", {w["self"]}); };
  rows["threshold_backward"] = [](Writer& w) {
    if (w.number("threshold", 0) == 0) return w("relu_grad", {w["self"], w["grad_output"]});
    return between(w, w["grad_output"], w["self"], w.number("threshold", 0), 1e4);
  };
  rows["hardsigmoid"] = [](Writer& w) {
    return w("div", {w("clip", {w("add", {w.within(w["self"], -5, 5), w.constant(3)})}), w.constant(6)});
  };
  rows["hardsigmoid_backward"] = [](Writer& w) {
    // In f64 too, the kernel's sixth is that of f32.
    w.require(w.dtype() != "float64", "its constant has only the precision of f32");
    return between(w, w("div", {w["grad_output"], w.constant(6)}), w.within(w["self"], -5, 5), -3, 3);
  };
  rows["hardtanh_backward"] = [](Writer& w) {
    return between(w, w["grad_output"], w["self"], w.number("min_val", -1), w.number("max_val", 1));
  };
  rows["tanh_backward"] = [](Writer& w) {
    return w("mul", {w["grad_output"], w("sub", {w.constant(1), w("mul", {w["output"], w["output"]})})});
  };
  rows["sigmoid_backward"] = [](Writer& w) {
    return w("mul", {w("mul", {w["grad_output"], w("sub", {w.constant(1), w["output"]})}), w["output"]});
  };
}

void add_logic(Table& table) {
  auto& rows = table.rows;
  for (const char* op : {"eq", "ne", "lt", "le", "gt", "ge"})
    rows[op] = [op](Writer& w) { return truth(w, op, w["self"], w["other"]); };
  for (const char* family : {"logical_", "bitwise_"}) {
    const auto operand = [is_bitwise = family[0] == 'b'](Writer& w, std::string_view name) {
      w.require(!is_bitwise || w.dtype() == "bool", "the language has no operations on bits");
      return truth(w, "ne", w[name], w.constant(0));
    };
    for (const auto& [name, op] : {std::pair{"and", "min"}, {"or", "max"}, {"xor", "ne"}}) {
      rows[std::string(family) + name] = [operand, own = op](Writer& w) {
        const Array first = operand(w, "self");
        return truth(w, own, first, operand(w, "other"));
      };
    }
    rows[std::string(family) + "not"] = [operand](Writer& w) {
      const Array x = operand(w, "self");
      return truth(w, "eq", x, w.constant(0));
    };
  }
  rows["isnan"] = [](Writer& w) { return truth(w, "ne", w["self"], w["self"]); };
  rows["where"] = [](Writer& w) {
    w.compute_as({"self", "other"});
    return w("select", {w["self"], w["other"], w["condition"]});
  };
  rows["masked_fill"] = [](Writer& w) {
    w.compute_as({"self"});
    return w("select", {w["value"], w["self"], w["mask"]});
  };
}

}  // namespace

void add_pointwise(Table& table) {
  add_activations(table);
  add_logic(table);
  auto& rows = table.rows;
  rows["add"] = addition("add", "self", "other");
  rows["sub"] = addition("sub", "self", "other");
  rows["rsub"] = addition("sub", "other", "self");
  rows["mul"] = multiply;
  rows["div"] = divide;
  rows["pow"] = power;
  rows["neg"] = [](Writer& w) {
    require_room(w);
    return w.scaled(w["self"], -1);
  };
  rows["minimum"] = [](Writer& w) { return w("min", {w["self"], w["other"]}); };
  rows["maximum"] = [](Writer& w) { return w("max", {w["self"], w["other"]}); };
  rows["clamp"] = rows["clamp_min"] = rows["clamp_max"] = clamp("min", "max");
  rows["hardtanh"] = clamp("min_val", "max_val");
  rows["abs"] = [](Writer& w) { return w("abs", {w["self"]}); };
  for (const char* op : {"exp", "tanh", "sigmoid"}) {
    rows[op] = [op](Writer& w) {
      w.compute_in_floats();
      return w(op, {w.within(w["self"], -8, 8)});
    };
  }
  for (const char* op : {"sqrt", "log"}) rows[op] = [op](Writer& w) { return w(op, {positive(w, "self")}); };
  rows["sin"] = tabulated([](double x) { return std::sin(x); }, -12);
  rows["cos"] = tabulated([](double x) { return std::cos(x); }, -12);
  rows["erf"] = tabulated([](double x) { return std::erf(x); }, -3);
  rows["log1p"] = tabulated([](double x) { return std::log1p(x); }, 0);
  rows["expm1"] = tabulated([](double x) { return std::expm1(x); }, -12);
  rows["_prelu_kernel"] = [](Writer& w) { return w("prelu", {w["self"], w["weight"]}); };
  rows["glu"] = [](Writer& w) {
    const Array x = w.within(w["self"], -8, 8);
    const Index axis = w.axis("dim", x.rank()), half = x.shape[axis] / 2;
    const Array first = w.sliced(x, axis, 0, half);
    return w("mul", {first, w("sigmoid", {w.sliced(x, axis, half, 2 * half)})});
  };
  rows["rsqrt"] = [](Writer& w) { return inverse(w, w("sqrt", {positive(w, "self")})); };
  rows["reciprocal"] = [](Writer& w) { return inverse(w, positive(w, "self")); };
  rows["addcmul"] = [](Writer& w) {
    require_room(w);
    return w("add", {w["self"], w("mul", {times(w, w["tensor1"], "value"), w["tensor2"]})});
  };
  rows["addcdiv"] = [](Writer& w) {
    return w("add", {w["self"], w("div", {times(w, w["tensor1"], "value"), positive(w, "tensor2")})});
  };
  rows["lerp"] = [](Writer& w) {
    const Array weight = w.holding(w["weight"], "exponents=-3,0");
    return w("add", {w["self"], w("mul", {w("sub", {w["end"], w["self"]}), weight})});
  };
}

}  // namespace layoutfuzz::record
