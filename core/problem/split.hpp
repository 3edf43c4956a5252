#pragma once

#include <string_view>
#include <vector>

namespace layoutfuzz::core::onednn {

/// The parts between separators. An empty text has none.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.empty() ? text.npos : 0; end != text.npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

}  // namespace layoutfuzz::core::onednn
