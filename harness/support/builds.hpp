#pragma once

#include <string_view>

namespace layoutfuzz {

/// After a version of oneDNN, this names its build for the threadpool runtime.
inline constexpr std::string_view threadpool_suffix = "-threadpool";

/// A build's name without that.
inline std::string_view version_in(std::string_view build) {
  return build.substr(0, build.size() - (build.ends_with(threadpool_suffix) ? threadpool_suffix.size() : 0));
}

}  // namespace layoutfuzz
