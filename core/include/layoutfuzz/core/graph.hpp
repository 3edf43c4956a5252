#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <layoutfuzz/core/operation.hpp>

namespace layoutfuzz::core {

namespace graph {
struct Plan;
class Plans;
}  // namespace graph

/// Takes down the steps of a graph, where the methods of the same names would run them. Its arrays are
/// stand-ins: they have shapes, types and views, but no elements. It takes no other arrays.
class Trace {
 public:
  /// As those of `Operation`.
  Array result(const Operation& operation, std::optional<DType> dtype = {}, std::string_view layout = {});
  void into(const Operation& operation, const Array& out, Request request = Request::write);
  std::vector<Array> results(const Operation& operation, const std::vector<Destination>& destinations);

  /// As `Array::from`. Each call of the graph starts with these values.
  Array array(std::span<const double> values, const Shape& shape, DType dtype = DType::f32,
              std::string_view layout = {});

  /// As `Array::relayout`.
  void relayout(const Array& x, std::string_view tag, const Shape& dims);

  /// For the core's own use.
  explicit Trace(graph::Plan& plan) : plan_(plan) {}

 private:
  graph::Plan& plan_;
};

/// Steps that are planned together. A call means what the steps would mean one by one, except that a float
/// between two of them may be kept wider. Threads may share a graph, on the terms on which they share arrays.
class Graph {
 public:
  /// Describes the steps on stand-ins for the arguments, and gives what the graph returns. It runs whenever
  /// there is no plan yet for the arguments' shapes, types, layouts, strides and aliasing, and must depend
  /// on nothing else.
  using Body = std::function<std::vector<Array>(Trace& trace, std::span<const Array> parameters)>;

  /// `constants` are the places of the parameters that seldom change. What follows from them alone is
  /// computed and packed once, and again if one is written or is another array.
  explicit Graph(Body body, std::vector<std::size_t> constants = {});

  /// Arguments may overlap, and writes reach them. A returned view of an argument aliases it, and any other
  /// result has new storage. A bad step throws `Error` before anything changes. If a kernel throws, the
  /// arguments that the graph writes are undefined.
  std::vector<Array> call(const std::vector<Array>& arguments) const;

  /// Calls the graph, and gives the gradient of the sum of each result times its seed, for each parameter
  /// whose place is in `of`. Each parameter is a variable of its own, with its value on entry, so no element
  /// that is written may belong to two arguments. Integers and comparisons pass no gradient. Throws `Error`
  /// if a step without a derivative lies between one of those parameters and a result.
  std::vector<Array> grad(const std::vector<Array>& arguments, const std::vector<std::size_t>& of,
                          const std::vector<Array>& seeds) const;

  /// What `call` and `grad` would do, as text. Nothing runs.
  std::string plan(const std::vector<Array>& arguments) const;
  std::string plan(const std::vector<Array>& arguments, const std::vector<std::size_t>& of,
                   const std::vector<Array>& seeds) const;

 private:
  std::shared_ptr<graph::Plans> plans_;
};

}  // namespace layoutfuzz::core
