#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <layoutfuzz/reference/dtype.hpp>
#include <layoutfuzz/reference/view.hpp>

namespace layoutfuzz {

using reference::count;
using reference::DType;
using reference::Index;
using reference::Shape;

struct Graph;
struct Operator;

enum class Request { write, inplace, add, null };
inline constexpr std::array<std::string_view, 4> request_names{"write", "inplace", "add", "null"};

/// The value of a key: a word, or one or more numbers.
struct Value {
  std::vector<double> numbers;
  std::string word;

  bool operator==(const Value&) const = default;
};

/// The order of `std::less`, for names so short that a call of `memcmp` would cost more than comparing them.
struct NameOrder {
  using is_transparent = void;

  bool operator()(std::string_view a, std::string_view b) const {
    for (std::size_t i = 0; i < a.size() && i < b.size(); ++i) {
      if (a[i] != b[i]) return a[i] < b[i];
    }
    return a.size() < b.size();
  }
};

/// `sum` with its scale and perhaps a zero point, a unary operator with its parameters, or another with its
/// arrays.
struct PostOp {
  std::string name;
  std::vector<double> parameters;  ///< all that it takes, defaults included
  std::string operand;
  std::string condition = {};          ///< of `select`
  std::optional<DType> old_type = {};  ///< as which `sum` reads the output's bytes, if not as their own

  /// Rounded to f32, or 0 if it takes fewer.
  float parameter(std::size_t i) const {
    return i < parameters.size() ? static_cast<float>(parameters[i]) : 0;
  }

  bool operator==(const PostOp&) const = default;
};

/// An array that holds the scales or the zero points of an input or of the result.
struct Attribute {
  enum class Role {
    scales,
    zero_points,
    output_scales,  ///< they multiply the result before its post-ops
    mx_scales,      ///< the step computes them from its result, and writes them
  };
  static constexpr int of_result = -1;

  Role role = Role::scales;
  int target = 0;  ///< the number of an input, or `of_result`
  std::string operand;
  int mask = 0;  ///< a bit for each axis of the target along which they differ
  Shape groups;  ///< how many elements share one along the target's last two axes, or none

  bool is_written() const { return role == Role::mx_scales; }
  bool operator==(const Attribute&) const = default;
};

/// Where a step puts one of its operator's results.
struct Destination {
  std::string name;
  bool is_new = true;     ///< the step binds the name; else it writes into that array
  std::size_t place = 0;  ///< among the results of the operator
};

/// One line of a program.
struct Step {
  const Operator* op = nullptr;
  /// Those that it asks for, by place. Its post-ops, attributes, `dtype`, `layout` and `shape` are the
  /// first's.
  std::vector<Destination> results;
  std::vector<std::string> inputs;  ///< those that it has, by place
  std::map<std::string, Value, NameOrder> keys;
  Request request = Request::write;  ///< for each result that is not new
  std::vector<PostOp> posts;
  int line = 0;
  std::vector<Attribute> attributes = {};
  unsigned omitted = 0;  ///< a bit for the place of each operand that `inputs` leave out before their last

  /// Of `call` and `grad`, whose inputs are the arguments and then any seeds. Calls of one graph share it.
  std::shared_ptr<const Graph> graph = {};
  std::vector<std::size_t> of = {};  ///< the places of the parameters that `grad` differentiates by

  /// The name that its first result binds, and the existing array that it goes into. At least one is empty.
  const std::string& result() const;
  const std::string& out() const;

  /// These give its first result another destination.
  Step& bind(std::string name) { return set_first(std::move(name), true); }
  Step& write_into(std::string name) { return set_first(std::move(name), false); }

  bool makes(std::string_view name) const;

  /// The place of one of `results` among those that its family's formula gives.
  std::size_t place_of_result(std::size_t result) const;

  /// The place of one of `inputs` among the operator's operands.
  std::size_t place_of_input(std::size_t input) const;

  /// Which of `inputs` the operand of that place is. Nothing if the step lacks it.
  std::optional<std::size_t> input_at(std::size_t place) const;

  /// Whether its inputs' order does not tell which operands they are, so that some are given by name.
  bool names_inputs() const;

  /// Where the operator's operands have names, the others keep their places.
  void drop_input(std::size_t input);

  /// Null if it has none such.
  const Attribute* attribute(Attribute::Role role, int target) const;

  bool has(std::string_view key) const { return keys.find(key) != keys.end(); }

  /// A key's value, or else its default, or else an empty one.
  const Value& value(std::string_view key) const;
  const std::string& word(std::string_view key) const { return value(key).word; }
  Shape integers(std::string_view key) const;
  Index integer(std::string_view key) const { return static_cast<Index>(value(key).numbers.at(0)); }

  /// Rounded to f32, as every parameter of an operator is.
  float real(std::string_view key) const { return static_cast<float>(value(key).numbers.at(0)); }

  /// Where the key's word stands among the words that it may have.
  int choice(std::string_view key) const;

  Step& set(const std::string& key, const Shape& integers);
  Step& set(const std::string& key, double number);
  Step& set_word(const std::string& key, std::string_view word);

  /// Each place where it names an earlier array: the inputs, the operands of post-ops and of attributes, then
  /// the results that are not new.
  std::vector<std::string*> uses();
  std::vector<std::string> uses() const;

 private:
  Step& set_first(std::string name, bool is_new);
};

/// Steps that a subject gets at once. They see only the parameters and each other's results.
struct Graph {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<std::string> constants;  ///< the parameters that are the same array, unwritten, in every call
  std::vector<Step> steps;             ///< none is a call, `read`, `reuse` or `drop`
  std::vector<std::string> returned;

  bool is_constant(std::size_t place) const;
};

/// Its graphs are those that its steps call.
struct Program {
  std::vector<Step> steps;

  bool has_calls() const;
};

/// An operand that would have been valid with another shape.
struct Misfit {
  std::string name;
  Shape wanted;
};

/// Why a program cannot be parsed or is not valid.
class InvalidProgram : public std::runtime_error {
 public:
  InvalidProgram(int at_line, const std::string& cause, std::optional<Misfit> operand = {})
      : std::runtime_error(cause), line(at_line), misfit(std::move(operand)) {}

  int line;
  std::optional<Misfit> misfit;
};

inline constexpr std::size_t max_program_bytes = 1 << 20;
inline constexpr std::size_t max_steps = 10'000;
inline constexpr std::size_t max_rank = 12;
inline constexpr Index max_elements = Index{1} << 27;

/// Checks the syntax only; `validate` checks the meaning. Throws `InvalidProgram`.
Program parse(std::string_view text);

/// The canonical form: keys in a fixed order, defaults left out, and each graph before its first call.
std::string print(const Step& step);
std::string print(const Program& program);

/// As in "2x3", or "scalar".
std::string print(const Shape& shape);

}  // namespace layoutfuzz
