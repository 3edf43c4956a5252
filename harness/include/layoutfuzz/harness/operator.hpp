#pragma once

#include <functional>
#include <span>

#include <layoutfuzz/harness/program.hpp>
#include <layoutfuzz/reference/tensor.hpp>

namespace layoutfuzz {

/// A key that a step may have.
struct Key {
  enum class Type { integer, number, dims, integers, numbers, word, layout };

  std::string name;
  Type type = Type::integer;
  Value fallback;  ///< its default, if it has one; for dims, the default of each
  bool required = false;
  double least = 0;  ///< of an integer
  std::vector<std::string_view> choices;
  std::string defaults_to;  ///< the key whose value it has by default

  static Key integer(std::string name, std::optional<double> fallback, double least = 0);
  static Key number(std::string name, double fallback);
  static Key dims(std::string name, std::optional<double> each, double least);

  /// The first choice is the default.
  static Key word(std::string name, std::vector<std::string_view> choices);

  Key needed() &&;
};

/// What a shape rule sees of a step. Its checks throw `InvalidProgram`.
struct Signature {
  const Step& step;
  std::vector<Shape> shapes;    ///< of the inputs
  std::optional<Shape> target;  ///< from `out=` or `shape=`

  const Shape& operator[](std::size_t input) const { return shapes[input]; }
  Index rank(std::size_t input) const { return std::ssize(shapes[input]); }

  [[noreturn]] void fail(const std::string& cause) const;
  void expect(std::size_t input, const Shape& wanted) const;
  void expect_rank(std::size_t input, Index least, Index most = max_rank) const;
  void expect_broadcasts(std::size_t input, const Shape& to) const;

  /// The target, which must be there.
  const Shape& given_shape() const;

  /// The `axis` key, which must be an axis of the first input; without one, the last axis.
  Index axis() const;
};

/// `shape` with the least change that lets it broadcast to `to`.
Shape fitted_to_broadcast(const Shape& shape, const Shape& to);

/// The shape that both broadcast to, where `a` wins a dim on which they clash.
Shape broadcast_shape(const Shape& a, const Shape& b);

/// The kinds of step. All but `compute` are about arrays and views.
enum class Form { array, slice, at, reshape, permute, expand, reuse, relayout, read, drop, compute };

/// One row of the operator table: all that the parser, the checker and the oracle know of a step.
struct Operator {
  using Inputs = std::span<const reference::Tensor>;

  std::string name;
  std::string family;   ///< operators that differ only in their formula share one; the first is the simplest
  std::string summary;  ///< its operands and its meaning, for `list ops`
  std::size_t least_inputs = 1;
  std::size_t most_inputs = 1;
  std::vector<Key> keys;

  /// Checks the inputs and the keys, and gives the shape of the result.
  std::function<Shape(const Signature&)> shape;

  /// What the result should be.
  std::function<reference::Result(const Step&, Inputs, const Shape&)> evaluate;

  /// The arithmetic for each element of the result. Absent where reading the inputs is all it takes.
  std::function<double(const Signature&)> cost;

  Form form = Form::compute;

  const Key* key(std::string_view key_name) const;
  bool computes() const { return form == Form::compute; }
  bool is_view() const { return form >= Form::slice && form <= Form::expand; }
};

std::span<const Operator> operators();

/// Null if there is none of that name.
const Operator* find_operator(std::string_view name);

/// The parameters that a sum or a unary post-op of that name has when none is given.
std::vector<double> default_parameters(std::string_view post_op);

/// A step of the operator of that name, which must exist.
Step make_step(std::string_view op, std::vector<std::string> inputs = {});

}  // namespace layoutfuzz
