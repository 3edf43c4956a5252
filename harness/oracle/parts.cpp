#include "harness/oracle/parts.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/format.h>

#include <layoutfuzz/harness/compare.hpp>

#include "harness/language/operators/sliding.hpp"
#include "harness/oracle/tight.hpp"

namespace layoutfuzz::parts {
namespace {

constexpr Index no_axis = -1;

// A sample has about so many parts at least.
constexpr double least_sampled_parts = 8;

double bulk_of(const Shape& shape) { return static_cast<double>(count(shape)); }

Index divided_up(Index all, Index each) { return (all + each - 1) / each; }

// The axis of an operand that broadcasts to that one of the result.
Index broadcast_axis(const ArrayInfo& x, const Shape& result, Index axis) {
  const Index own = axis + std::ssize(x.shape()) - std::ssize(result);
  return own >= 0 && x.shape()[own] == result[axis] ? own : no_axis;
}

reference::Window window_in(const Call& call) {
  return window_of(call.step, reference::spatial(call.inputs[1]->shape()));
}

Index rows_under(const reference::Window& window) { return (window.kernel[0] - 1) * window.dilation[0] + 1; }

// For each input, the axis whose slice gives a slice of the result along `axis`. Empty if there are none.
Shape axes_behind(const Call& call, const Shape& shape, Index axis) {
  const Step& step = call.step;
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, std::string_view(step.op->name)) > 0;
  };
  const auto of_inputs = [&](Shape axes, Index of_others = no_axis) {
    axes.resize(call.inputs.size(), of_others);
    return axes;
  };
  const Shape& first = call.inputs[0]->shape();
  const Index last = std::ssize(shape) - 1;
  Shape broadcast;
  for (const ArrayInfo* x : call.inputs) broadcast.push_back(broadcast_axis(*x, shape, axis));
  if (is({"copy", "sum"})) return first == shape ? broadcast : Shape();
  if (step.op->traits.elementwise) return broadcast;
  if (is({"softmax", "log_softmax", "softmax_grad", "log_softmax_grad"}))
    return axis != Signature{step, {shape}}.axis() ? broadcast : Shape();
  if (is({"layer_norm", "rms_norm"})) return axis != last ? broadcast : Shape();
  if (is({"matmul"})) {
    if (axis >= last - 1) broadcast[axis == last ? 0 : 1] = no_axis;
    return broadcast;
  }
  if (is({"pool", "pool_grad", "adaptive_pool", "resample", "resample_grad"}))
    return axis < 2 ? of_inputs({}, axis) : Shape();
  if (axis == 1 && is({"group_norm"})) return of_inputs({1}, 0);
  if (is({"batch_norm"})) return axis == 1 ? of_inputs({1}, 0) : Shape();
  if (axis == 0 && is({"conv", "deconv", "conv_grad_data", "deconv_grad_data", "dense", "dense_grad_data",
                       "group_norm", "lrn"}))
    return of_inputs({0});
  if (axis == 2 && is({"conv"})) {
    const reference::Window window = window_in(call);
    const bool has_row_of_padding =
        window.pad[0] >= rows_under(window) || (shape[2] - 1) * window.stride[0] - window.pad[0] >= first[2];
    return has_row_of_padding ? Shape() : of_inputs({2});
  }
  if (step.op->key("groups") != nullptr && step.integer("groups") != 1) return {};
  if (axis == 1 && is({"dense", "deconv"})) return of_inputs({no_axis}, 0);
  if (axis == 1 && is({"conv_grad_data"})) return {no_axis, 1};
  if (axis == 1 && is({"conv_grad_weights"})) return {1, no_axis};
  if (axis == 0 && is({"conv_grad_weights", "dense_grad_weights"})) return {no_axis, 1};
  return {};
}

// So many indices of an axis stay together.
Index unit_along(const Step& step, const Shape& shape, Index axis) {
  return axis == 1 && step.op->name == "group_norm" ? shape[1] / step.integer("groups") : 1;
}

// Scales and zero points lie in flat arrays, which are not sliced.
bool can_cut(const Call& call, const Shape& shape, Index axis) {
  const Shape axes = axes_behind(call, shape, axis);
  return !axes.empty() && std::ranges::none_of(call.step.attributes, [&](const Attribute& one) {
    const Index own = one.target == Attribute::of_result ? axis : axes[one.target];
    return own != no_axis && (one.mask >> own & 1) != 0;
  });
}

// The step that gives the result's elements from `begin` on.
class Part {
 public:
  Part(const Call& whole, ArrayInfo result, const Shape& begin, const Shape& lengths)
      : step_(whole.step), result_(std::move(result)) {
    for (const ArrayInfo* x : whole.inputs) call.inputs.push_back(&operands_.emplace_back(*x));
    for (const ArrayInfo* x : whole.post_operands) call.post_operands.push_back(&operands_.emplace_back(*x));
    call.attribute_operands = whole.attribute_operands;
    call.results = {call.output = &result_};
    const Shape shape = result_.shape();
    for (Index axis = 0; axis < std::ssize(shape); ++axis) {
      if (lengths[axis] == shape[axis]) continue;
      const Index end = std::min(begin[axis] + lengths[axis], shape[axis]);
      Shape axes = axes_behind(whole, shape, axis);
      for (const ArrayInfo* x : whole.post_operands) axes.push_back(broadcast_axis(*x, shape, axis));
      if (axis == 1 && step_.op->name == "group_norm")
        step_.set("groups", Shape{(end - begin[1]) / unit_along(whole.step, shape, 1)});
      if (axis == 2 && step_.op->name == "conv") {
        take_rows(begin[axis], end);
        axes[0] = no_axis;
      }
      for (std::size_t i = 0; i < axes.size(); ++i) {
        if (axes[i] != no_axis) operands_[i].view = operands_[i].view.slice(axes[i], begin[axis], end, 1);
      }
      result_.view = result_.view.slice(axis, begin[axis], end, 1);
    }
  }
  Part(const Part&) = delete;

 private:
  // Of a convolution's images, those under these rows of its result.
  void take_rows(Index begin, Index end) {
    reference::Window window = window_in(call);
    const Index top = begin * window.stride[0] - window.pad[0];
    const Index bottom = (end - 1) * window.stride[0] - window.pad[0] + rows_under(window);
    reference::View& images = operands_[0].view;
    images = images.slice(2, std::max<Index>(top, 0), std::min(bottom, images.shape[2]), 1);
    window.pad[0] = std::max<Index>(-top, 0);
    step_.set("pad", window.pad);
  }

  Step step_;
  ArrayInfo result_;
  std::deque<ArrayInfo> operands_;

 public:
  Call call{step_};
};

struct Cost {
  double work = 0;
  double memory = 0;
  double bulk = 0;  // the elements that the reference holds of its largest operand
};

Cost cost_of(const Call& call, const Shape& shape) {
  const Step& step = call.step;
  Signature signature{step, {}, shape};
  double read = 0;
  for (const ArrayInfo* x : call.inputs) read += bulk_of(signature.shapes.emplace_back(x->shape()));
  const double elements = bulk_of(shape), terms = step.op->cost ? step.op->cost(signature) : 1;
  const double beside = read + elements * static_cast<double>(step.posts.size());
  if (!tight::takes(call, shape)) {
    return {beside + elements * terms, (step.attributes.empty() ? 12 : 68) * read + 76 * elements,
            std::max(elements, read / 2)};
  }
  const double held = tight::memory_for(call, shape);
  return {beside + elements * terms / tight::speedup, held + 76 * elements, std::max(elements, held / 32)};
}

// The whole blocks around a part, and the part among their elements.
std::pair<Raw, reference::View> blocks_around(Raw raw, const Shape& begin, const Shape& shape) {
  Shape inside(shape.size());
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    Index block = 1;
    for (const Raw::Block& one : raw.blocks) block *= one.axis == axis ? one.size : 1;
    const Index before = begin[axis] / block;
    raw.data += before * raw.strides[axis] * bytes_for(raw.dtype, 1);
    raw.dims[axis] =
        std::min(raw.dims[axis], divided_up(begin[axis] + shape[axis], block) * block) - before * block;
    inside[axis] = begin[axis] % block;
  }
  reference::View view = reference::View::whole(raw.dims);
  for (Index axis = 0; axis < std::ssize(shape); ++axis)
    view = view.slice(axis, inside[axis], inside[axis] + shape[axis], 1);
  return {std::move(raw), std::move(view)};
}

// Makes a failure in what starts at `begin` one of the whole result.
Failure placed(Failure failure, const Shape& begin, const Shape& shape) {
  for (Element& element : failure.elements) {
    for (std::size_t axis = 0; axis < begin.size(); ++axis) element.index[axis] += begin[axis];
  }
  failure.message +=
      fmt::format(", in its part of {} from [{}]", print(failure.shape), fmt::join(begin, ", "));
  failure.shape = shape;
  failure.map.clear();
  return failure;
}

}  // namespace

std::optional<Plan> plan_for(const Call& call, const Shape& shape, DType dtype, const Sizes& sizes) {
  const auto is_large = [&](const ArrayInfo* x) { return bulk_of(x->shape()) > sizes.part; };
  if (bulk_of(shape) <= sizes.part && std::ranges::none_of(call.inputs, is_large)) return std::nullopt;
  if (call.results.size() != 1 || call.step.place_of_result(0) != 0 || call.step.request == Request::null ||
      format_of(dtype).bits < 8 || count(shape) == 0 ||
      (call.output != nullptr && call.output->parent != nullptr) ||
      std::ranges::any_of(call.operands(), &ArrayInfo::is_bitcast))
    return std::nullopt;
  const Cost whole = cost_of(call, shape);
  if (whole.bulk <= sizes.whole && whole.work <= sizes.work) return std::nullopt;

  const double enough = std::max(whole.bulk / sizes.part, whole.work / sizes.work * least_sampled_parts);
  auto wanted = static_cast<Index>(std::ceil(std::min(enough, bulk_of(shape))));
  Plan plan{shape, 1};
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (!can_cut(call, shape, axis)) continue;
    const Index unit = unit_along(call.step, shape, axis), units = shape[axis] / unit;
    plan.lengths[axis] = divided_up(units, wanted) * unit;
    const Index along = divided_up(shape[axis], plan.lengths[axis]);
    plan.all *= along;
    if (along < units) break;
    wanted = divided_up(wanted, along);
  }
  if (plan.all == 1) return std::nullopt;
  const Part first(call, {.dtype = dtype, .view = reference::View::whole(shape)}, Shape(shape.size()),
                   plan.lengths);
  const Cost each = cost_of(first.call, plan.lengths);
  plan.compared = static_cast<Index>(std::clamp(sizes.work / each.work, 2.0, static_cast<double>(plan.all)));
  plan.work = each.work * static_cast<double>(plan.compared);
  plan.memory = each.memory;
  return plan;
}

std::optional<Failure> compare(const Call& call, const Plan& plan, const Raw& result,
                               const std::vector<Expected>& storages, bool infinities, Outcome& outcome) {
  const Shape& shape = call.output->shape();
  Shape grid;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    grid.push_back(divided_up(shape[axis], plan.lengths[axis]));
  const bool is_wild = storages[call.output->storage].wild;
  Index compared = 0;
  std::optional<Failure> out_of_range;
  for (Index i = 0; i < plan.compared; ++i) {
    Shape begin = reference::coordinates(i * (plan.all - 1) / (plan.compared - 1), grid);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) begin[axis] *= plan.lengths[axis];
    const Part part(call, *call.output, begin, plan.lengths);
    const ArrayInfo& out = *part.call.output;
    const auto [blocks, view] = blocks_around(result, begin, out.shape());
    const Contents contents = contents_of(blocks);
    const std::vector<double> actual = reference::gather(contents.values, view).values;
    Expectation expected;
    std::optional<Failure> wrong, beyond;
    for (const tight::Bounds bounds : {tight::Bounds::none, tight::Bounds::all}) {
      expected = tight::expect(part.call, storages, infinities, bounds).value();
      wrong = compare_result(out, expected.results[0], actual);
      beyond = compare_range(out, expected.results[0], actual);
      if (!expected.tight || (!wrong && !beyond)) break;
    }
    if (wrong) return placed(std::move(*wrong), begin, shape);
    if (beyond && !out_of_range) out_of_range = placed(std::move(*beyond), begin, shape);
    if (auto dirty = is_wild || expected.wild ? std::nullopt : compare_padding(out, contents)) {
      const Shape inside = reference::coordinates(view.offset, blocks.dims);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) begin[axis] -= inside[axis];
      return placed(std::move(*dirty), begin, shape);
    }
    compared += std::ssize(actual) - count_left_out(out, expected.results[0], actual);
  }
  outcome.compared += compared;
  outcome.left_out += count(shape) - compared;
  return out_of_range;
}

}  // namespace layoutfuzz::parts
