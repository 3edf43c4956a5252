#include <fmt/format.h>

#include "core/problem/pattern.hpp"
#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"

namespace layoutfuzz::repro {
namespace {

// A setting's value, as an expression of its type.
struct Spelling {
  std::string operator()(Index x) const { return fmt::format("int64_t({})", x); }
  std::string operator()(float x) const { return fmt::format("float({})", float_literal(x)); }
  std::string operator()(const Shape& x) const { return "ints" + dims_literal(x); }
  std::string operator()(bool x) const { return fmt::to_string(x); }
  std::string operator()(const std::string& x) const { return fmt::format("std::string(\"{}\")", x); }
  std::string operator()(const std::vector<float>& x) const {
    std::vector<std::string> literals(x.size());
    std::ranges::transform(x, literals.begin(), float_literal);
    return fmt::format("std::vector<float>{{{}}}", fmt::join(literals, ", "));
  }
};

}  // namespace

std::string pattern_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers) {
  const dnn::Pattern pattern = pattern_of(problem);
  std::string lines = "  const std::vector<lt> t = {", constants;
  std::vector<std::string> data;
  for (std::size_t id = 0; id < pattern.tensors.size(); ++id) {
    const dnn::Pattern::Tensor& x = pattern.tensors[id];
    if (id > 0) lines += id % 2 == 0 ? ", " : ",\n      ";
    lines += fmt::format("{{{}, ldt::{}, ints{}, {}{}}}", id, x.type, dims_literal(x.dims),
                         x.strides.empty() ? "lt::layout_type::any" : "ints" + dims_literal(x.strides),
                         x.is_fixed ? ", lt::property_type::constant" : "");
    if (x.operand >= 0) data.push_back(fmt::format("{{{}, {}}}", id, pointers[x.operand]));
    if (!x.constant) continue;
    constants +=
        x.type == "f32"
            ? fmt::format("  float constant{} = {};\n", id, float_literal(static_cast<float>(*x.constant)))
            : fmt::format("  int32_t constant{} = {};\n", id, static_cast<Index>(*x.constant));
    data.push_back(fmt::format("{{{0}, &constant{0}}}", id));
  }
  lines += "};\n" + constants + "  g::graph graph(engine::kind::cpu);\n";
  std::size_t id = pattern.tensors.size();
  for (const dnn::Pattern::Node& node : pattern.nodes) {
    lines += fmt::format("  graph.add_op(g::op({}, kind::{}, {{t[{}]}}, {{{}}})", id++, node.kind,
                         fmt::join(node.inputs, "], t["),
                         node.output < 0 ? "" : fmt::format("t[{}]", node.output));
    for (const auto& [name, value] : node.settings)
      lines += fmt::format(".set_attr(g::op::attr::{}, {})", name, std::visit(Spelling(), value));
    lines += ");\n";
  }
  return lines + fmt::format("  run(graph, t, {{{}}});\n\n", fmt::join(data, ", "));
}

}  // namespace layoutfuzz::repro
