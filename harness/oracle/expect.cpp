#include <algorithm>
#include <cmath>
#include <map>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/reference/operators.hpp>

#include "harness/language/attributes.hpp"
#include "harness/language/palette_array.hpp"
#include "harness/oracle/bitcast.hpp"
#include "harness/oracle/modes.hpp"
#include "harness/oracle/tight.hpp"

namespace layoutfuzz {
namespace {

using reference::Number;
using reference::Tensor;
using Role = Attribute::Role;
using Results = std::vector<reference::Result>;

// An ulp of f64 in ulps of f32, and 4 times that since the reference itself rounds as much.
constexpr float f64_scale = 0x1p-27F;

// Kernels multiply scales by each other before they apply them, so one far from 1 may overflow on its own.
constexpr reference::Interval tame_scales{0x1p-40, 0x1p40};

constexpr reference::Interval any_value{-reference::infinity, reference::infinity};

// Reads the operands of one step, and notes what keeps it from being compared.
class Reader {
 public:
  Reader(const Call& call, const std::vector<Expected>& storages, bool infinities)
      : call_(call), storages_(storages), infinities_(infinities) {}

  Tensor operator()(const ArrayInfo& array, const reference::View& view, bool finite_only = false) {
    const Expected& storage = noted(array, view, finite_only);
    if (storage.palette) return {view.shape, storage.palette->values(view)};
    Tensor x = reference::gather(storage.values, view);
    if (has_bounds(array))
      view.for_each([&](Index position) { x.bounds.push_back(storage.bounds[position]); });
    return x;
  }

  // Whether an earlier step of its graph has left some of its elements in doubt.
  bool has_bounds(const ArrayInfo& array) const {
    const std::vector<float>& bounds = state_of(array).bounds;
    bool any = false;
    if (!bounds.empty()) array.view.for_each([&](Index position) { any = any || bounds[position] > 0; });
    return any;
  }

  bool has_bounds(const std::vector<const ArrayInfo*>& arrays) const {
    return std::ranges::any_of(arrays, [&](const ArrayInfo* array) { return has_bounds(*array); });
  }

  // One for each element of the target, unless all have the same and a scalar will do.
  std::optional<Tensor> attribute(Role role, int target, bool may_be_scalar = false) {
    const std::optional<tight::Quantizer> given = quantizer(role, target);
    if (!given) return std::nullopt;
    if (may_be_scalar && given->numbers.size() == 1) return Tensor{{}, given->numbers};
    const Shape& shape = call_.target_of(*call_.step.attribute(role, target)).shape();
    return Tensor{shape, reference::gather(given->numbers, given->blocks.of_each(shape)).values};
  }

  tight::Factor factor(int index) {
    const ArrayInfo& array = *call_.inputs[index];
    return {&noted(array, array.view, call_.step.op->traits.finite_only), array.view,
            quantizer(Role::scales, index), quantizer(Role::zero_points, index)};
  }

  reference::Quantized input(int index) {
    const ArrayInfo& array = *call_.inputs[index];
    if (index == 0 && call_.step.op->traits.ignores_contents) return {{array.shape()}};
    Tensor x = (*this)(array, array.view, call_.step.op->traits.finite_only);
    x.type = array.dtype;
    if (array.dtype == call_.output->dtype) x.shared_type = array.dtype;
    return {std::move(x), attribute(Role::scales, index), attribute(Role::zero_points, index)};
  }

  // A kernel may apply all of a product's scales to either factor before it multiplies the two.
  bool may_overflow_under_scales() {
    double scale = 1;
    for (const Attribute& one : call_.step.attributes) {
      if (one.role != Role::output_scales && (one.role != Role::scales || one.target == Attribute::of_result))
        continue;
      const std::vector<double> numbers = quantizer(one.role, one.target)->numbers;
      double greatest = 1;
      for (const double number : numbers) greatest = std::max(greatest, std::fabs(number));
      scale *= greatest;
    }
    const double most = limits_of(DType::f32).high / scale;
    const auto is_beyond = [&](double value) { return std::isfinite(value) && std::fabs(value) > most; };
    return scale > 1 && std::ranges::any_of(std::span(call_.inputs).first(2), [&](const ArrayInfo* factor) {
             const Expected& storage = state_of(*factor);
             return limits_of(factor->dtype).high > most &&
                    (storage.palette
                         ? std::ranges::any_of(storage.palette->numbers, is_beyond)
                         : std::ranges::any_of(reference::gather(storage.values, factor->view).values,
                                               is_beyond));
           });
  }

  bool undefined = false;
  bool wild = false;

 private:
  // Its storage, in its own type.
  const Expected& state_of(const ArrayInfo& array) const {
    if (!array.is_bitcast()) return storages_[array.storage];
    const auto [state, is_new] = bitcasts_.try_emplace(array.id);
    if (is_new) state->second = seen_through(array, storages_[array.storage]);
    return state->second;
  }

  const Expected& noted(const ArrayInfo& array, const reference::View& view, bool finite_only) {
    const Expected& storage = state_of(array);
    if (!storage.defined.empty())
      view.for_each([&](Index position) { undefined = undefined || !storage.defined[position]; });
    const double greatest = finite_only || !infinities_ ? limits_of(DType::f64).high : reference::infinity;
    const auto is_allowed = [=](double value) { return std::fabs(value) <= greatest; };
    bool allowed = !storage.wild;
    if (const PaletteArray* palette = storage.palette.get(); palette == nullptr) {
      view.for_each([&](Index position) { allowed &= is_allowed(storage.values[position]); });
    } else if (!std::all_of(palette->numbers.begin(), palette->numbers.end(), is_allowed)) {
      view.for_each([&](Index position) { allowed &= is_allowed((*palette)[position]); });
    }
    wild = wild || !allowed;
    return storage;
  }

  std::optional<tight::Quantizer> quantizer(Role role, int target) {
    const Attribute* given = call_.step.attribute(role, target);
    if (given == nullptr) return std::nullopt;
    const ArrayInfo& array = *call_.attribute_operands[given - call_.step.attributes.data()];
    std::vector<double> numbers = (*this)(array, array.view, true).values;
    const auto is_tame = [](double number) { return number == 0 || tame_scales.contains(std::fabs(number)); };
    wild = wild || has_bounds(array) || !std::all_of(numbers.begin(), numbers.end(), is_tame);
    return tight::Quantizer{std::move(numbers), blocks_of(*given)};
  }

  const Call& call_;
  const std::vector<Expected>& storages_;
  bool infinities_;
  mutable std::map<int, Expected> bitcasts_;  // by array
};

// Whether a product needs more than the bounds of its formula.
bool is_lossy(const Call& call, const reference::Arithmetic& arithmetic) {
  const auto is_of_input = [](const Attribute& attribute) {
    return attribute.target != Attribute::of_result;
  };
  return arithmetic.accumulator != reference::Precision() || arithmetic.second != reference::Precision() ||
         std::any_of(call.step.attributes.begin(), call.step.attributes.end(), is_of_input);
}

// Gives all of the operator's results.
PerResult<reference::Result> evaluate(const Call& call, std::vector<reference::Quantized> given) {
  const Step& step = call.step;
  const reference::Arithmetic arithmetic = arithmetic_of(call);
  const auto is_quantized = [](const reference::Quantized& x) { return x.scales || x.zero_points; };
  const bool is_narrow = arithmetic.accumulator != reference::Precision();
  std::vector<Tensor> inputs(given.size());
  if (step.op->traits.is_product && is_lossy(call, arithmetic)) {
    if (given.size() > 2) inputs[2] = std::move(given[2].stored);
    return product(given[0], given[1], arithmetic, [&](Tensor a, Tensor b, bool sizes) {
      inputs[0] = std::move(a);
      inputs[1] = std::move(b);
      for (std::size_t i = 0; sizes && inputs.size() > 2 && i < inputs[2].values.size(); ++i)
        inputs[2].values[i] = std::fabs(inputs[2].values[i]);
      return std::move(step.op->evaluate(step, inputs, call.output->shape())[0]);
    });
  }
  for (std::size_t i = 0; i < given.size(); ++i)
    inputs[i] = is_quantized(given[i]) ? dequantized(given[i]) : std::move(given[i].stored);
  PerResult<reference::Result> all = step.op->evaluate(step, inputs, call.output->shape());
  reference::Result& y = all[0];
  if (is_narrow) loosen_softmax(y, y.shape[Signature{step, {y.shape}}.axis()], arithmetic.accumulator);
  return all;
}

// Gives those that the step asks for.
PerResult<reference::Result> naively(const Call& call, Reader& read) {
  std::vector<reference::Quantized> inputs;
  inputs.reserve(call.inputs.size());
  for (int i = 0; i < std::ssize(call.inputs); ++i) inputs.push_back(read.input(i));
  const auto is_empty = [](const ArrayInfo* result) { return count(result->shape()) == 0; };
  const auto arrays = std::span(call.results).first(call.step.results.size());
  Results asked;
  if (read.wild || read.undefined || std::ranges::all_of(arrays, is_empty)) {
    for (const ArrayInfo* result : arrays) asked.emplace_back(result->shape());
    return asked;
  }
  Results all = evaluate(call, std::move(inputs));
  for (std::size_t i = 0; i < std::min(arrays.size(), all.size()); ++i)
    asked.push_back(std::move(all[call.step.place_of_result(i)]));
  return asked;
}

reference::Result tightly(const Call& call, Reader& read, tight::Bounds bounds) {
  tight::Factor a = read.factor(0), b = read.factor(1);
  const std::optional<Tensor> bias =
      call.inputs.size() > 2 ? std::optional(read.input(2).stored) : std::nullopt;
  if (read.wild || read.undefined) return reference::Result(call.output->shape());
  const reference::Arithmetic arithmetic = arithmetic_of(call);
  return tight::evaluate(call, std::move(a), std::move(b), bias ? &*bias : nullptr,
                         is_lossy(call, arithmetic) ? &arithmetic : nullptr, bounds);
}

// The second result of a gradient of weights, which is a product with ones in the same arithmetic.
reference::Result bias_gradient(const Call& call, Reader& read) {
  const reference::Quantized dy = read.input(1);
  const reference::Arithmetic arithmetic = arithmetic_of(call);
  if (!is_lossy(call, arithmetic)) return bias_grad(dy.stored);
  return product({{{1}, {1}}}, dy, arithmetic,
                 [](const Tensor&, const Tensor& b, bool) { return bias_grad(b); });
}

// oneDNN's docs add products of int8 up in s32. So a sum of any length rounds only as it becomes a float, and
// as it gets its bias.
void hold_to_integer_sums(const Call& call, reference::Result& y, Reader& read) {
  const reference::Arithmetic arithmetic = arithmetic_of(call);
  if (!is_int8(call.inputs[0]->dtype) || !is_int8(call.inputs[1]->dtype) || is_lossy(call, arithmetic) ||
      read.has_bounds(call.inputs))
    return;
  double bias = 0;
  if (call.inputs.size() > 2) {
    const Tensor added = read.input(2).stored;
    for (const double value : added.values) bias = std::max(bias, std::fabs(value));
  }
  for (Number& number : y.numbers) {
    if (number.specified() && number.reach < 0x1p31F)
      number.bound = std::min(number.bound,
                              static_cast<float>(2 * reference::ulp * (std::fabs(number.value) + 2 * bias) +
                                                 reference::underflow));
  }
}

// The formulas of products read only the values of their operands.
void inherit_bounds(const Call& call, reference::Result& y, Reader& read, bool is_large) {
  const reference::Arithmetic arithmetic = arithmetic_of(call);
  // What a narrower arithmetic loses is worked out from exact operands.
  read.wild = read.wild || arithmetic.accumulator != reference::Precision() ||
              arithmetic.second != reference::Precision();
  if (read.wild || read.undefined || y.numbers.empty()) return;
  const reference::Product product = [&](const Tensor& a, const Tensor& b, const Tensor* bias) {
    if (is_large) {
      const Expected first{a.values}, second{b.values};
      return tight::evaluate(call, {&first, reference::View::whole(a.shape)},
                             {&second, reference::View::whole(b.shape)}, bias, nullptr, tight::Bounds::none);
    }
    std::vector inputs{a, b};
    if (bias != nullptr) inputs.push_back(*bias);
    return std::move(call.step.op->evaluate(call.step, inputs, y.shape)[0]);
  };
  const std::optional<Tensor> bias =
      call.inputs.size() > 2 ? std::optional(read.input(2).stored) : std::nullopt;
  inherit_bounds(y, product, dequantized(read.input(0)), dequantized(read.input(1)), bias ? &*bias : nullptr);
}

void add_old(reference::Result& y, const Tensor& old, const PostOp& sum, DType own_type) {
  y.range = any_value;
  const double scale = sum.parameter(0), zero_point = sum.parameter(1);
  const reference::Interval limits = limits_of(sum.old_type.value_or(own_type));
  for (Index i = 0; i < std::ssize(y.numbers); ++i) {
    Number value = old[i];
    // The same byte as the other type of eight bits.
    if (sum.old_type && !limits.contains(value.value) && is_int8(own_type))
      value = value.value + (value.value < 0 ? 256 : -256);
    y[i] = accumulate(y[i], value * scale, y.terms);
    if (zero_point == 0) continue;
    y[i] = accumulate(y[i], Number(-zero_point) * scale, y.terms);
    // Others subtract the zero point first, and that difference may round.
    if (const Number shifted = value - zero_point; shifted.specified() && shifted.bound > 0)
      y[i] = y[i].plus_error(shifted.bound * std::fabs(scale));
  }
}

void apply_posts(const Call& call, reference::Result& y, Reader& read) {
  auto operand = call.post_operands.begin();
  for (const PostOp& post : call.step.posts) {
    if (post.name == "sum") {
      read.wild = read.wild || (post.old_type && read.has_bounds(*call.output));
      add_old(y, read(*call.output, call.output->view), post, call.output->dtype);
    } else if (post.operand.empty()) {
      const reference::UnaryFunction& function = reference::unary_function(post.name);
      const double alpha = post.parameter(0), beta = post.parameter(1);
      for (Number& number : y.numbers)
        number = number.specified() ? function.apply(number, alpha, beta) : Number::unspecified();
      y.range = function.range != nullptr ? function.range(alpha, beta) : any_value;
    } else {
      const Operator& op = *find_operator(post.name);
      std::vector<Tensor> inputs(op.least_inputs);
      inputs[0] = as_operand(y);
      for (std::size_t i = 1; i < inputs.size(); ++i, ++operand)
        inputs[i] = read(**operand, (*operand)->view);
      y.numbers = std::move(op.evaluate({&op}, inputs, y.shape)[0].numbers);
      y.range = any_value;
    }
  }
}

// Applies all that follows the formula. Scales that the step computes become its last result.
void finish(const Call& call, Results& results, Reader& read) {
  reference::Result& y = results[0];
  if (const std::optional<Tensor> factors = read.attribute(Role::output_scales, Attribute::of_result)) {
    y.range = any_value;
    for (Index i = 0; i < std::ssize(y.numbers); ++i) {
      const float reach = y[i].specified() ? y[i].reach : 0;
      y[i] = y[i] * (*factors)[i];
      if (y[i].specified()) y[i].reach = reach * static_cast<float>(std::fabs(factors->values[i]));
    }
  }
  if (call.step.op->traits.is_product && read.may_overflow_under_scales()) {
    for (Number& number : y.numbers) number = number.or_overflow();
  }
  apply_posts(call, y, read);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ArrayInfo& out = *call.results[i];
    if (call.request_for(i) == Request::add)
      add_old(results[i], read(out, out.view), {"sum", {1}}, out.dtype);
  }
  const std::optional<Tensor> scales = read.attribute(Role::scales, Attribute::of_result, true),
                              zero_points = read.attribute(Role::zero_points, Attribute::of_result, true);
  if (scales || zero_points) quantize(y, scales ? &*scales : nullptr, zero_points ? &*zero_points : nullptr);
  if (const Attribute* dynamic = call.step.attribute(Role::mx_scales, Attribute::of_result)) {
    const auto quantize = call.written_scales()->dtype == DType::e8m0 ? reference::quantize_dynamically
                                                                      : reference::quantize_to_nearest_scales;
    results.push_back(quantize(y, blocks_of(*dynamic), call.output->dtype));
  }
}

void leave_out(reference::Result& y, DType type, bool all) {
  if (!all && (is_integer(type) || format_of(type).has_infinity)) return;
  for (Number& number : y.numbers) {
    if (all || !has_room_for(number, type)) number = Number::unspecified();
  }
}

}  // namespace

std::optional<Expectation> expect(const Call& call, const std::vector<Expected>& storages, bool infinities) {
  return tight::expect(call, storages, infinities, tight::Bounds::all);
}

std::optional<Expectation> tight::expect(const Call& call, const std::vector<Expected>& storages,
                                         bool infinities, Bounds bounds, double least) {
  Reader read(call, storages, infinities);
  const bool is_large = takes(call, call.output->shape(), least);
  Results results =
      is_large ? PerResult<reference::Result>(tightly(call, read, bounds)) : naively(call, read);
  if (call.step.op->traits.is_product && read.has_bounds(call.inputs))
    inherit_bounds(call, results[0], read, is_large);
  if (call.step.op->traits.is_product) hold_to_integer_sums(call, results[0], read);
  if (call.step.op->traits.is_product && results.size() < call.step.results.size())
    results.push_back(bias_gradient(call, read));
  finish(call, results, read);
  if (read.undefined) return std::nullopt;

  const auto is_f64 = [](const ArrayInfo* array) { return array->dtype == DType::f64; };
  // A bound that an operand brings must not shrink.
  const bool is_wide = std::ranges::all_of(call.results, is_f64) &&
                       std::ranges::all_of(call.operands(), is_f64) && !read.has_bounds(call.operands());
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (Number& number :
         is_wide && !results[i].has_ties ? std::span(results[i].numbers) : std::span<Number>()) {
      if (number.specified() && number.bound > 0)
        number.bound = std::max(number.bound * f64_scale, 0x1p-126F);
    }
    leave_out(results[i], call.results[i]->dtype, read.wild);
  }
  return Expectation{std::move(results), read.wild, is_large};
}

}  // namespace layoutfuzz
