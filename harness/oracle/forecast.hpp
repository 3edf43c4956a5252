#pragma once

#include <layoutfuzz/harness/program.hpp>

namespace layoutfuzz {

/// What a step that computes would get from the library.
struct Forecast {
  int step = 0;
  std::string kernel;      ///< empty if it would be skipped
  bool is_judged = false;  ///< the library's docs promise a result
};

/// The Graph API names a kernel only by compiling it, which costs as much as a run.
enum class Patterns { compiled, unnamed };
inline constexpr const char* unnamed_pattern = "graph";

/// A subject that can ask its library for a program's kernels without running any, or generating their code.
class Forecasts {
 public:
  /// For a valid program.
  virtual std::vector<Forecast> forecast(const Program& program, Patterns patterns) = 0;

 protected:
  ~Forecasts() = default;
};

}  // namespace layoutfuzz
