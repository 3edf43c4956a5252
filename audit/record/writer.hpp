// What the rows of the table of PyTorch's operators write with.
#pragma once

#include <cmath>

#include <layoutfuzz/harness/checker.hpp>

#include "audit/record/aten.hpp"

namespace layoutfuzz::record {

/// An array of the graph that is being written.
struct Array {
  std::string name;
  Shape shape;
  DType dtype = DType::f32;

  Index rank() const { return std::ssize(shape); }
};

/// The language's type for one of PyTorch's: s32 stands in for int64, and u8 for bool. Throws `Unrunnable`.
DType type_named(const std::string& dtype);

/// Writes the steps that a call of PyTorch's means. Its functions throw `Unrunnable` or `InvalidProgram`
/// where the language cannot state the call.
class Writer {
 public:
  /// A tensor that comes from outside.
  struct Parameter {
    Array array;
    Tensor tensor;
    std::string contents = {};  ///< keys of `array`
  };

  /// A tensor that is declared twice is one parameter.
  Array declare(const std::string& name, const Tensor& tensor);

  /// From here on, that tensor of a region is this array.
  void identify(const Tensor& tensor, const Array& array) { arrays_.insert_or_assign(tensor, array); }
  const Array& array_of(const Tensor& tensor) const;

  /// Turns to a call. Its steps compute in the type that PyTorch promotes its operands to.
  void begin(const AtenCall& call);
  const AtenCall& call() const { return *call_; }

  /// The type of the steps that name none.
  void compute_in(const std::string& dtype) { dtype_ = dtype; }
  void compute_as(const std::vector<std::string_view>& operands);
  void compute_in_floats();
  const std::string& dtype() const { return dtype_; }
  bool is_narrow() const;

  // The arguments of the call, by their names.
  bool has(std::string_view name) const { return call_->find(name) != nullptr; }
  Array operator[](std::string_view name) { return operand((*call_)[name]); }
  Array operand(const Argument& argument);  ///< a tensor, or a number as a constant
  double number(std::string_view name, double otherwise) const;
  bool flag(std::string_view name) const { return number(name, 0) != 0; }
  Shape integers(std::string_view name) const { return (*call_)[name].integers(); }
  Index integer(std::string_view name) const;
  std::string word(std::string_view name) const { return has(name) ? (*call_)[name].word : ""; }

  /// An argument that counts axes, from the end if it is negative.
  Index axis(std::string_view name, Index rank) const;

  /// Adds a step, and gives its results. `keys` are as a program spells them.
  std::vector<Array> steps(std::string_view op, const std::vector<Array>& inputs, const std::string& keys,
                           const std::vector<bool>& results);
  Array operator()(std::string_view op, const std::vector<Array>& inputs, const std::string& keys = "");

  Array constant(double value);
  Array filled(const Shape& shape, double value);
  Array scaled(const Array& x, double factor);
  Array reshaped(const Array& x, const Shape& shape);
  Array transposed(const Array& x, Index first, Index second);
  Array sliced(const Array& x, Index axis, Index begin, Index end, Index step = 1);
  Array reduced(const Array& x, const Shape& axes, std::string_view mode);  ///< they stay as dims of 1

  /// 0, 1, 2 and so on, in s32.
  Array numbered(Index length);

  /// Puts a result into an array that the call writes.
  void write(const Array& result, const Array& out);

  /// Chooses the contents of `x`, if it is a parameter, and gives it.
  Array holding(const Array& x, const std::string& contents);
  Array within(const Array& x, Index low, Index high);

  /// Unless the condition holds, the call is not checked, but its steps are still written and counted.
  void require(bool condition, const std::string& otherwise);
  void require_wide();

  std::vector<Parameter> parameters;
  std::vector<Step> written;
  double multiply_adds = 0;
  std::string refusal;

 private:
  std::vector<Array> add(const std::string& line);

  const AtenCall* call_ = nullptr;
  std::string dtype_;
  std::map<Tensor, Array> arrays_;
  Checker checker_{{HUGE_VAL, HUGE_VAL}};  // it knows the shapes, and nothing of the parameters' overlap
  int names_ = 0;
};

/// For each of a call's results, its array, or nothing if the row leaves it out.
struct Results : std::vector<std::optional<Array>> {
  using vector::vector;
  Results(const Array& only) : vector{only} {}  // NOLINT(*-explicit-*)
};

using Row = std::function<Results(Writer&)>;

/// A call of the backward pass, as the call that autograd makes it for.
struct Forward {
  AtenCall call;
  std::vector<std::optional<Tensor>> seeds;  ///< for each of its results
  std::vector<std::string> of;               ///< the arguments whose gradients are asked for
};
using BackwardRow = std::function<std::optional<Forward>(const AtenCall&)>;

/// By the operator's name, without "aten." and without the underscore of the form that works in place.
struct Table {
  std::map<std::string, Row, std::less<>> rows;
  std::map<std::string, BackwardRow, std::less<>>
      backward_rows;  ///< they come first, unless they give nothing
};

void add_pointwise(Table& table);
void add_movement(Table& table);
void add_products(Table& table);
void add_statistics(Table& table);

/// The view of `x` that the arguments of a `slice` or a `select`, or of their gradients, describe.
Array view_of(Writer& w, const Array& x);

/// The call `op` with these arguments of `backward`. "a:b" gives its `b` the name `a`.
AtenCall forward_call(const AtenCall& backward, std::string op,
                      const std::vector<std::string_view>& arguments);

/// A row-major tensor that shares no storage with those of `call`.
Tensor fresh_tensor(const AtenCall& call, const Shape& shape, const std::string& dtype);

/// Of those arguments, the ones that a call's `output_mask` asks for.
std::vector<std::string> masked(const AtenCall& call, const std::vector<std::string>& arguments);

}  // namespace layoutfuzz::record
