#include "harness/language/operators/families.hpp"

namespace layoutfuzz {
namespace {

double parameter(const Step& step, const char* key) {
  return step.op->key(key) != nullptr ? step.real(key) : 0;
}

Shape same_shape(const Signature& s) {
  if (s.step.op->name.starts_with("clip") && s.step.real("alpha") > s.step.real("beta"))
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

}  // namespace

void add_eltwise(Table& table) {
  for (const reference::UnaryFunction& function : reference::unary_functions()) {
    table.push_back({.name = std::string(function.name),
                     .family = "eltwise",
                     .summary = "x: element by element",
                     .keys = keys_of(function),
                     .shape = same_shape,
                     .evaluate = [&function](const Step& step, Inputs in, const Shape&) {
                       return reference::eltwise(function, in[0], parameter(step, "alpha"),
                                                 parameter(step, "beta"));
                     }});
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
                     .evaluate = [&function](const Step& step, Inputs in, const Shape&) {
                       return reference::eltwise_grad(function, in[0], in[1], parameter(step, "alpha"),
                                                      parameter(step, "beta"));
                     }});
  }
}

}  // namespace layoutfuzz
