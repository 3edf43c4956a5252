#include "audit/record/arrays.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace layoutfuzz::record {
namespace {

using Parameter = Writer::Parameter;

// What lies before the first element is never read, so a larger offset keeps only its place in a page.
constexpr Index largest_offset = 1 << 16, page = 1 << 12;

std::string array_line(const std::string& name, const Shape& shape, DType dtype, const std::string& keys) {
  return fmt::format("{} = array shape={} dtype={} {}\n", name, print(shape), name_of(dtype), keys);
}

// Nothing unless the tensor is all of a storage, with the strides that some order of its axes gives.
std::optional<std::string> whole_array(const Parameter& one) {
  const Tensor& tensor = one.tensor;
  std::string keys = one.contents;
  if (!tensor.is_opaque() && count(tensor.shape) > 0) {
    const Shape order = order_of(tensor);
    const bool is_row_major = tensor.strides == row_major_strides(tensor.shape);
    if (tensor.offset != 0 || (!is_row_major && tensor.strides != dense_strides(tensor.shape, order)))
      return std::nullopt;
    if (!is_row_major) keys += " layout=";
    for (const Index axis : is_row_major ? Shape() : order) keys += static_cast<char>('a' + axis);
  }
  return array_line(one.array.name, tensor.shape, one.array.dtype, keys);
}

std::string view_line(const Parameter& one, const std::string& memory, Index offset) {
  const Tensor& tensor = one.tensor;
  if (tensor.shape.size() == 1 && tensor.strides[0] > 0) {
    return fmt::format("{} = slice {} begin={} end={} step={}\n", one.array.name, memory, offset,
                       offset + tensor.span(), tensor.strides[0]);
  }
  if (tensor.shape.empty()) return fmt::format("{} = at {} index={}\n", one.array.name, memory, offset);
  return fmt::format("{} = as_strided {} shape={} strides={} offset={}\n", one.array.name, memory,
                     print(tensor.shape), print(tensor.strides), offset);
}

std::string views_of_one_storage(const std::vector<const Parameter*>& views,
                                 std::vector<std::string>& notes) {
  Index first = views[0]->tensor.offset, end = 0;
  std::string contents;
  for (const Parameter* view : views) {
    if (view->tensor.dtype != views[0]->tensor.dtype) throw Unrunnable{"it sees one storage as two types"};
    first = std::min(first, view->tensor.offset);
    end = std::max(end, view->tensor.offset + view->tensor.span());
    if (contents.empty()) contents = view->contents;
  }
  const Index left_out = first > largest_offset ? (first / page - 1) * page : 0;
  if (left_out > 0 && notes.empty()) notes.emplace_back("a large offset kept only its alignment");
  const std::string memory = views[0]->array.name + "_storage";
  std::string lines = array_line(memory, {end - left_out}, views[0]->array.dtype, contents);
  for (const Parameter* view : views) lines += view_line(*view, memory, view->tensor.offset - left_out);
  return lines;
}

}  // namespace

std::string arrays_for(const std::vector<Parameter>& parameters, std::vector<std::string>& notes) {
  std::string lines;
  for (const Parameter& one : parameters) {
    std::vector<const Parameter*> views;
    for (const Parameter& other : parameters) {
      const bool shares = other.tensor.storage == one.tensor.storage && count(one.tensor.shape) > 0 &&
                          count(other.tensor.shape) > 0 && !one.tensor.is_opaque() &&
                          !other.tensor.is_opaque();
      if (shares || &other == &one) views.push_back(&other);
    }
    if (views[0] != &one) continue;
    const std::optional<std::string> whole = views.size() == 1 ? whole_array(one) : std::nullopt;
    lines += whole ? *whole : views_of_one_storage(views, notes);
  }
  return lines;
}

}  // namespace layoutfuzz::record
