#include "audit/record/aten.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

namespace layoutfuzz::record {
namespace {

std::string brief(const Tensor& tensor) {
  return fmt::format("{}[{}]", tensor.dtype, fmt::join(tensor.shape, ","));
}

// `earlier` are the tensors before it.
std::string printed(const Argument& argument, std::vector<const Argument*>& earlier) {
  using Kind = Argument::Kind;
  if (argument.kind == Kind::none) return "None";
  if (argument.kind == Kind::boolean) return argument.number != 0 ? "True" : "False";
  if (argument.is_number())
    return fmt::format("{}{}", argument.number, argument.kind == Kind::real ? "f" : "");
  if (argument.kind == Kind::list) {
    std::vector<std::string> parts;
    parts.reserve(argument.parts.size());
    for (const Argument& part : argument.parts) parts.push_back(printed(part, earlier));
    return fmt::format("[{}]", fmt::join(parts, ","));
  }
  const Tensor& tensor = argument.tensor;
  if (argument.kind != Kind::tensor) return argument.word + (tensor.dtype.empty() ? "" : " " + brief(tensor));
  std::string text = brief(tensor) + (tensor.is_opaque() ? " " + tensor.packing : "");
  if (!tensor.is_opaque() && tensor.strides != row_major_strides(tensor.shape))
    text += fmt::format(" strides [{}]", fmt::join(tensor.strides, ","));
  if (tensor.offset != 0) text += fmt::format(" offset {}", tensor.offset);
  const auto shares = [&](const Argument* other) { return other->tensor.storage == tensor.storage; };
  if (const auto other = std::ranges::find_if(earlier, shares); other != earlier.end())
    text += " in the storage of " + (*other)->name;
  earlier.push_back(&argument);
  return text;
}

}  // namespace

bool Tensor::is_contiguous() const {
  const Shape dense = row_major_strides(shape);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != dense[axis]) return count(shape) == 0;
  }
  return true;
}

Index Tensor::span() const {
  if (is_opaque() || count(shape) == 0) return count(shape);
  Index last = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

Shape dense_strides(const Shape& shape, const Shape& order) {
  Shape strides(shape.size());
  Index stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= std::max<Index>(shape[*axis], 1);
  }
  return strides;
}

Shape row_major_strides(const Shape& shape) { return dense_strides(shape, order_of({shape})); }

Shape order_of(const Tensor& tensor) {
  Shape order(tensor.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (tensor.strides.empty()) return order;
  // A dim of 1 has the stride of the dim that lies outside it.
  std::ranges::stable_sort(order, std::greater(), [&](Index axis) {
    return std::pair(tensor.strides[axis], tensor.shape[axis] > 1);
  });
  return order;
}

Argument Argument::of(std::string name, const Tensor& tensor) {
  return {.name = std::move(name), .kind = Kind::tensor, .tensor = tensor};
}

Argument Argument::of(std::string name, Kind kind, double number) { return {std::move(name), kind, number}; }

Shape Argument::integers() const {
  if (is_number()) return {static_cast<Index>(std::clamp(number, -0x1p53, 0x1p53))};
  Shape all;
  for (const Argument& part : parts) all.push_back(part.integers().at(0));
  return all;
}

const Argument* AtenCall::find(std::string_view name) const {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  return found == arguments.end() || found->kind == Argument::Kind::none ? nullptr : &*found;
}

const Argument& AtenCall::operator[](std::string_view name) const {
  if (const Argument* found = find(name)) return *found;
  throw Unrunnable{fmt::format("the language cannot state it without the argument {}", name)};
}

std::vector<Argument*> AtenCall::tensors() {
  std::vector<Argument*> all;
  for (Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::tensor) all.push_back(&argument);
    for (Argument& part : argument.parts) {
      if (part.kind == Argument::Kind::tensor) all.push_back(&part);
    }
  }
  return all;
}

std::vector<const Argument*> AtenCall::tensors() const {
  const std::vector<Argument*> all = const_cast<AtenCall*>(this)->tensors();
  return {all.begin(), all.end()};
}

bool AtenCall::has_opaque_tensors() const {
  return std::ranges::any_of(tensors(), [](const Argument* one) { return one->tensor.is_opaque(); });
}

std::string print(const AtenCall& call) {
  std::vector<std::string> arguments;
  std::vector<const Argument*> earlier;
  for (const Argument& argument : call.arguments) {
    if (argument.kind != Argument::Kind::none)
      arguments.push_back(argument.name + "=" + printed(argument, earlier));
  }
  return fmt::format("{}.{}({}){}{}{}", call.op, call.overload, fmt::join(arguments, ", "),
                     call.has_gradients ? " with gradients" : "",
                     call.may_use_onednn ? "" : " without oneDNN",
                     call.fp32.empty() ? "" : " with f32 as " + call.fp32);
}

std::string title_of(const std::string& op, const std::vector<Tensor>& tensors) {
  std::string title = op;
  for (std::size_t i = 0; i < std::min<std::size_t>(tensors.size(), 3); ++i)
    title += (i > 0 ? ", " : " ") + brief(tensors[i]);
  return title;
}

std::string title_of(const AtenCall& call) {
  std::vector<Tensor> tensors;
  for (const Argument* one : call.tensors()) tensors.push_back(one->tensor);
  return title_of(call.op, tensors);
}

}  // namespace layoutfuzz::record
