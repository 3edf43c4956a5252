#include <algorithm>
#include <cmath>

#include <layoutfuzz/harness/expect.hpp>
#include <layoutfuzz/reference/operators.hpp>

namespace layoutfuzz {
namespace {

using reference::Number;
using reference::Tensor;

// An ulp of f64 in ulps of f32, and 4 times that since the reference itself rounds as much.
constexpr float f64_scale = 0x1p-27F;

template <class Function>
const Function& named(std::span<const Function> functions, const std::string& name) {
  return *std::find_if(functions.begin(), functions.end(),
                       [&](const Function& function) { return function.name == name; });
}

class Reader {
 public:
  explicit Reader(const std::vector<Expected>& storages) : storages_(storages) {}

  Tensor operator()(const ArrayInfo& array, const reference::View& view) {
    const Expected& storage = storages_[array.storage];
    if (!storage.defined.empty())
      view.for_each([&](Index position) { undefined = undefined || !storage.defined[position]; });
    Tensor x = reference::gather(storage.values, view);
    wild = wild || storage.wild ||
           !std::all_of(x.values.begin(), x.values.end(), [](double value) { return std::isfinite(value); });
    return x;
  }

  bool undefined = false;
  bool wild = false;

 private:
  const std::vector<Expected>& storages_;
};

constexpr reference::Interval any_value{-reference::infinity, reference::infinity};

void add_old(reference::Result& y, const Tensor& old, double scale) {
  y.range = any_value;
  for (Index i = 0; i < std::ssize(y.numbers); ++i) y[i] = accumulate(y[i], old[i] * scale, y.terms);
}

void apply_posts(const Call& call, reference::Result& y, Reader& read) {
  const Tensor old = call.reads_output() ? read(*call.output, call.output->view) : Tensor{};
  auto operand = call.post_operands.begin();
  for (const PostOp& post : call.step.posts) {
    if (post.name == "sum") {
      add_old(y, old, post.parameter(0));
    } else if (post.operand.empty()) {
      const reference::UnaryFunction& function = named(reference::unary_functions(), post.name);
      const double alpha = post.parameter(0), beta = post.parameter(1);
      for (Number& number : y.numbers)
        number = number.specified() ? function.apply(number, alpha, beta) : Number::unspecified();
      y.range = function.range != nullptr ? function.range(alpha, beta) : any_value;
    } else {
      const auto function = named(reference::binary_functions(), post.name).apply;
      const Tensor other = read(**operand, (*operand)->view.expand(y.shape));
      ++operand;
      y.range = any_value;
      for (Index i = 0; i < std::ssize(y.numbers); ++i) y[i] = function(y[i], other[i]);
    }
  }
  if (call.step.request == Request::add) add_old(y, old, 1);
}

}  // namespace

std::optional<Expectation> expect(const Call& call, const std::vector<Expected>& storages) {
  Reader read(storages);
  std::vector<Tensor> inputs;
  inputs.reserve(call.inputs.size());
  for (const ArrayInfo* input : call.inputs) {
    inputs.push_back(read(*input, input->view));
    if (input->dtype == call.output->dtype) inputs.back().shared_type = input->dtype;
  }
  const Shape& shape = call.output->shape();
  const bool trivial = read.wild || read.undefined || count(shape) == 0;
  reference::Result y = trivial ? reference::Result(shape) : call.step.op->evaluate(call.step, inputs, shape);
  apply_posts(call, y, read);
  if (read.undefined) return std::nullopt;

  const std::vector<const ArrayInfo*> operands = call.operands();
  const auto is_f64 = [](const ArrayInfo* array) { return array->dtype == DType::f64; };
  if (is_f64(call.output) && std::all_of(operands.begin(), operands.end(), is_f64)) {
    for (Number& number : y.numbers) {
      if (number.specified() && number.bound > 0)
        number.bound = std::max(number.bound * f64_scale, 0x1p-126F);
    }
  }
  if (read.wild) std::fill(y.numbers.begin(), y.numbers.end(), Number::unspecified());
  return Expectation{std::move(y), read.wild};
}

}  // namespace layoutfuzz
