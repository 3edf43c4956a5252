// The calls of the problems that are not one primitive.
#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "core/problem/gemm.hpp"
#include "core/problem/recurrent.hpp"
#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"

namespace layoutfuzz::repro {
namespace {

std::string gemm_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers) {
  const dnn::GemmCall g = gemm_call(problem);
  if (!g.refusal.empty()) return fmt::format("  throw error(dnnl_unimplemented, \"{}\");\n", g.refusal);
  const bool is_int8 = g.function != "sgemm";
  const auto scalar = [&](std::optional<std::size_t> input, const char* otherwise) {
    return input ? "*(" + pointers[*input] + ")" : otherwise;
  };
  const auto of_int8 = [&](const std::string& argument) { return is_int8 ? ", " + argument : ""; };
  return fmt::format(
      "{}  if (dnnl_{}('{}', '{}'{}, {}, {}, {}, {}, {}, {}{}, {}, {}{}, {}, {}, {}{}) != dnnl_success)\n"
      "    return puts(\"FAILED: the call is refused\"), 1;\n\n",
      is_int8 && !g.co ? "  const int32_t no_offset = 0;\n" : "", g.function, g.transa, g.transb,
      of_int8(fmt::format("'{}'", g.offsetc)), g.m, g.n, g.k, scalar(g.alpha, "1.f"), pointers[0], g.lda,
      of_int8(scalar(g.ao, "0")), pointers[1], g.ldb, of_int8(scalar(g.bo, "0")), float_literal(g.beta),
      pointers.back(), g.ldc, of_int8(g.co ? pointers[*g.co] : "&no_offset"));
}

std::string recurrent_attributes(const dnn::Problem& problem) {
  std::string lines = attribute_lines(problem, {});
  if (!is_quantized_rnn(problem)) return lines;
  lines +=
      fmt::format("  attr.set_rnn_data_qparams({}, {});\n", float_literal(problem.recipe.real("data_scale")),
                  float_literal(problem.recipe.real("data_shift")));
  for (const dnn::Argument weights : {dnn::Argument::weights_layer, dnn::Argument::weights_projection}) {
    const auto [scales, mask] = weight_scales(problem, weights);
    std::vector<std::string> literals(scales.size());
    std::ranges::transform(scales, literals.begin(), float_literal);
    if (!scales.empty())
      lines += fmt::format("  attr.set_rnn_weights{}_qparams({}, {{{}}});\n",
                           weights == dnn::Argument::weights_layer ? "" : "_projection", mask,
                           fmt::join(literals, ", "));
  }
  return lines;
}

std::string dense_md(const dnn::Desc& desc) {
  return fmt::format("memory::desc({}, dt::{}, tag::{})", dims_literal(desc.dims), name_of(desc.dtype),
                     desc.is_open() ? "any" : row_major_tag(desc.dims.size()));
}

// The C API, since the C++ API has no flags.
std::string pass_creation(const dnn::Problem& pass, const std::string& name) {
  const bool is_backward = name == "backward", is_vanilla = cell_of(pass) == dnn::RnnCell::vanilla;
  std::string first = is_backward            ? "dnnl_backward"
                      : pass.recipe.training ? "dnnl_forward_training"
                                             : "dnnl_forward_inference";
  if (is_vanilla) first += fmt::format(", dnnl_{}", activation_name(pass));
  first += fmt::format(", dnnl_{}", direction_name(pass));
  for (const dnn::Argument argument : described_arguments(pass)) {
    const dnn::Operand* x = pass.find(argument);
    first += x == nullptr        ? ", nullptr"
             : x->desc.is_open() ? ", raw(" + dense_md(x->desc) + ")"
                                 : ", MD(" + macro_of(argument).substr(std::size("DNNL_ARG")) + ")";
  }
  first += pass.recipe.integer("gradients") == 1 ? ", dnnl_rnn_flags_diff_weights_overwrite" : ", 0";
  if (is_vanilla) first += ", " + float_literal(pass.recipe.real("alpha")) + ", 0.f";
  const std::string function = fmt::format("dnnl_{}_{}", cell_name(pass), name);
  std::string lines = by_release(
      fmt::format("  error::wrap_c_api({}_desc_init{}(&operation, {}), \"no descriptor\");\n"
                  "  primitive_desc {}_pd(&operation, &attr, eng, {});\n",
                  function, cell_of(pass) == dnn::RnnCell::lstm ? "_v3" : "", first, name,
                  is_backward ? "forward_pd.get()" : "nullptr"),
      fmt::format("  error::wrap_c_api({0}_primitive_desc_create(&made, eng.get(), {1}, {2}attr.get()), \"no "
                  "primitive\");\n  primitive_desc {3}_pd;\n  {3}_pd.reset(made);\n",
                  function, first, is_backward ? "forward_pd.get(), " : "", name));
  for (int i = 0; i < pass.recipe.passed_over(); ++i)
    lines +=
        "  if (!" + name + "_pd.next_impl()) throw error(dnnl_unimplemented, \"there is no later one\");\n";
  return lines;
}

std::string pass_run(const dnn::Problem& pass, const std::string& name) {
  std::string lines;
  if (pass.recipe.training)
    lines += "  m[DNNL_ARG_WORKSPACE] = fresh(\"the workspace\", forward_pd.workspace_desc());\n";
  lines += fmt::format("  auto {}_args = m;\n", name);
  for (const dnn::Operand& x : pass.inputs) {
    if (x.desc.is_open())
      lines += fmt::format("  {0}_args[{1}] = reordered(m[{1}], {0}_pd.query_md(query::exec_arg_md, {1}));\n",
                           name, macro_of(x.argument));
  }
  for (const dnn::Operand& y : pass.outputs) {
    if (accumulates(pass, y.argument))
      lines += fmt::format("  zero(m[{}], {});\n", macro_of(y.argument),
                           dense_md(dnn::Desc::of(y.desc.dtype, core::Layout::row_major(y.desc.dims))));
  }
  return lines + fmt::format("  run({0}_pd, {0}_args);\n\n", name);
}

}  // namespace

std::string routine_lines(const dnn::Problem& problem, const std::vector<std::string>& mds,
                          const std::vector<std::string>& pointers) {
  if (problem.recipe.is("gemm")) return gemm_lines(problem, pointers);
  if (!problem.posts.empty()) return "  throw error(dnnl_unimplemented, \"it has no post-ops\");\n";
  std::string lines = "  std::unordered_map<int, memory> m;\n";
  for (std::size_t i = 0, inputs = problem.inputs.size(); i < mds.size(); ++i) {
    lines += fmt::format("  m[{}] = memory({}, eng, {});\n",
                         macro_of((i < inputs ? problem.inputs[i] : problem.outputs[i - inputs]).argument),
                         mds[i], pointers[i]);
  }
  lines += recurrent_attributes(problem) +
           by_release("  dnnl_rnn_desc_t operation;\n", "  dnnl_primitive_desc_t made;\n");
  for (const dnn::Problem& pass : passes_of(problem)) {
    const std::string name = pass.recipe.is("rnn") ? "forward" : "backward";
    for (const dnn::Operand& y : pass.outputs) {
      if (problem.find(y.argument) == nullptr)
        lines += fmt::format("  m[{}] = fresh(\"unused\", {});\n", macro_of(y.argument), dense_md(y.desc));
    }
    lines += pass_creation(pass, name) + pass_run(pass, name);
  }
  return lines;
}

}  // namespace layoutfuzz::repro
