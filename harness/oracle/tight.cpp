// Each operator that sums products, as products of matrices. The columns are in the order of the reference's
// terms, so that even a sum that rounds comes out the same.
#include "harness/oracle/tight.hpp"

#include <algorithm>

#include "harness/language/operators/sliding.hpp"
#include "harness/oracle/multiply.hpp"

namespace layoutfuzz::tight {
namespace {

using reference::spatial;

// Padding and strides may make a canvas far larger than the images and the result. Beyond this many times
// their planes, the reference is quicker, since it passes over the gaps.
constexpr double sparsest_canvas = 16;

struct Job {
  const Call& call;
  const Factor &a, &b;
  std::vector<Axis> y;  // the axes of the result, and of the bias with it
  ProductOutput target;
};

Axis part(const Axis& axis, Index index, Index parts) {
  const Index length = std::ssize(axis) / parts;
  return {axis.begin() + index * length, axis.begin() + (index + 1) * length};
}

// The batch axes of a matmul's operand as one, broadcast to those of the result.
Axis batches(const std::vector<Axis>& x, const std::vector<Axis>& y) {
  Axis all{Place{}};
  for (std::size_t left = y.size(); left > 2; --left) {
    const std::size_t length = y[y.size() - left].size();
    const bool is_own = left <= x.size() && x[x.size() - left].size() == length;
    all = all * (is_own ? x[x.size() - left] : Axis(length));
  }
  return all;
}

void matmul(const Job& job) {
  const std::vector<Axis> a = job.a.axes(), b = job.b.axes(), &y = job.y;
  const Axis from_a = batches(a, y), from_b = batches(b, y), to = batches(y, y);
  for (std::size_t i = 0; i < to.size(); ++i) {
    multiply({job.a, Axis{from_a[i]} * a.end()[-2], a.back(), Axis{to[i]} * y.end()[-2]},
             {job.b, Axis{from_b[i]} * b.back(), b.end()[-2], y.back()}, job.target);
  }
}

void dense(const Job& job) {
  const std::vector<Axis> x = job.a.axes(), w = job.b.axes();
  multiply({job.a, x[0], joined(x, 1), job.y[0]}, {job.b, w[0], joined(w, 1), job.y[1]}, job.target);
}

void dense_grad_data(const Job& job) {
  const std::vector<Axis> dy = job.a.axes(), w = job.b.axes();
  multiply({job.a, dy[0], dy[1], job.y[0]}, {job.b, joined(w, 1), w[0], joined(job.y, 1)}, job.target);
}

void dense_grad_weights(const Job& job) {
  const std::vector<Axis> x = job.a.axes(), dy = job.b.axes();
  multiply({job.a, joined(x, 1), x[0], joined(job.y, 1)}, {job.b, dy[1], dy[0], job.y[0]}, job.target);
}

// The window that slides between the first input and something else.
struct Sliding {
  reference::Window window;
  Shape others;
  bool transposed;
};

Sliding onto_result(const Call& call, const Shape& shape) {
  return {window_of(call.step, spatial(call.inputs[1]->shape())), spatial(shape), false};
}

Sliding over_result(const Call& call, const Shape& shape) {
  return {window_of(call.step, spatial(call.inputs[1]->shape())), spatial(shape), true};
}

Sliding onto_gradient(const Call& call, const Shape& shape) {
  return {window_of(call.step, spatial(shape)), spatial(call.inputs[1]->shape()), false};
}

Sliding over_gradient(const Call& call, const Shape& shape) {
  return {window_of(call.step, spatial(shape)), spatial(call.inputs[1]->shape()), true};
}

struct LoopForm {
  std::string_view name;
  void (*run)(const Job&);
  Sliding (*sliding)(const Call&, const Shape&);                  // null if it has no window
  Index (*length)(const Shape& a, const Shape& b, Index groups);  // of its longest sum, without a bias
  Index added;                                                    // what `Result::terms` counts beside that
  bool always_adds;                                               // it adds zero if it has no bias
};

const LoopForm* form_of(const Operator& op);

Canvas canvas_of(const Job& job) {
  const auto [window, others, transposed] =
      form_of(*job.call.step.op)->sliding(job.call, job.target.sums.shape);
  return {job.a, window, others, transposed};
}

// `filters(w, group, groups)` gives the rows and the columns of one group's weights.
template <class Filters>
void filter(const Job& job, Filters filters) {
  const Canvas x = canvas_of(job);
  const std::vector<Axis> w = job.b.axes();
  const Index groups = job.call.step.integer("groups");
  Matrix images{x.factor, x.batch * x.positions, {}, job.y[0] * joined(job.y, 2)};
  for (Index group = 0; group < groups; ++group) {
    images.columns = part(x.channels, group, groups) * x.taps;
    auto [rows, channels] = filters(part(w[0], group, groups), w[1]);
    multiply(images, {job.b, std::move(rows), channels * joined(w, 2), part(job.y[1], group, groups)},
             job.target);
  }
}

void conv(const Job& job) {
  filter(job, [](const Axis& outputs, const Axis& inputs) { return std::pair(outputs, inputs); });
}

void conv_grad_data(const Job& job) {
  filter(job, [](const Axis& outputs, const Axis& inputs) { return std::pair(inputs, outputs); });
}

void conv_grad_weights(const Job& job) {
  const Canvas x = canvas_of(job);
  const std::vector<Axis> dy = job.b.axes();
  const Index groups = job.call.step.integer("groups");
  Matrix images{x.factor, {}, x.batch * x.positions, joined(job.y, 1)},
      gradients{job.b, {}, dy[0] * joined(dy, 2), {}};
  for (Index group = 0; group < groups; ++group) {
    images.rows = part(x.channels, group, groups) * x.taps;
    gradients.rows = part(dy[1], group, groups);
    gradients.targets = part(job.y[0], group, groups);
    multiply(images, gradients, job.target);
  }
}

Index last_dim(const Shape& a, const Shape& /*b*/, Index /*groups*/) { return a.back(); }
Index batch(const Shape& a, const Shape& /*b*/, Index /*groups*/) { return a[0]; }
Index one_filter(const Shape& /*x*/, const Shape& w, Index /*groups*/) {
  return count({w.begin() + 1, w.end()});
}
Index taps_of_group(const Shape& /*dy*/, const Shape& w, Index groups) {
  return w[0] / groups * count(spatial(w));
}
Index all_positions(const Shape& /*x*/, const Shape& dy, Index /*groups*/) {
  return dy[0] * count(spatial(dy));
}

constexpr std::array forms{
    LoopForm{"matmul", matmul, nullptr, last_dim, 1, true},
    LoopForm{"gemm", matmul, nullptr, last_dim, 1, true},
    LoopForm{"dense", dense, nullptr, one_filter, 1, true},
    LoopForm{"dense_grad_data", dense_grad_data, nullptr, last_dim, 0, true},
    LoopForm{"dense_grad_weights", dense_grad_weights, nullptr, batch, 0, true},
    LoopForm{"conv", conv, onto_result, one_filter, 1, false},
    LoopForm{"deconv", conv, over_result, one_filter, 1, false},
    LoopForm{"conv_grad_data", conv_grad_data, over_result, taps_of_group, 1, false},
    LoopForm{"conv_grad_weights", conv_grad_weights, onto_gradient, all_positions, 1, false},
    LoopForm{"deconv_grad_data", conv_grad_data, onto_result, taps_of_group, 1, false},
    LoopForm{"deconv_grad_weights", conv_grad_weights, over_gradient, all_positions, 1, false},
};

const LoopForm* form_of(const Operator& op) {
  const auto* found =
      std::find_if(forms.begin(), forms.end(), [&](const LoopForm& form) { return form.name == op.family; });
  return found != forms.end() ? found : nullptr;
}

Index length_of(const LoopForm& form, const Call& call) {
  return form.length(call.inputs[0]->shape(), call.inputs[1]->shape(),
                     form.sliding != nullptr ? call.step.integer("groups") : 1);
}

double volume(const Shape& dims) {
  double all = 1;
  for (const Index dim : dims) all *= static_cast<double>(dim);
  return all;
}

double area_of_canvas(const Sliding& sliding) {
  return volume(Canvas::extent(sliding.window, sliding.others, sliding.transposed));
}

std::vector<Axis> axes_of_result(const Shape& shape, const reference::Tensor* bias, bool along_channels) {
  const reference::View result = reference::View::whole(shape);
  Shape own = bias != nullptr ? bias->shape : Shape{};
  if (bias != nullptr && along_channels) own.resize(shape.size() - 1, 1);
  const reference::View added = reference::View::whole(own).expand(shape);
  std::vector<Axis> axes(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (Index i = 0; i < shape[axis]; ++i)
      axes[axis].push_back({i * result.strides[axis], i * added.strides[axis]});
  }
  return axes;
}

}  // namespace

bool takes(const Call& call, const Shape& shape, double least) {
  const LoopForm* form = call.step.op->traits.is_product ? form_of(*call.step.op) : nullptr;
  if (form == nullptr) return false;
  const double work = volume(shape) * static_cast<double>(length_of(*form, call));
  // The lists of places for a longer sum would take gigabytes.
  if (work == 0 || work < least || length_of(*form, call) > 1 << 24) return false;
  if (form->sliding == nullptr) return true;
  const Sliding sliding = form->sliding(call, shape);
  return area_of_canvas(sliding) <=
         sparsest_canvas * (volume(spatial(call.inputs[0]->shape())) + volume(sliding.others));
}

double memory_for(const Call& call, const Shape& shape) {
  const LoopForm& form = *form_of(*call.step.op);
  const Shape& x = call.inputs[0]->shape();
  // The panels and a few lists of places for each term of a sum, and the rows that are held.
  const double held = 8 * std::min({volume(x), volume(call.inputs[1]->shape()), 0x1p21});
  const double matrices = 300 * static_cast<double>(length_of(form, call)) + held;
  if (form.sliding == nullptr) return matrices;
  return matrices + (8 * static_cast<double>(x[0] * x[1]) + 150 * static_cast<double>(x[0])) *
                        area_of_canvas(form.sliding(call, shape));
}

reference::Result evaluate(const Call& call, Factor a, Factor b, const reference::Tensor* bias,
                           const reference::Arithmetic* arithmetic, Bounds bounds) {
  const LoopForm& form = *form_of(*call.step.op);
  const Shape& shape = call.output->shape();
  std::vector<double> added = bias != nullptr ? bias->values : std::vector<double>(form.always_adds ? 1 : 0);
  const auto run = [&](reference::Result& sums, reference::Result* sizes) {
    form.run({call,
              a,
              b,
              axes_of_result(shape, bias, form.sliding != nullptr),
              {sums, sizes, added.empty() ? nullptr : added.data(), bounds == Bounds::all}});
  };
  reference::Result y(shape, length_of(form, call) + form.added);
  if (arithmetic == nullptr || bounds == Bounds::none) {
    run(y, nullptr);
    return y;
  }
  reference::Result sizes(shape);
  const bool has_zero_points = a.zero_points || b.zero_points;
  run(y, has_zero_points ? nullptr : &sizes);
  if (has_zero_points) {
    a.as_sizes = b.as_sizes = true;
    for (double& term : added) term = std::fabs(term);
    run(sizes, nullptr);
  }
  allow_for(y, sizes, a.losses(arithmetic->first), b.losses(arithmetic->second), has_zero_points,
            arithmetic->accumulator);
  return y;
}

}  // namespace layoutfuzz::tight
