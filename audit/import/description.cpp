#include "audit/import/description.hpp"

#include <cmath>

namespace layoutfuzz::imports {

const Memory* Description::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    for (const Memory& one : memories) {
      if (one.name == name) return &one;
    }
  }
  return nullptr;
}

const Memory& Description::memory(std::initializer_list<std::string_view> names) const {
  if (const Memory* found = find(names)) return *found;
  throw Unrunnable{"the line describes no " + std::string(*names.begin())};
}

std::string Description::option(const std::string& name, const std::string& otherwise) const {
  const auto found = options.find(name);
  return found == options.end() ? otherwise : found->second;
}

const std::string& Description::needed(const std::string& name) const {
  const auto found = options.find(name);
  if (found == options.end()) throw Unrunnable{"the line has no " + name};
  return found->second;
}

Index Description::size(const std::string& name, std::optional<Index> otherwise) const {
  const auto found = sizes.find(name);
  if (found == sizes.end() && otherwise) return *otherwise;
  if (found == sizes.end() || found->second != std::floor(found->second))
    throw Unrunnable{"the line has no size " + name};
  return static_cast<Index>(found->second);
}

const Shape& Description::shape(std::size_t number) const {
  if (number >= shapes.size()) throw Unrunnable{"the line lacks the dims of an operand"};
  return shapes[number];
}

}  // namespace layoutfuzz::imports
