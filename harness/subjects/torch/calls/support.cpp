#include "harness/subjects/torch/calls/support.hpp"

#include <algorithm>

namespace layoutfuzz::pytorch {
namespace {

Window window_of(const Step& step, Shape kernel) {
  const auto key = [rank = kernel.size(), &step](const char* name) {
    Shape dims = step.integers(name);
    dims.resize(rank, dims[0]);
    return dims;
  };
  const Shape zeros(kernel.size(), 0);
  return {std::move(kernel), key("stride"), key("pad"), key("dilation"), zeros};
}

Index span_of(const Window& window, std::size_t axis) {
  return (window.kernel[axis] - 1) * window.dilation[axis] + 1;
}

// Where the window starts decides the values. The padding at the end only decides how many there are.
bool gives(const Window& window, const Shape& x, const Shape& y) {
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const Index stride = window.stride[axis], length = x[axis + 2] + window.pad[axis];
    const Index room =
        length + window.pad[axis] - span_of(window, axis) + (window.ceil_mode ? stride - 1 : 0);
    Index results = room / stride + 1;
    if (window.ceil_mode && (results - 1) * stride >= length) --results;
    if (room < 0 || results != y[axis + 2]) return false;
  }
  return true;
}

}  // namespace

void require(bool condition, const char* otherwise) {
  if (!condition) throw NoCall{otherwise};
}

void require_one_type(const Call& call, std::size_t inputs) {
  for (std::size_t i = 0; i < std::min(inputs, call.inputs.size()); ++i)
    require(call.inputs[i]->dtype == call.output->dtype, "these types together");
}

bool is_in_place(const Call& call) {
  return call.step.request == Request::inplace && call.inputs[0]->storage == call.output->storage &&
         call.inputs[0]->shape() == call.output->shape() &&
         call.inputs[0]->view.same_elements(call.output->view);
}

Index axis_of(const Call& call) { return Signature{call.step, {call.inputs[0]->shape()}}.axis(); }

Term strided_view(const Call& call, Term x) {
  const Step& step = call.step;
  switch (step.op->form) {
    case Form::slice:
      return aten("slice.Tensor", {std::move(x), step.integer("axis"), step.integer("begin"),
                                   step.integer("end"), step.integer("step")});
    case Form::at:
      return aten("select.int", {std::move(x), step.integer("axis"), step.integer("index")});
    case Form::permute:
      return aten("permute", {std::move(x), step.integers("order")});
    case Form::expand:
      return aten("expand", {std::move(x), call.output->shape()});
    default:
      return aten("view", {std::move(x), call.output->shape()});
  }
}

Term as_matrix(Term x, const Shape& shape) {
  if (shape.size() == 2) return x;
  return aten("reshape", {std::move(x), Shape{shape[0], count({shape.begin() + 1, shape.end()})}});
}

Term slope_vector(const Call& call, Term slope) {
  const Shape &x = call.inputs[0]->shape(), &given = call.inputs[1]->shape();
  const bool per_channel = x.size() > 1 && given.size() + 1 >= x.size() && count(given) == x[1] &&
                           given[given.size() + 1 - x.size()] == x[1];
  require(count(given) == 1 || per_channel, "a slope along another axis than the channels");
  return given.size() == 1 ? slope : aten("reshape", {std::move(slope), Shape{count(given)}});
}

double sum_alpha(const Call& call) {
  std::vector<double> scales = call.step.value("scales").numbers;
  scales.resize(call.inputs.size(), 1);
  require(scales.size() == 2 && scales[0] == 1, "a sum that is not a + alpha * b");
  return static_cast<float>(scales[1]);
}

Window conv_window(const Step& step, const Shape& x, const Shape& w, const Shape& y) {
  Window window = window_of(step, {w.begin() + 2, w.end()});
  require(count(w) > 0, "empty weights");
  if (step.op->name != "deconv") {
    require(gives(window, x, y), "uneven padding");
    return window;
  }
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const Index even = (x[axis + 2] - 1) * window.stride[axis] + span_of(window, axis) - 2 * window.pad[axis];
    const Index more = window.output_padding[axis] = y[axis + 2] - even;
    require(more >= 0 && more < std::max(window.stride[axis], window.dilation[axis]), "uneven padding");
  }
  return window;
}

Window pool_window(const Step& step, const Shape& x, const Shape& y) {
  Shape kernel = step.integers("kernel");
  kernel.resize(x.size() - 2, kernel[0]);
  Window window = window_of(step, kernel);
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    require(window.pad[axis] <= kernel[axis] / 2, "padding of more than half the kernel");
    require(window.dilation[axis] == 1 || step.word("mode") == "max", "a dilated average");
  }
  // In that mode, the divisor leaves out what lies past the padding.
  window.ceil_mode = !gives(window, x, y) && step.word("mode") != "avg_padded";
  require(gives(window, x, y), "uneven padding");
  return window;
}

Term transposed_weights(const Call& call, Term w) {
  const Index groups = call.step.integer("groups");
  if (groups == 1) return aten("transpose.int", {std::move(w), 0, 1});
  const Shape& shape = call.inputs[1]->shape();
  Shape split = shape, joined = shape;
  split[0] /= groups;
  split.insert(split.begin(), groups);
  joined[0] = shape[1] * groups;
  joined[1] = shape[0] / groups;
  return aten("reshape", {aten("transpose.int", {aten("reshape", {std::move(w), split}), 1, 2}), joined});
}

Term convolution(const Call& call, Term x, Term w, Term bias) {
  const Window window =
      conv_window(call.step, call.inputs[0]->shape(), call.inputs[1]->shape(), call.output->shape());
  return aten("convolution",
              {std::move(x), std::move(w), std::move(bias), window.stride, window.pad, window.dilation,
               call.step.op->name == "deconv", window.output_padding, call.step.integer("groups")});
}

Term convolution_backward(const Call& call, Term dy, Term x, Term w) {
  const bool of_data = call.step.op->name == "conv_grad_data";
  const Shape &first = call.inputs[0]->shape(), &second = call.inputs[1]->shape(),
              &result = call.output->shape();
  const Window window =
      of_data ? conv_window(call.step, result, second, first) : conv_window(call.step, first, result, second);
  const int gradient = of_data ? 0 : 1;
  return item(aten("convolution_backward", {std::move(dy), std::move(x), std::move(w), none, window.stride,
                                            window.pad, window.dilation, false, window.output_padding,
                                            call.step.integer("groups"), only_gradient(gradient)}),
              gradient);
}

std::vector<Term> pool_arguments(const Step& step, const Window& window, std::vector<Term> first) {
  first.insert(first.end(), {window.kernel, window.stride, window.pad});
  if (step.word("mode") == "max") {
    first.insert(first.end(), {window.dilation, window.ceil_mode});
  } else {
    first.insert(first.end(), {window.ceil_mode, step.word("mode") == "avg_padded"});
    if (step.op->name == "pool_grad") first.push_back(none);
  }
  return first;
}

}  // namespace layoutfuzz::pytorch
