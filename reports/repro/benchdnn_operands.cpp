#include "reports/repro/benchdnn_operands.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "reports/files.hpp"

namespace layoutfuzz::repro::benchdnn {

void lacks(const std::string& what) { throw BadInput("benchdnn has no " + what); }

std::string type_of(const Operand& x) { return std::string(name_of(x.flat.dtype)); }

std::string dims_of(const Operand& x) { return print(x.flat.dims); }

std::string tag_of(const Operand& x) {
  if (x.flat.tag.empty() && !x.packed) lacks("way to give this driver the strides of an operand");
  return x.packed ? "any" : x.flat.tag;
}

std::string strides_of(const Operand& x) {
  if (x.flat.is_open()) return "";
  if (x.flat.strides.empty()) lacks("way to give the strides of a blocked layout");
  return print(x.flat.strides);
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

int mask_of(const Operand& x) {
  int mask = 0;
  for (std::size_t axis = 0; axis < x.flat.dims.size(); ++axis) mask |= x.flat.dims[axis] > 1 ? 1 << axis : 0;
  return mask;
}

bool has_usual_tags(const Transcript& call) {
  static const std::set<std::string> others{"any",    "ba",      "acb",    "acdb",    "acdeb",   "aBc8b",
                                            "aBcd8b", "aBcde8b", "aBc16b", "aBcd16b", "aBcde16b"};
  const auto usual = [](const Operand& x) {
    return x.packed || is_row_major(x.flat.tag) || others.contains(x.flat.tag);
  };
  return usual(call.output) && std::all_of(call.inputs.begin(), call.inputs.end(), usual) &&
         std::all_of(call.posts.begin(), call.posts.end(),
                     [&](const Transcript::Post& post) { return !post.operand || usual(*post.operand); });
}

}  // namespace layoutfuzz::repro::benchdnn
