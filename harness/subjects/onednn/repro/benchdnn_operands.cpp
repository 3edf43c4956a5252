#include "harness/subjects/onednn/repro/benchdnn_operands.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

namespace layoutfuzz::repro::benchdnn {

void lacks(const std::string& what) { throw std::runtime_error("benchdnn has no " + what); }

std::string type_of(const Operand& x) { return std::string(name_of(x.flat.dtype)); }

std::string dims_of(const Operand& x) { return print(x.flat.dims); }

bool has_no_tag(const Operand& x) { return !x.packed && x.flat.layout && x.flat.layout->tag.empty(); }

std::string tag_of(const Operand& x) {
  if (has_no_tag(x)) lacks("way to give this driver the strides of an operand");
  return x.packed || x.flat.is_open() ? "any" : x.flat.layout->tag;
}

std::string strides_of(const Operand& x) {
  if (x.flat.is_open()) return "";
  if (!x.flat.layout->blocks.empty()) lacks("way to give the strides of a blocked layout");
  return print(x.flat.layout->strides);
}

std::string each(const Operands& operands, std::string (*part)(const Operand&)) {
  std::vector<std::string> parts;
  for (const Operand* operand : operands) parts.push_back(part(*operand));
  return fmt::to_string(fmt::join(parts, ":"));
}

std::string shared(const Operands& operands, std::string (*part)(const Operand&)) {
  std::set<std::string> parts;
  for (const Operand* operand : operands) parts.insert(part(*operand));
  if (parts.size() > 1) parts.erase("any");
  if (parts.size() > 1) lacks(fmt::format("way to give this driver both {}", fmt::join(parts, " and ")));
  return *parts.begin();
}

std::string spatial(char letter, const Shape& dims, std::size_t first) {
  if (dims.size() > first + 3) lacks("problems of more than 3 spatial dims");
  std::string text;
  for (std::size_t axis = first; axis < dims.size(); ++axis)
    text += fmt::format("{}{}{}", letter, "dhw"[3 + axis - dims.size()], dims[axis]);
  return text;
}

std::string image_of(const Operand& x) {
  const Shape& dims = x.flat.dims;
  return fmt::format("mb{}ic{}{}", dims[0], dims[1], spatial('i', dims, 2));
}

int mask_of(const Operand& x) { return dnn::mask_of(x.flat.dims); }

bool has_usual_tags(const ReproducerInput& call) {
  static const std::set<std::string> others{"any",    "ba",      "acb",    "acdb",    "acdeb",   "aBc8b",
                                            "aBcd8b", "aBcde8b", "aBc16b", "aBcd16b", "aBcde16b"};
  return std::all_of(call.operands.begin(), call.operands.end(), [](const Operand& x) {
    return has_no_tag(x) || is_row_major(tag_of(x)) || others.contains(tag_of(x));
  });
}

}  // namespace layoutfuzz::repro::benchdnn
