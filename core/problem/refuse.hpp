#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace layoutfuzz::core::onednn {

/// For text that should name a `what`, and does not.
[[noreturn]] inline void refuse(std::string_view text, const char* what) {
  throw std::invalid_argument("'" + std::string(text) + "' is no " + what);
}

}  // namespace layoutfuzz::core::onednn
