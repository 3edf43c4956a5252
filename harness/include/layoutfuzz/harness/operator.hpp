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
  std::string defaults_to;    ///< the key whose value it has by default
  std::vector<double> usual;  ///< the numbers worth trying, where its type does not say; repeats add weight
  bool is_mode = false;       ///< it says how to compute, and a subject must offer `Extension::modes` for it
  bool is_per_axis = false;   ///< its dims are one for each axis, and not for each spatial one
  bool is_drawn = true;       ///< else only a user or a log knows which of its values make sense

  static Key integer(std::string name, std::optional<double> fallback, double least = 0);
  static Key number(std::string name, double fallback);
  static Key dims(std::string name, std::optional<double> each, double least);

  /// The first choice is the default.
  static Key word(std::string name, std::vector<std::string_view> choices);

  Key needed() &&;
  Key usually(std::vector<double> numbers) &&;
  Key mode() &&;
  Key never_drawn() &&;
  Key per_axis() &&;
};

/// A value for each of an operator's results. An operator with one result just gives that.
template <class T>
struct PerResult : std::vector<T> {
  PerResult(T only) { this->push_back(std::move(only)); }
  PerResult(std::vector<T> all) : std::vector<T>(std::move(all)) {}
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

/// The kinds of step. All but `compute` and `call`, which `grad` has too, are about arrays and views.
enum class Form {
  array,
  slice,
  at,
  reshape,
  permute,
  expand,
  unfold,
  as_strided,
  bitcast,
  reuse,
  relayout,
  read,
  drop,
  compute,
  call
};

/// One row of the operator table: all that the parser, the checker, the oracle and the generator know of a
/// step.
struct Operator {
  using Inputs = std::span<const reference::Tensor>;

  /// The multiples of `multiple` from `low` to `high`, or two to the power of those, over `divisor`.
  struct Domain {
    Index low = 0;
    Index high = 0;
    Index multiple = 1;
    bool are_exponents = false;
    Index divisor = 1;

    bool contains(const Domain& other) const {
      return low <= other.low && other.high <= high && other.multiple % multiple == 0 &&
             are_exponents == other.are_exponents && divisor == other.divisor;
    }
  };

  /// An operand that a step may give by name.
  struct Operand {
    std::string name;
    bool is_optional = false;
    bool opens_pair = false;  ///< it usually comes with the next, so without that it is printed by name
  };

  /// Kinds of post-op.
  struct Fusions {
    bool sum = false;
    bool unary = false;
    bool binary = false;
  };

  enum class Broadcast {
    none,
    each,      ///< each input, to the result
    to_first,  ///< the other inputs, to the first
    batch,     ///< the dims before the last two, and the bias
  };
  enum class AsPostOp { never, unary, binary, ternary };
  enum class Types { any, mostly_floats, floats };

  /// What it is, beyond its formula and its shape rule.
  struct Traits {
    bool elementwise = false;  ///< each element of the result depends only on the inputs' at its place
    Broadcast broadcast = Broadcast::none;
    AsPostOp as_post_op = AsPostOp::never;
    bool converts = false;             ///< its job is another layout, type or shape, so it also fills arrays
    bool ordered_parameters = false;   ///< `alpha` is at most `beta`
    bool transposed = false;           ///< its window slides over the result
    bool on_matrices = false;          ///< the last two dims of each operand are rows and columns
    bool is_product = false;           ///< it sums products of its first two inputs, and may add a third
    bool finite_only = false;          ///< nothing is promised of it if an input has an infinity
    bool is_extension = false;         ///< an offer has it only by its name, or by `Extension::operators`
    std::size_t quantized_inputs = 0;  ///< so many, from the first on, may have scales and zero points
    bool quantized_result = false;
    bool ignores_contents = false;    ///< its first input gives only a shape and a type, and is not read
    int index_input = -1;             ///< the input that holds indices, and so has an integer type, if any
    bool gives_indices = false;       ///< its result is by default s32
    bool needs_first_result = false;  ///< a step may leave out only its later results
  };

  /// An attribute that oneDNN's docs list for it.
  struct Quantizer {
    Attribute::Role role = Attribute::Role::scales;
    int target = 0;
    std::vector<int> masks{0};  ///< none if any will do
  };

  /// How it is commonly called. This guides the generator, and makes no step invalid.
  struct Usage {
    Index least_rank = 0;  ///< of the first input
    Index most_rank = max_rank;
    Types types = Types::any;
    std::size_t data_inputs = max_steps;    ///< the later ones are parameters, such as a scale and a shift
    std::map<std::size_t, Domain> domains;  ///< by place: what it must hold for a finite result
    int in_place = -1;                      ///< the input that oneDNN may overwrite, if any
    Fusions fuses;                          ///< the post-ops that oneDNN's docs list
    Fusions may_fuse;                       ///< and those that only some releases or cases have
    std::vector<Quantizer> quantizers = {};
    bool quantizes_floats = false;   ///< it has those without any integer operand too
    bool narrow_parameters = false;  ///< they have one type, which may be the 16 bits of the data
  };

  std::string name;
  std::string family;   ///< operators that differ only in their formula share one; the first is the simplest
  std::string summary;  ///< its operands and its meaning, for `list ops`
  std::size_t least_inputs = 1;  ///< like the next, it counts those that a step leaves out before its last
  std::size_t most_inputs = 1;
  std::vector<Operand> operands = {};  ///< all of them by place, or none if they have no names
  std::size_t results = 1;
  std::size_t first_result = 0;  ///< above 0 if it names a later result of its family's first operator
  std::vector<Key> keys;

  /// Checks the inputs and the keys, and gives the shape of each result.
  std::function<PerResult<Shape>(const Signature&)> shape;

  /// What each result should be. It is told the shape of the first that the step asks for.
  std::function<PerResult<reference::Result>(const Step&, Inputs, const Shape&)> evaluate;

  /// The arithmetic for each element of the result. Absent where reading the inputs is all it takes.
  std::function<double(const Signature&)> cost;

  Form form = Form::compute;
  Traits traits;
  Usage usage;
  std::string runs_on = {};  ///< another family, if oneDNN runs it on the kernels of that

  const Key* key(std::string_view key_name) const;

  /// What the operand of that place must hold, if not any number will do.
  std::optional<Domain> domain(std::size_t place) const;

  /// The type of a new result where the step names none, and its first input has that type.
  DType result_type(DType first) const { return traits.gives_indices ? DType::s32 : first; }

  bool computes() const { return form == Form::compute; }
  bool is_call() const { return form == Form::call; }
  bool may_stand_in_graph() const { return form < Form::reuse || form == Form::relayout || computes(); }
  bool is_view() const { return form >= Form::slice && form < Form::reuse; }
};

std::span<const Operator> operators();

/// Null if there is none of that name.
const Operator* find_operator(std::string_view name);

/// The parameters that a sum or a unary post-op of that name has when none is given.
std::vector<double> default_parameters(std::string_view post_op);

/// The key of an attribute of that operator, as in "weights_scales".
std::string key_of(const Attribute& attribute, const Operator& op);

/// A step of the operator of that name, which must exist.
Step make_step(std::string_view op, std::vector<std::string> inputs = {});

}  // namespace layoutfuzz
