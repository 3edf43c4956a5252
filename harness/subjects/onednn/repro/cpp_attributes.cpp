#include <algorithm>

#include <fmt/format.h>

#include "core/problem/attributes.hpp"
#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"

namespace layoutfuzz::repro {
namespace {

using Role = dnn::Attribute::Role;

// A release of each API, for which `attribute_for_release` is asked.
constexpr Release old_release = "2.6", new_release = never;

constexpr std::string_view refusal =
    "  throw error(dnnl_unimplemented, \"no such scales or zero points\");\n";

std::string argument_of(const dnn::ReleaseAttribute& told) {
  const int source = told.attribute.source;
  return source == 0 ? macro_of(told.argument) : fmt::format("({} + {})", macro_of(told.argument), source);
}

std::string old_setter(const dnn::ReleaseAttribute& told, const dnn::Desc& desc, const std::string& pointer) {
  const int mask = told.attribute.mask;
  if (told.attribute.role == Role::zero_points)
    return fmt::format("  attr.set_zero_points({}, {}, {{DNNL_RUNTIME_S32_VAL}});\n", argument_of(told),
                       mask);
  if (told.attribute.role == Role::scales)
    return fmt::format("  attr.set_scales({}, {}, {{DNNL_RUNTIME_F32_VAL}});\n", argument_of(told), mask);
  return told.is_constant
             ? fmt::format("  attr.set_output_scales({0}, std::vector<float>({1}, {1} + {2}));\n", mask,
                           pointer, desc.dims[0])
             : fmt::format("  attr.set_output_scales({}, {{DNNL_RUNTIME_F32_VAL}});\n", mask);
}

std::string new_setter(const dnn::ReleaseAttribute& told, const dnn::Desc& desc) {
  const auto& [role, mask, groups, source] = told.attribute;
  const char* what = role == Role::zero_points  ? "zero_points"
                     : role == Role::reductions ? "precomputed_reductions"
                                                : "scales";
  if (told.is_on_host)
    return fmt::format("  attr.set_host_{}({}, dt::{});\n", role == Role::scales ? "scale" : "zero_point",
                       argument_of(told), name_of(desc.dtype));
  if (role != Role::reductions && groups.empty() &&
      desc.dtype == (role == Role::scales ? core::DType::f32 : core::DType::s32))
    return fmt::format("  attr.set_{}_mask({}, {});\n", what, argument_of(told), mask);
  return fmt::format("  attr.set_{}({}, {}, {}, dt::{}{});\n", what, argument_of(told), mask,
                     dims_literal(groups), name_of(desc.dtype),
                     role != Role::mx_scales           ? ""
                     : desc.dtype == core::DType::e8m0 ? ", false, quantization_mode::dynamic_mx"
                                                       : ", false, quantization_mode::dynamic_fp");
}

std::string argument_line(const dnn::ReleaseAttribute& told, bool old, const dnn::Desc& desc,
                          const std::string& pointer) {
  if (told.is_constant) return "";
  const Role role = told.attribute.role;
  const char* sort = role == Role::zero_points  ? "ZERO_POINTS"
                     : role == Role::reductions ? "PRECOMPUTED_REDUCTIONS"
                     : old                      ? "INPUT_SCALES"
                                                : "SCALES";
  if (told.is_on_host)
    return fmt::format("  args[DNNL_ARG_ATTR_{} | {}] = memory(memory::desc::host_scalar(dt::{}), *({}));\n",
                       sort, argument_of(told), name_of(desc.dtype), pointer);
  return fmt::format("  args[{}] = memory({{{}, dt::{}, tag::a}}, eng, {});\n",
                     role == Role::output_scales
                         ? "DNNL_ARG_ATTR_OUTPUT_SCALES"
                         : fmt::format("DNNL_ARG_ATTR_{} | {}", sort, argument_of(told)),
                     dims_literal(desc.dims), name_of(desc.dtype), pointer);
}

// `line(told, old, input)` for each attribute, in both APIs.
template <class Line>
std::string for_each_attribute(const dnn::Problem& problem, std::string_view otherwise, Line line) {
  std::array<std::string, 2> lines;
  for (const bool old : {true, false}) {
    std::string& own = lines[old ? 0 : 1];
    for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
      if (!problem.inputs[i].attribute) continue;
      const std::optional<dnn::ReleaseAttribute> told =
          attribute_for_release(old ? old_release : new_release, problem, problem.inputs[i]);
      if (!told) {
        own = otherwise;
        break;
      }
      own += line(*told, old, i);
    }
  }
  return first_release(problem) >= "3.0" ? lines[1] : by_release(lines[0], lines[1]);
}

std::string mode_lines(const dnn::Problem& problem) {
  const dnn::Recipe& recipe = problem.recipe;
  std::string lines = recipe.mode("scratchpad") == "user" ? "  primitive_attr attr = user_scratchpad();\n"
                                                          : "  primitive_attr attr;\n";
  if (decompresses_weights(problem)) {
    lines += fmt::format(
        "#if DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 304\n  attr.set_fpmath_mode(fpmath_mode::{}, "
        "true);\n#endif\n",
        fpmath_of(problem));
  } else if (recipe.mode("fpmath") != "strict") {
    lines += fmt::format("  attr.set_fpmath_mode(fpmath_mode::{});\n", recipe.mode("fpmath"));
  }
  if (recipe.mode("accumulation") != "strict")
    lines +=
        fmt::format("  attr.set_accumulation_mode(accumulation_mode::{});\n", recipe.mode("accumulation"));
  return lines;
}

// A reorder's own scale and zero point.
std::string constant_lines(const dnn::Recipe& recipe) {
  std::string lines, old_lines, new_lines;
  if (recipe.real("scale") != 1) {
    lines += fmt::format("  float scale = {};\n", float_literal(recipe.real("scale")));
    old_lines += "  attr.set_output_scales(0, {scale});\n";
    new_lines += "  attr.set_scales_mask(DNNL_ARG_SRC, 0);\n";
  }
  if (recipe.integer("zero_point") != 0) {
    lines += fmt::format("  int32_t zero_point = {};\n", recipe.integer("zero_point"));
    old_lines += "  attr.set_zero_points(DNNL_ARG_SRC, 0, {zero_point});\n";
    new_lines += "  attr.set_zero_points_mask(DNNL_ARG_SRC, 0);\n";
  }
  return lines + by_release(old_lines, new_lines);
}

std::string post_line(const dnn::Problem& problem, std::size_t index, const dnn::Operand* operand) {
  const dnn::Post& post = problem.posts[index];
  if (post.is_prelu()) return fmt::format("  ops.append_prelu({});\n", dnn::mask_of(operand->desc.dims));
  if (post.is_binary())
    return fmt::format("  ops.append_binary(algorithm::{}, post{}_md{});\n", post.algorithm, index,
                       post.is_select() ? fmt::format(", condition{}_md", index) : "");
  if (post.is_sum()) {
    const std::string rest = fmt::format(", {}, dt::{}", static_cast<Index>(post.beta),
                                         post.old_type ? name_of(*post.old_type) : "undef");
    return fmt::format("  ops.append_sum({}{});\n", float_literal(post.alpha),
                       post.beta != 0 || post.old_type ? rest : "");
  }
  const auto [alpha, beta] = dnn::eltwise_parameters(post.algorithm, post.alpha, post.beta);
  const std::string rest =
      fmt::format("algorithm::{}, {}, {});\n", post.algorithm, float_literal(alpha), float_literal(beta));
  const std::string line = "  ops.append_eltwise(" + rest;
  return first_release(problem) >= "3.0" ? line : by_release("  ops.append_eltwise(1.f, " + rest, line);
}

std::string depthwise_lines(const dnn::Problem& problem) {
  const dnn::Recipe& recipe = problem.recipe;
  dnn::Problem before = problem;
  before.posts = {recipe.integer("between") == 1 ? dnn::Post{"eltwise_relu"}
                                                 : dnn::Post{"eltwise_clip", 0, 6}};
  const std::string call = fmt::format("  ops.append_dw(dt::f32, dt::{}, dt::f32, {}, {}, {}",
                                       problem.find(dnn::Argument::dw_bias) != nullptr ? "f32" : "undef",
                                       problem.find(dnn::Argument::dw_weights)->desc.dims.back(),
                                       recipe.integer("dw_stride"), recipe.integer("dw_pad"));
  return (recipe.integer("between") > 0 ? post_line(before, 0, nullptr) : "") +
         by_release(call + ", 0, {});\n", call + ");\n");
}

}  // namespace

std::string by_release(const std::string& old_lines, const std::string& new_lines) {
  return old_lines == new_lines
             ? new_lines
             : fmt::format("#if DNNL_VERSION_MAJOR < 3\n{}#else\n{}#endif\n", old_lines, new_lines);
}

std::string for_release(std::string_view source, Release release) {
  std::string text;
  std::vector<bool> taken;  // for each open #if
  for (const std::string_view line : lines_of(source)) {
    if (line.starts_with("#if ")) {
      const bool has_minor = line.find("MINOR") != line.npos;
      const int own = has_minor ? release.numbers[0] * 100 + release.numbers[1] : release.numbers[0];
      const bool is_earlier = own < std::stoi(std::string(line.substr(line.rfind(' '))));
      taken.push_back(is_earlier == (line.find(" < ") != line.npos));
    } else if (line == "#else") {
      taken.back() = !taken.back();
    } else if (line == "#endif") {
      taken.pop_back();
    } else if (std::count(taken.begin(), taken.end(), false) == 0) {
      text.append(line).push_back('\n');
    }
  }
  return text;
}

std::string macro_of(dnn::Argument argument) {
  if (name_of(argument).starts_with("dw_"))
    return "DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_" + upper_case(std::string(name_of(argument).substr(3)));
  return "DNNL_ARG_" + upper_case(std::string(name_of(argument)));
}

std::string attribute_lines(const dnn::Problem& problem, const std::vector<std::string>& pointers) {
  std::string lines = mode_lines(problem);
  if (problem.recipe.is("reorder")) lines += constant_lines(problem.recipe);
  lines +=
      for_each_attribute(problem, refusal, [&](const dnn::ReleaseAttribute& told, bool old, std::size_t i) {
        return old ? old_setter(told, problem.inputs[i].desc, pointers[i])
                   : new_setter(told, problem.inputs[i].desc);
      });
  const bool has_depthwise = problem.recipe.is("conv_depthwise");
  if (problem.posts.empty() && !has_depthwise) return lines;
  lines += "  post_ops ops;\n";
  if (has_depthwise) lines += depthwise_lines(problem);
  const dnn::Operand* operand = problem.find(dnn::Argument::post);
  for (std::size_t i = 0; i < problem.posts.size(); operand += problem.posts[i++].operands())
    lines += post_line(problem, i, operand);
  return lines + "  attr.set_post_ops(ops);\n";
}

std::string attribute_arguments(const dnn::Problem& problem, const std::vector<std::string>& pointers) {
  const dnn::Recipe& recipe = problem.recipe;
  std::string constants;
  if (recipe.is("reorder") && recipe.real("scale") != 1)
    constants +=
        "  args[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = memory({{1}, dt::f32, tag::a}, eng, &scale);\n";
  if (recipe.is("reorder") && recipe.integer("zero_point") != 0)
    constants +=
        "  args[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] = memory({{1}, dt::s32, tag::a}, eng, "
        "&zero_point);\n";
  if (!constants.empty()) return "#if DNNL_VERSION_MAJOR >= 3\n" + constants + "#endif\n";
  return for_each_attribute(problem, "", [&](const dnn::ReleaseAttribute& told, bool old, std::size_t i) {
    return argument_line(told, old, problem.inputs[i].desc, pointers[i]);
  });
}

std::string post_name(const dnn::Problem& problem, std::size_t input) {
  const auto [post, which] = problem.post_of(input);
  return fmt::format("{}{}", which == 0 ? "post" : "condition", post);
}

std::string post_macro(const dnn::Problem& problem, std::size_t input) {
  const auto [post, which] = problem.post_of(input);
  return fmt::format("DNNL_ARG_ATTR_MULTIPLE_POST_OP({}) | DNNL_ARG_{}", post,
                     problem.posts[post].is_prelu() ? "WEIGHTS"
                     : which == 0                   ? "SRC_1"
                                                    : "SRC_2");
}

}  // namespace layoutfuzz::repro
