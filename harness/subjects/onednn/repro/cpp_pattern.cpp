#include <fmt/format.h>

#include "core/problem/pattern.hpp"
#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"

namespace layoutfuzz::repro {

std::string pattern_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers) {
  const dnn::Pattern pattern = pattern_of(problem);
  std::string lines = "  const std::vector<lt> t = {\n", constants;
  std::vector<std::string> data;
  for (std::size_t id = 0; id < pattern.tensors.size(); ++id) {
    const dnn::Pattern::Tensor& x = pattern.tensors[id];
    lines += fmt::format("      lt({}, lt::data_type::{}, lt::dims{}, lt::dims{}),\n", id, x.type,
                         dims_literal(x.dims), dims_literal(x.strides));
    if (x.operand >= 0) data.push_back(fmt::format("{{{}, {}}}", id, pointers[x.operand]));
    if (!x.constant) continue;
    constants +=
        x.type == "f32"
            ? fmt::format("  float constant{} = {};\n", id, float_literal(static_cast<float>(*x.constant)))
            : fmt::format("  int32_t constant{} = {};\n", id, static_cast<Index>(*x.constant));
    data.push_back(fmt::format("{{{0}, &constant{0}}}", id));
  }
  lines += "  };\n" + constants + "  g::graph graph(engine::kind::cpu);\n";
  std::size_t id = pattern.tensors.size();
  for (const dnn::Pattern::Node& node : pattern.nodes) {
    lines += fmt::format("  graph.add_op(g::op({}, kind::{}, {{t[{}]}}, {{t[{}]}})", id++, node.kind,
                         fmt::join(node.inputs, "], t["), node.output);
    if (node.axis) lines += fmt::format(".set_attr<int64_t>(g::op::attr::axis, {})", *node.axis);
    if (node.transpose_b) lines += ".set_attr<bool>(g::op::attr::transpose_b, true)";
    lines += ");\n";
  }
  return lines + fmt::format("  run(graph, t, {{{}}});\n\n", fmt::join(data, ", "));
}

}  // namespace layoutfuzz::repro
