#include "core/operators/sliding.hpp"
#include "core/runtime/storage.hpp"

namespace layoutfuzz::core {
namespace {

// A convolution's three tensors. A deconvolution is the same with the image and the result changing places.
class Geometry {
 public:
  Geometry(std::string_view name, const Shape& weights, const Window& window, Index groups)
      : name_(name), weights_(weights), groups_(groups), slider_(name, kernel_of(name, weights), window) {
    if (groups < 1 || weights[0] % groups != 0) {
      throw Error(name, std::to_string(groups) + " groups do not divide the outputs of weights " +
                            to_string(weights));
    }
  }

  // The shape that the weights give for input `x`.
  Shape output_of(const Shape& x, bool transposed) const {
    Shape y = transposed ? slider_.image_shape(x, weights_[0]) : slider_.result_shape(x, weights_[0]);
    if (x[1] != weights_[1] * groups_) {
      throw Error(name_, to_string(x) + " does not have the channels of weights " + to_string(weights_) +
                             " in " + std::to_string(groups_) + " groups");
    }
    return y;
  }

  // oneDNN gives groups a dim of their own.
  Shape grouped_weights() const {
    Shape dims = weights_;
    dims[0] /= groups_;
    if (groups_ > 1) dims.insert(dims.begin(), groups_);
    return dims;
  }

  Recipe recipe() const {
    return slider_.recipe(name_, name_ == "deconv" ? "deconvolution_direct" : "convolution_direct");
  }

  // Calls `visit(x, w, y)` with the row-major positions of each product's input, weight and output.
  template <class Visit>
  void for_each_product(const Shape& x, const Shape& y, bool transposed, Visit visit) const {
    const Shape &image = transposed ? y : x, &result = transposed ? x : y;
    const Index x_area = count_from(x, 2), y_area = count_from(y, 2), taps = count_from(weights_, 2);
    for (Index position = 0; position < count_from(result, 2); ++position) {
      for (const auto [element, weight] : slider_.taps(image, result, position)) {
        const Index in = transposed ? position : element, out = transposed ? element : position;
        for (Index plane = 0; plane < y[0] * y[1]; ++plane) {
          const Index o = plane % y[1], first = plane / y[1] * x[1] + o / (y[1] / groups_) * weights_[1];
          for (Index c = 0; c < weights_[1]; ++c)
            visit((first + c) * x_area + in, (o * weights_[1] + c) * taps + weight, plane * y_area + out);
        }
      }
    }
  }

 private:
  static Shape kernel_of(std::string_view name, const Shape& weights) {
    check_rank(name, weights, 3, 5);
    return {weights.begin() + 2, weights.end()};
  }

  std::string name_;
  Shape weights_;
  Index groups_;
  Slider slider_;
};

// Weights with the inputs and the outputs of each group swapped. A deconvolution is the gradient of the
// convolution by those.
Operation swapped(const Array& w, Index groups) {
  Shape shape = w.shape();
  Shape split = shape, order(shape.size() + 1);
  split[0] /= groups;
  split.insert(split.begin(), groups);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[1], order[2]);
  shape[0] = split[2] * groups;
  shape[1] = split[1];
  return copy_as(reshaped(w, split)->permute(order), shape);
}

Operation sum_of_channels(const Array& dy) {
  Shape axes(dy.rank() - 1, 0);
  std::iota(axes.begin() + 1, axes.end(), 2);
  return reduce(dy, Reduction::sum, axes);
}

void derive_convolution(bool transposed, const Window& window, Index groups, Backward& b) {
  const Array &x = b.in(0), &w = b.in(1), &dy = b.dy();
  if (b.inputs().size() == 3) b.give(2, sum_of_channels(dy));
  if (w.size() == 0) return;
  if (!transposed) {
    b.give(0, conv_grad_data(dy, w, x.shape(), window, groups));
    return b.give(1, conv_grad_weights(x, dy, w.shape(), window, groups));
  }
  const Array turned = b.run(swapped(w, groups));
  b.give(0, conv(dy, turned, {}, window, groups));
  b.give(1, swapped(b.run(conv_grad_weights(dy, x, turned.shape(), window, groups)), groups));
}

// The last stage of an operator without a primitive of its own.
Operation composed(Definition definition, std::function<Operation(const Definition&, DType)> stages) {
  definition.compose = std::move(stages);
  return Operation(std::move(definition));
}

Array in_rows(const Operation& operation, DType type) {
  return operation.result(type, Layout::row_major(operation.shape()).tag);
}

// A 1x1 convolution and a depthwise one, one after the other.
Operation two_convolutions(const Given& g) {
  const Index stride = g.integer("dw_stride"), pad = g.integer("dw_pad"), kernel = g.in[2].shape()[2];
  Window window{.stride = {stride, stride}, .pad = {pad, pad}};
  for (const std::size_t axis : {2, 3})
    window.pad_end.push_back(
        std::max<Index>((g.shape[axis] - 1) * stride + kernel - g.in[0].shape()[axis] - pad, 0));
  Definition definition{.name = "conv_depthwise", .shape = g.shape};
  for (const Array& x : g.in) definition.inputs.push_back({x});
  return composed(definition, [window, between = std::string(g.word("between")), first = g.input_at(3),
                               second = g.input_at(4)](const Definition& d, DType type) {
    const auto input = [&](std::optional<std::size_t> i) {
      return i ? std::optional(d.inputs[*i].array) : std::nullopt;
    };
    Operation pointwise = conv(*input(0), *input(1), input(first));
    if (between != "none")
      pointwise.then(between == "relu" ? Activation{Unary::relu} : Activation{Unary::clip, 0, 6});
    Operation depthwise = conv(pointwise.result(type), *input(2), input(second), window, d.shape[1]);
    if (depthwise.shape() == d.shape) return depthwise;
    // The padding at the start left room for more windows than oneDNN's post-op has.
    return copy(depthwise.result(type).slice(2, 0, d.shape[2]).slice(3, 0, d.shape[3]));
  });
}

Operation forward(bool transposed, const Array& x, const Array& w, const std::optional<Array>& bias,
                  const Window& window, Index groups) {
  const char* name = transposed ? "deconv" : "conv";
  const Geometry geometry(name, w.shape(), window, groups);
  std::vector<Operand> inputs{{x}, {w, Role::weights, geometry.grouped_weights()}};
  if (bias) {
    check_equal(name, "the bias", bias->shape(), {w.shape()[0]});
    inputs.push_back({*bias, Role::parameter});
  }
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& y) {
      const Index area = count_from(out.shape, 2);
      for (Index i = 0; in.size() == 3 && i < std::ssize(y); ++i) y[i] = in[2][i / area % out.shape[1]];
      geometry.for_each_product(in[0].shape, out.shape, transposed,
                                [&](Index i, Index k, Index o) { y[o] += in[0][i] * in[1][k]; });
    });
  };
  return differentiable(
      {name, inputs, geometry.output_of(x.shape(), transposed), kernel, geometry.recipe(), Layouts::chosen},
      [=](Backward& b) { derive_convolution(transposed, window, groups, b); });
}

}  // namespace

Operation conv(const Array& x, const Array& w, const std::optional<Array>& bias, const Window& window,
               Index groups) {
  return forward(false, x, w, bias, window, groups);
}

Operation deconv(const Array& x, const Array& w, const std::optional<Array>& bias, const Window& window,
                 Index groups) {
  return forward(true, x, w, bias, window, groups);
}

Operation conv_grad_data(const Array& dy, const Array& w, const Shape& shape, const Window& window,
                         Index groups) {
  const char* name = "conv_grad_data";
  check_shape(name, shape);
  const Geometry geometry(name, w.shape(), window, groups);
  check_equal(name, "dy", dy.shape(), geometry.output_of(shape, false));
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& dx) {
      geometry.for_each_product(out.shape, in[0].shape, false,
                                [&](Index i, Index k, Index o) { dx[i] += in[0][o] * in[1][k]; });
    });
  };
  return Operation({name,
                    {{dy}, {w, Role::weights, geometry.grouped_weights()}},
                    shape,
                    kernel,
                    geometry.recipe(),
                    Layouts::chosen});
}

Operation conv_grad_weights(const Array& x, const Array& dy, const Shape& shape, const Window& window,
                            Index groups) {
  const char* name = "conv_grad_weights";
  check_shape(name, shape);
  const Geometry geometry(name, shape, window, groups);
  check_equal(name, "dy", dy.shape(), geometry.output_of(x.shape(), false));
  const auto kernel = [=](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& dw) {
      geometry.for_each_product(in[0].shape, in[1].shape, false,
                                [&](Index i, Index k, Index o) { dw[k] += in[0][i] * in[1][o]; });
    });
  };
  return Operation({.name = name,
                    .inputs = {{x}, {dy}},
                    .shape = shape,
                    .kernel = kernel,
                    .recipe = geometry.recipe(),
                    .layouts = Layouts::chosen,
                    .seen_as = geometry.grouped_weights()});
}

Operation with_bias_grad(const Operation& of_weights) {
  Definition both = of_weights.definition();
  if (!both.name.ends_with("_grad_weights")) throw Error(both.name, "it is no gradient of weights");
  const auto of_bias = [](Inputs in, const PlainOutput& out) {
    put_totals(out, [&](std::vector<double>& db) {
      const Index area = count_from(in[1].shape, 2);
      for (Index i = 0, size = count(in[1].shape); i < size; ++i) db[i / area % out.shape[0]] += in[1][i];
    });
  };
  both.results = {{both.shape, both.kernel}, {{both.shape[0]}, of_bias}};
  return Operation(std::move(both));
}

// oneDNN computes the next two by convolutions too. Asking for those lets their workarounds apply.
Operation deconv_grad_data(const Array& dy, const Array& w, const Shape& shape, const Window& window,
                           Index groups) {
  const char* name = "deconv_grad_data";
  check_shape(name, shape);
  check_equal(name, "dy", dy.shape(), Geometry(name, w.shape(), window, groups).output_of(shape, true));
  return composed({name, {{dy}, {w}}, shape}, [=](const Definition& d, DType type) {
    const Array &gradient = d.inputs[0].array, &weights = d.inputs[1].array;
    if (weights.size() == 0) return fill(Array::from(std::vector<double>(count(d.shape)), d.shape), 0);
    return conv(gradient, swapped(in_rows(copy(weights), type), groups).result(), {}, window, groups);
  });
}

Operation deconv_grad_weights(const Array& x, const Array& dy, const Shape& shape, const Window& window,
                              Index groups) {
  const char* name = "deconv_grad_weights";
  check_shape(name, shape);
  check_equal(name, "dy", dy.shape(), Geometry(name, shape, window, groups).output_of(x.shape(), true));
  Shape turned = shape;
  turned[0] = shape[1] * groups;
  turned[1] = shape[0] / groups;
  return with_bias_grad(composed({name, {{x}, {dy}}, shape}, [=](const Definition& d, DType type) {
    const Array &source = d.inputs[0].array, &gradient = d.inputs[1].array;
    if (d.first_wanted() == 1) return sum_of_channels(gradient);
    return swapped(in_rows(conv_grad_weights(gradient, source, turned, window, groups), type), groups);
  }));
}

void add_convolution(Registry& registry) {
  registry["conv"] = [](const Given& g) {
    return conv(g.in[0], g.in[1], g.optional(2), g.window(), g.integer("groups"));
  };
  registry["deconv"] = [](const Given& g) {
    return deconv(g.in[0], g.in[1], g.optional(2), g.window(), g.integer("groups"));
  };
  registry["conv_grad_data"] = [](const Given& g) {
    return conv_grad_data(g.in[0], g.in[1], g.shape, g.window(), g.integer("groups"));
  };
  registry["conv_grad_weights"] = [](const Given& g) {
    const Operation of_weights =
        conv_grad_weights(g.in[0], g.in[1], g.shape, g.window(), g.integer("groups"));
    return g.name == "conv_grad_parameters" ? with_bias_grad(of_weights) : of_weights;
  };
  registry["deconv_grad_data"] = [](const Given& g) {
    return deconv_grad_data(g.in[0], g.in[1], g.shape, g.window(), g.integer("groups"));
  };
  registry["deconv_grad_weights"] = [](const Given& g) {
    return deconv_grad_weights(g.in[0], g.in[1], g.shape, g.window(), g.integer("groups"));
  };
  registry["conv_depthwise"] = two_convolutions;
}

}  // namespace layoutfuzz::core
