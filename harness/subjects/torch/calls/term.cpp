#include "harness/subjects/torch/calls/term.hpp"

namespace layoutfuzz::pytorch {

Term aten(std::string op, std::vector<Term> arguments) {
  Term call = list(std::move(arguments));
  call.kind = Term::Kind::call;
  call.text = std::move(op);
  return call;
}

Term named(std::string keyword, Term term) {
  term.keyword = std::move(keyword);
  return term;
}

Term item(Term call, int index) {
  call.item = index;
  return call;
}

Term list(std::vector<Term> tensors) {
  Term term;
  term.kind = Term::Kind::list;
  term.arguments = std::move(tensors);
  return term;
}

Term contents(const Shape& shape, DType dtype, std::span<const double> values) {
  Term term(shape);
  term.kind = Term::Kind::contents;
  term.dtype = dtype;
  term.values.assign(values.begin(), values.end());
  return term;
}

Term only_gradient(int index) {
  Term mask(Shape(3, 0));
  mask.kind = Term::Kind::booleans;
  mask.integers[index] = 1;
  return mask;
}

Term as_main(Term call) {
  call.is_main = true;
  return call;
}

}  // namespace layoutfuzz::pytorch
