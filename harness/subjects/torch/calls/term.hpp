#pragma once

#include <span>
#include <string>
#include <vector>

#include <layoutfuzz/harness/checker.hpp>

namespace layoutfuzz::pytorch {

/// An expression over the operators of `torch.ops.aten`. The adapter evaluates it and the reproducer prints
/// it, so both make the very same calls.
struct Term {
  enum class Kind {
    none,
    boolean,
    integer,
    real,
    text,
    dtype,
    integers,
    booleans,
    array,
    contents,
    list,
    call
  };

  Kind kind = Kind::none;
  std::string text;             ///< of a call: the operator, with its overload after a dot
  double number = 0;            ///< of an array: its id
  DType dtype = DType::f32;     ///< also of contents
  Shape integers;               ///< of contents: the shape
  std::vector<double> values;   ///< of contents, row-major
  std::vector<Term> arguments;  ///< of a call or a list
  std::string keyword;          ///< as an argument: its name, if it is not given by position
  int item = -1;                ///< of a call with several results: the one that is meant
  bool is_main = false;         ///< of a call: it is the step's operator, not a helper

  // NOLINTBEGIN(google-explicit-constructor): so that a call reads as it does in Python
  Term() = default;
  Term(bool value) : kind(Kind::boolean), number(value ? 1 : 0) {}
  Term(int value) : Term(Index{value}) {}
  Term(Index value) : kind(Kind::integer), number(static_cast<double>(value)) {}
  Term(double value) : kind(Kind::real), number(value) {}
  Term(const char* value) : kind(Kind::text), text(value) {}
  Term(DType value) : kind(Kind::dtype), dtype(value) {}
  Term(Shape value) : kind(Kind::integers), integers(std::move(value)) {}
  Term(const ArrayInfo& array) : kind(Kind::array), number(array.id) {}
  // NOLINTEND(google-explicit-constructor)
};

inline const Term none;

Term aten(std::string op, std::vector<Term> arguments);
Term named(std::string keyword, Term term);
Term item(Term call, int index);
Term list(std::vector<Term> tensors);

/// A new contiguous tensor.
Term contents(const Shape& shape, DType dtype, std::span<const double> values);

/// The `output_mask` of a backward operator that asks for one gradient of three.
Term only_gradient(int index);

/// Marks a call as the step's operator.
Term as_main(Term call);

}  // namespace layoutfuzz::pytorch
