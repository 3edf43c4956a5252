#include <cmath>

#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

double parameter(const Step& step, const char* key) {
  return step.op->key(key) != nullptr ? step.real(key) : 0;
}

Shape same_shape(const Signature& s) {
  if (s.step.op->traits.ordered_parameters && s.step.real("alpha") > s.step.real("beta"))
    s.fail("alpha is above beta");
  if (s.shapes.size() == 2) s.expect(1, s[0]);
  return s[0];
}

std::vector<Key> keys_of(const reference::UnaryFunction& function) {
  std::vector<Key> keys;
  for (const double fallback : function.defaults)
    keys.push_back(Key::number(keys.empty() ? "alpha" : "beta", fallback));
  return keys;
}

// Whether the function, with its default parameters, stays within every float type on those integers.
bool is_tame(const reference::UnaryFunction& function, const Operator::Domain& domain) {
  std::vector<double> parameters = function.defaults;
  parameters.resize(2);
  const double most = reference::limits_of(DType::f16).high;
  for (Index x = domain.low; x <= domain.high; ++x) {
    if (!(std::fabs(function.apply(static_cast<double>(x), parameters[0], parameters[1]).value) <= most))
      return false;
  }
  return true;
}

// Found by trying the formula, so that a function's row in the reference is all that it needs.
std::map<std::size_t, Operator::Domain> domains_of(const reference::UnaryFunction& function) {
  constexpr Operator::Domain default_contents{-12, 24};
  if (is_tame(function, default_contents)) return {};
  for (const Operator::Domain& domain : {Operator::Domain{-9, 9}, above_zero, {-1, 1}}) {
    if (is_tame(function, domain)) return {{0, domain}};
  }
  return {};
}

Operator::Traits traits_of(const reference::UnaryFunction& function, Operator::AsPostOp as_post_op) {
  return {.elementwise = true,
          .as_post_op = as_post_op,
          .ordered_parameters = function.name == "clip",
          .finite_only = as_post_op == Operator::AsPostOp::never,
          .is_extension = function.name == "pow" || function.name == "hardsigmoid"};
}

}  // namespace

void add_eltwise(Table& table) {
  for (const reference::UnaryFunction& function : reference::unary_functions()) {
    table.push_back({.name = std::string(function.name),
                     .family = "eltwise",
                     .summary = "x: element by element",
                     .keys = keys_of(function),
                     .shape = same_shape,
                     .evaluate =
                         [&function](const Step& step, Inputs in, const Shape&) {
                           return reference::eltwise(function, in[0], parameter(step, "alpha"),
                                                     parameter(step, "beta"));
                         },
                     .traits = traits_of(function, Operator::AsPostOp::unary),
                     .usage = {.domains = domains_of(function), .in_place = 0, .fuses = {.binary = true}}});
  }
  for (const reference::UnaryFunction& function : reference::unary_functions()) {
    if (function.derivative == nullptr) continue;
    table.push_back({.name = std::string(function.name) + "_grad",
                     .family = "eltwise_grad",
                     .summary = "x dy: dy times the derivative at x",
                     .least_inputs = 2,
                     .most_inputs = 2,
                     .keys = keys_of(function),
                     .shape = same_shape,
                     .evaluate =
                         [&function](const Step& step, Inputs in, const Shape&) {
                           return reference::eltwise_grad(function, in[0], in[1], parameter(step, "alpha"),
                                                          parameter(step, "beta"));
                         },
                     .traits = traits_of(function, Operator::AsPostOp::never),
                     .usage = {.types = Types::floats, .domains = domains_of(function), .in_place = 1}});
  }
}

}  // namespace layoutfuzz
