#pragma once

#include <map>

#include "core/problem/pattern.hpp"
#include "harness/lowering/describe.hpp"

namespace layoutfuzz::lowering {

/// Writes steps as a pattern, in which each value is a tensor of its own. Its functions throw `Unrunnable`.
class FusionWriter {
 public:
  using Values = std::function<std::vector<double>(const ArrayInfo&)>;

  /// Scales and zero points become attributes of operations, so it needs their `values`.
  FusionWriter(const Call& call, Values values);

  /// The operators that it takes.
  static std::vector<std::string> operators();

  dnn::Pattern pattern;
  std::vector<const ArrayInfo*> inputs;
  std::vector<const ArrayInfo*> outputs;  ///< the arguments that it writes, and the storages that it returns
  bool may_saturate = false;

 private:
  using Settings = std::vector<dnn::Pattern::Setting>;

  Index tensor(std::string_view type, const Shape& dims);
  Index node(const std::string& kind, Shape from, Settings settings = {});
  Index converted(const std::string& kind, Index from, std::string_view type, Settings settings = {});
  Index with_number(const char* kind, Index from, float number);
  Index read(const ArrayInfo& x);
  Index as_float(const ArrayInfo& x, Settings quantization = {});
  Settings quantization(const Call& call, int target) const;
  Index unary(const std::string& name, Index x, float alpha, float beta);
  Index formula(const Call& call, const Shape& operands);
  Index after_posts(const Call& call, Index y);
  void note_saturation(const Call& call);
  void add(const Call& call);
  void bind_outputs();

  const Call& whole_;
  Values values_;
  std::map<const ArrayInfo*, Index> current_;  // the tensor that holds each array's elements now
  std::map<int, const ArrayInfo*> written_;    // by storage
  std::vector<int> made_;                      // storages
  std::string_view type_;                      // in which the current step computes
  Shape dims_;                                 // of its result
};

}  // namespace layoutfuzz::lowering
