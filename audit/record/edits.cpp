#include "audit/record/edits.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "audit/record/writer.hpp"

namespace layoutfuzz::record {
namespace {

const Shape channels_last{0, 2, 3, 1};

// Weights and statistics keep their sizes.
bool is_data(const Argument& one) {
  const auto starts = [&](const char* word) { return one.name.starts_with(word); };
  return !std::ranges::any_of(std::array{"weight", "bias", "running_", "save_"}, starts) &&
         !(one.name == "mat2" && one.tensor.shape.size() == 2);
}

// The axes stay in their order, and each keeps the gap that it has to the next inner one.
void resize(Tensor& tensor, const Shape& shape) {
  if (!tensor.is_opaque()) {
    const Shape order = order_of(tensor);
    Index old_reach = 1, reach = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      Index& stride = tensor.strides[*axis];
      if (stride == 0) continue;
      const Index old_stride = stride;
      stride = old_stride % old_reach == 0 ? old_stride / old_reach * reach : reach + 1;
      old_reach = old_stride * std::max<Index>(tensor.shape[*axis], 1);
      reach = stride * std::max<Index>(shape[*axis], 1);
    }
  }
  tensor.shape = shape;
}

// Each dim that is `old` and that `is_meant` picks becomes `value`.
AtenCall resized(AtenCall call, Index old, Index value,
                 const std::function<bool(const Argument&, std::size_t)>& is_meant) {
  for (Argument* one : call.tensors()) {
    Shape shape = one->tensor.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == old && is_meant(*one, axis)) shape[axis] = value;
    }
    if (shape != one->tensor.shape) resize(one->tensor, shape);
  }
  return call;
}

// Wherever it stands, in the arguments that give sizes too.
AtenCall with_all_resized(const AtenCall& given, Index old, Index value) {
  static const std::set<std::string> sizes{
      "size", "input_sizes", "normalized_shape", "bias_sizes", "groups", "num_weights", "N", "C"};
  AtenCall call = resized(given, old, value, [](const Argument&, std::size_t) { return true; });
  for (Argument& argument : call.arguments) {
    for (Argument& one : argument.parts.empty() ? std::span(&argument, 1) : std::span(argument.parts)) {
      if (sizes.contains(argument.name) && one.number == static_cast<double>(old))
        one.number = static_cast<double>(value);
    }
  }
  return call;
}

// Gives a tensor a storage of its own, wherever the call has it.
void replace(AtenCall& call, Tensor old, const Shape& order) {
  Tensor own = fresh_tensor(call, old.shape, old.dtype);
  own.strides = dense_strides(old.shape, order);
  for (Argument* one : call.tensors()) {
    if (one->tensor == old) one->tensor = own;
  }
}

bool is_written(const AtenCall& call, const Tensor& tensor) {
  return std::ranges::any_of(call.tensors(), [&](const Argument* one) {
    return one->tensor == tensor && (one->is_written || one->name.starts_with("running_"));
  });
}

// "the bias", or for the names that mean nothing outside a schema, "the first operand".
std::string role_in(const AtenCall& call, const Argument& one) {
  if (one.name != "self" && one.name != "other") return "the " + one.name;
  return call.tensors().size() == 1 ? "the input"
         : one.name == "self"       ? "the first operand"
                                    : "the second operand";
}

}  // namespace

std::vector<Size> sizes_of(const AtenCall& call) {
  std::vector<const Argument*> data = call.tensors();
  std::erase_if(data, [](const Argument* one) { return !is_data(*one); });
  const auto first =
      std::ranges::max_element(data, {}, [](const Argument* one) { return one->tensor.shape.size(); });
  std::vector<Size> all;
  if (first == data.end()) return all;
  const Shape& shape = (*first)->tensor.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto follows = [axis, rank = shape.size()](const Argument& one, std::size_t own) {
      return is_data(one) && own == axis &&
             (axis == 0 ? rank <= 2 || one.tensor.shape.size() > 1 : one.tensor.shape.size() == rank);
    };
    all.push_back({axis == 0 ? "a first dim of {}" : fmt::format("a size of {{}} along dim {}", axis),
                   shape[axis], axis == 0, [&call, follows, old = shape[axis]](Index value) {
                     return resized(call, old, value, follows);
                   }});
  }
  return all;
}

std::vector<AtenCall> smaller_calls(const AtenCall& call) {
  std::set<Index, std::greater<>> dims;
  for (const Argument* one : call.tensors()) dims.insert(one->tensor.shape.begin(), one->tensor.shape.end());
  std::vector<AtenCall> all;
  for (const bool is_bold : {true, false}) {
    const auto smaller = [&](Index dim) { return is_bold ? std::min<Index>(dim - 1, 2) : dim / 2; };
    for (const Index dim : dims) {
      if (dim > 1) all.push_back(with_all_resized(call, dim, smaller(dim)));
    }
    for (const Size& size : sizes_of(call)) {
      if (size.value > 1) all.push_back(size.set(smaller(size.value)));
    }
  }
  return all;
}

std::optional<Edit> with_other_memory_format(const AtenCall& call) {
  std::optional<Edit> edit;
  bool was_contiguous = false;
  for (const Argument* one : call.tensors()) {
    const Tensor& tensor = one->tensor;
    if (tensor.shape.size() != 4 || tensor.is_opaque()) continue;
    if (!edit) {
      was_contiguous = tensor.is_contiguous();
      edit = {was_contiguous ? "memory_format=torch.channels_last" : "memory_format=torch.contiguous_format",
              call};
    }
    replace(edit->call, tensor, was_contiguous ? channels_last : order_of({tensor.shape}));
  }
  return edit;
}

std::vector<Edit> other_tensors(const AtenCall& call) {
  std::vector<Edit> all;
  Edit dense{"call .to_dense() on its opaque tensors", call};
  for (const Argument* one : call.tensors()) {
    const Tensor& tensor = one->tensor;
    const Shape row_major = order_of({tensor.shape});
    if (tensor.is_opaque()) replace(dense.call, tensor, row_major);
    // What is written into a copy does not arrive, and a gradient is not the user's to change.
    if (tensor.is_opaque() || is_written(call, tensor) || one->name.starts_with("grad_")) continue;
    const auto shares = [&](const Argument* other) {
      return other->tensor != tensor && other->tensor.storage == tensor.storage;
    };
    const bool is_plain = tensor.strides == row_major_strides(tensor.shape) && tensor.offset == 0 &&
                          std::ranges::none_of(call.tensors(), shares);
    if (is_plain) continue;
    all.push_back({fmt::format("call {} on {}",
                               tensor.is_contiguous() ? ".clone(memory_format=torch.contiguous_format)"
                                                      : ".contiguous()",
                               role_in(call, *one)),
                   call});
    replace(all.back().call, tensor, row_major);
  }
  for (const Argument& argument : call.arguments) {
    if (!argument.is_written || &argument == call.arguments.data() || argument.name.starts_with("running_") ||
        argument.kind != Argument::Kind::tensor)
      continue;
    all.push_back(
        {fmt::format("pass a new contiguous tensor as {}=, and copy_() from that", argument.name), call});
    const Tensor own = fresh_tensor(call, argument.tensor.shape, argument.tensor.dtype);
    all.back().call.arguments[&argument - call.arguments.data()].tensor = own;
  }
  if (std::optional<Edit> format = with_other_memory_format(call))
    all.push_back(
        {fmt::format("convert the model and its input with .to({})", format->change), format->call});
  if (print(dense.call) != print(call)) all.push_back(std::move(dense));
  return all;
}

}  // namespace layoutfuzz::record
