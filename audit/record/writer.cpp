#include "audit/record/writer.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

namespace layoutfuzz::record {
namespace {

// The types, in an order in which PyTorch promotes two to the later, but for those that are as wide.
struct TorchType {
  std::string_view name;
  DType dtype;
  int category;  // a number or a tensor without dims decides only if it has a higher one
};
constexpr std::array<TorchType, 9> torch_types{{{"bool", DType::u8, 0},
                                                {"uint8", DType::u8, 1},
                                                {"int8", DType::s8, 1},
                                                {"int32", DType::s32, 1},
                                                {"int64", DType::s32, 1},
                                                {"float16", DType::f16, 2},
                                                {"bfloat16", DType::bf16, 2},
                                                {"float32", DType::f32, 2},
                                                {"float64", DType::f64, 2}}};

const TorchType& torch_type(std::string_view name) {
  const auto found = std::ranges::find(torch_types, name, &TorchType::name);
  if (found == torch_types.end()) throw Unrunnable{fmt::format("the language has no type like {}", name)};
  return *found;
}

const TorchType* promoted(const TorchType* a, const TorchType* b) {
  if (a == nullptr || a == b) return b;
  if (a->category == b->category && a->dtype != b->dtype && size_of(a->dtype) == size_of(b->dtype))
    return &torch_type(a->category == 2 ? "float32" : "int16");
  return std::max(a, b);
}

}  // namespace

DType type_named(const std::string& dtype) { return torch_type(dtype).dtype; }

Array Writer::declare(const std::string& name, const Tensor& tensor) {
  if (const auto known = arrays_.find(tensor); known != arrays_.end()) return known->second;
  std::string plain = name;
  std::erase_if(plain, [](char c) { return c == '[' || c == ']'; });
  const Step step = parse(fmt::format("{} = array shape={} dtype={}", plain, print(tensor.shape),
                                      name_of(type_named(tensor.dtype))))
                        .steps.at(0);
  const ArrayInfo& made = *checker_.add(step).output;
  parameters.push_back(
      {{made.name, made.shape(), made.dtype}, tensor, tensor.dtype == "bool" ? "range=0,1" : ""});
  identify(tensor, parameters.back().array);
  return parameters.back().array;
}

const Array& Writer::array_of(const Tensor& tensor) const {
  const auto known = arrays_.find(tensor);
  if (known == arrays_.end()) throw Unrunnable{"it uses a tensor that the language does not make"};
  return known->second;
}

void Writer::begin(const AtenCall& call) {
  call_ = &call;
  for (const Argument& argument : call.arguments) {
    for (const Argument& one : argument.parts.empty() ? std::span(&argument, 1) : std::span(argument.parts)) {
      if (one.kind == Argument::Kind::other) throw Unrunnable{"it has " + one.word};
    }
  }
  std::vector<std::string_view> operands;
  for (const Argument& argument : call.arguments) {
    const bool is_tensor = argument.kind == Argument::Kind::tensor ||
                           (!argument.parts.empty() && argument.parts[0].kind == Argument::Kind::tensor);
    const bool is_output = argument.is_written && &argument != call.arguments.data();
    if (!is_output && (is_tensor || argument.name == "other")) operands.push_back(argument.name);
  }
  compute_as(operands);
  if (!word("dtype").empty()) compute_in(word("dtype"));
}

void Writer::compute_as(const std::vector<std::string_view>& operands) {
  std::array<const TorchType*, 3> tiers{};  // of tensors with dims, of those without, and of numbers
  for (const std::string_view name : operands) {
    if (!has(name)) continue;
    const Argument& argument = (*call_)[name];
    for (const Argument& one : argument.parts.empty() ? std::span(&argument, 1) : std::span(argument.parts)) {
      if (one.kind != Argument::Kind::tensor && !one.is_number()) continue;
      const TorchType*& tier = tiers[one.is_number() ? 2 : one.tensor.shape.empty() ? 1 : 0];
      tier = promoted(tier, &torch_type(!one.is_number()                      ? one.tensor.dtype
                                        : one.kind == Argument::Kind::real    ? "float32"
                                        : one.kind == Argument::Kind::integer ? "int64"
                                                                              : "bool"));
    }
  }
  const TorchType* type = nullptr;
  for (const TorchType* tier : tiers) {
    if (tier != nullptr && (type == nullptr || tier->category > type->category)) type = tier;
  }
  dtype_ = type == nullptr ? "float32" : type->name;
}

void Writer::compute_in_floats() {
  if (is_integer(type_named(dtype_))) dtype_ = "float32";
}

bool Writer::is_narrow() const { return size_of(type_named(dtype_)) == 2; }

Array Writer::operand(const Argument& argument) {
  if (argument.is_number()) return constant(argument.number);
  if (argument.kind != Argument::Kind::tensor)
    throw Unrunnable{fmt::format("its {} is no tensor", argument.name)};
  return array_of(argument.tensor);
}

double Writer::number(std::string_view name, double otherwise) const {
  if (has(name) && !(*call_)[name].is_number()) throw Unrunnable{fmt::format("its {} is no number", name)};
  return has(name) ? (*call_)[name].number : otherwise;
}

Index Writer::integer(std::string_view name) const {
  const Shape all = integers(name);
  if (all.size() != 1) throw Unrunnable{fmt::format("its {} is not one number", name)};
  return all[0];
}

Index Writer::axis(std::string_view name, Index rank) const {
  const Index given = integer(name);
  if (given < -rank || given >= rank) throw Unrunnable{fmt::format("its {} is no axis", name)};
  return given < 0 ? given + rank : given;
}

std::vector<Array> Writer::add(const std::string& line) {
  const Call call = checker_.add(written.emplace_back(std::move(parse(line).steps.at(0))));
  if (call.step.op->traits.is_product && count(call.output->shape()) > 0) {
    Signature signature{call.step, {}, call.output->shape()};
    for (const ArrayInfo* input : call.inputs) signature.shapes.push_back(input->shape());
    multiply_adds += call.step.op->cost(signature) * static_cast<double>(count(call.output->shape()));
  }
  std::vector<Array> results;
  for (const ArrayInfo* result : call.results)
    results.push_back({result->name, result->shape(), result->dtype});
  return results;
}

std::vector<Array> Writer::steps(std::string_view op, const std::vector<Array>& inputs,
                                 const std::string& keys, const std::vector<bool>& results) {
  std::vector<std::string> names;
  names.reserve(results.size());
  for (const bool is_asked : results) names.push_back(is_asked ? fmt::format("t{}", ++names_) : "-");
  std::string line = fmt::format("{} = {}", fmt::join(names, ","), op);
  for (const Array& input : inputs) line += " " + input.name;
  const DType type = type_named(dtype_);
  if (find_operator(op)->computes() && keys.find("dtype=") == std::string::npos && inputs.at(0).dtype != type)
    line += fmt::format(" dtype={}", name_of(type));
  return add(line + " " + keys);
}

Array Writer::operator()(std::string_view op, const std::vector<Array>& inputs, const std::string& keys) {
  return steps(op, inputs, keys, {true})[0];
}

// A kernel may take a number as it is, or rounded to its tensors' type. A copy allows both.
Array Writer::constant(double value) {
  const DType type = type_named(dtype_);
  const bool fits = reference::nearest(value, type) == value;
  require(fits || !is_integer(type), "a number does not fit the type that stands in for its own");
  const Array exact = (*this)(
      "array", {}, fmt::format("shape=scalar dtype={} values={}", name_of(fits ? type : DType::f32), value));
  return fits ? exact : (*this)("copy", {exact});
}

Array Writer::filled(const Shape& shape, double value) {
  return (*this)("copy", {(*this)("expand", {constant(value)}, "shape=" + print(shape))});
}

Array Writer::scaled(const Array& x, double factor) {
  if (is_narrow() || is_integer(type_named(dtype_)) || !std::isfinite(factor))
    return (*this)("mul", {x, constant(factor)});
  return (*this)("linear", {x}, fmt::format("alpha={}", factor));
}

Array Writer::reshaped(const Array& x, const Shape& shape) {
  if (x.shape == shape) return x;
  const ArrayInfo& info = *checker_.find(x.name);
  const bool is_own = info.parent == nullptr && std::ranges::none_of(parameters, [&](const Parameter& one) {
                        return one.array.name == x.name;
                      });
  return (*this)(
      is_own ? "reshape" : "copy", {x},
      fmt::format("shape={}{}", print(shape), is_own ? "" : fmt::format(" dtype={}", name_of(x.dtype))));
}

Array Writer::transposed(const Array& x, Index first, Index second) {
  Shape order = order_of({x.shape});
  std::swap(order.at(first), order.at(second));
  return (*this)("permute", {x}, fmt::format("order={}", fmt::join(order, ",")));
}

Array Writer::sliced(const Array& x, Index axis, Index begin, Index end, Index step) {
  return (*this)("slice", {x}, fmt::format("axis={} begin={} end={} step={}", axis, begin, end, step));
}

Array Writer::reduced(const Array& x, const Shape& axes, std::string_view mode) {
  if (axes.empty()) return (*this)("copy", {x});
  return (*this)("reduce", {x}, fmt::format("axes={} mode={}", fmt::join(axes, ","), mode));
}

Array Writer::numbered(Index length) {
  const Array ones = (*this)("array", {}, fmt::format("shape={} dtype=s32 values=1", length));
  return (*this)("sub", {(*this)("cumsum", {ones}, "dtype=s32"), ones}, "dtype=s32");
}

void Writer::write(const Array& result, const Array& out) {
  const bool is_last = !written.empty() && written.back().op->computes() &&
                       written.back().results.size() == 1 && written.back().result() == result.name;
  if (result.shape != out.shape) throw Unrunnable{"it resizes its output"};
  if (!is_last || result.dtype != out.dtype) {
    add(fmt::format("copy {} out={}", result.name, out.name));
    return;
  }
  Step& step = written.back().write_into(out.name);
  step.keys.erase("dtype");
  step.keys.erase("shape");
  if (step.op->traits.elementwise && std::ranges::count(step.inputs, out.name) > 0)
    step.request = Request::inplace;
}

Array Writer::holding(const Array& x, const std::string& contents) {
  for (Parameter& parameter : parameters) {
    if (parameter.array.name == x.name && parameter.tensor.dtype != "bool") parameter.contents = contents;
  }
  return x;
}

Array Writer::within(const Array& x, Index low, Index high) {
  const auto [least, greatest] = limits_of(x.dtype);
  return holding(x, fmt::format("range={},{}", std::max(static_cast<double>(low), least),
                                std::min(static_cast<double>(std::max(low, high)), greatest)));
}

void Writer::require(bool condition, const std::string& otherwise) {
  if (!condition && refusal.empty()) refusal = otherwise;
}

void Writer::require_wide() {
  require(!is_narrow(), "in 16 bits it may round more often than the language allows");
}

AtenCall forward_call(const AtenCall& backward, std::string op,
                      const std::vector<std::string_view>& arguments) {
  AtenCall call{"aten." + std::move(op), "default", {}, true, backward.may_use_onednn, backward.fp32};
  for (const std::string_view names : arguments) {
    const Argument* given = backward.find(names.substr(names.find(':') + 1));
    call.arguments.push_back(given != nullptr ? *given : Argument());
    call.arguments.back().name = names.substr(0, names.find(':'));
  }
  return call;
}

Tensor fresh_tensor(const AtenCall& call, const Shape& shape, const std::string& dtype) {
  // Those of a recorded call are numbered from 0, and those that its other parts have from here on.
  int storage = 1000;
  for (const Argument* argument : call.tensors()) storage = std::max(storage, argument->tensor.storage + 1);
  return {shape, dtype, row_major_strides(shape), 0, storage};
}

std::vector<std::string> masked(const AtenCall& call, const std::vector<std::string>& arguments) {
  const Shape mask = call["output_mask"].integers();
  std::vector<std::string> asked;
  for (std::size_t i = 0; i < arguments.size() && i < mask.size(); ++i) {
    if (mask[i] != 0) asked.push_back(arguments[i]);
  }
  return asked;
}

}  // namespace layoutfuzz::record
