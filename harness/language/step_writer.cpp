#include <fmt/core.h>

#include "harness/language/gradients.hpp"

namespace layoutfuzz {

Step step_on(std::string_view op, const std::vector<const ArrayInfo*>& inputs) {
  Step step = make_step(op);
  for (const ArrayInfo* input : inputs) step.inputs.push_back(input->name);
  return step;
}

const ArrayInfo& StepWriter::operator()(Step step) {
  step.results = {{fmt::format("{}.{}", prefix_, written_++)}};
  const Call call = emit(std::move(step));
  if (listener) listener(call);
  return *call.output;
}

const ArrayInfo& StepWriter::filled(const Shape& shape, double value, DType dtype) {
  return (*this)(
      make_step("array").set("shape", shape).set("values", value).set_word("dtype", name_of(dtype)));
}

const ArrayInfo& StepWriter::reshaped(const ArrayInfo& x, const Shape& shape, std::optional<DType> dtype) {
  Step copy = step_on("copy", {&x});
  if (shape != x.shape()) copy.set("shape", shape);
  if (dtype.value_or(x.dtype) != x.dtype) copy.set_word("dtype", name_of(*dtype));
  return (*this)(std::move(copy));
}

const ArrayInfo& StepWriter::numbered(const Shape& shape) {
  return reshaped((*this)(step_on("cumsum", {&filled({count(shape)}, 1, DType::s32)})), shape);
}

const ArrayInfo& StepWriter::sent_back(const ArrayInfo& x, const ArrayInfo& numbers, const Shape& shape) {
  const Shape flat{count(x.shape())};
  const Index size = count(shape);
  const ArrayInfo& sums = (*this)(
      step_on("scatter", {&filled({size + 1}, 0, x.dtype), &reshaped(numbers, flat), &reshaped(x, flat)})
          .set_word("mode", "add"));
  return reshaped((*this)(step_on("slice", {&sums}).set("begin", 1).set("end", Shape{size + 1})), shape);
}

// No kernel promises an exact exponential.
const ArrayInfo& StepWriter::blurred(const ArrayInfo& x) {
  const ArrayInfo& one = (*this)(step_on("exp", {&filled({}, 0, wide(x.dtype))}));
  return (*this)(step_on("mul", {&x, &one}));
}

}  // namespace layoutfuzz
