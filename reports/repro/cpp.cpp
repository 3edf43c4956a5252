#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/args.h>
#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "reports/repro/kinds.hpp"
#include "reports/repro/literals.hpp"
#include "reports/repro/prelude.hpp"
#include "reports/repro/print.hpp"

namespace layoutfuzz::repro {
namespace {

using Descriptor = Transcript::Descriptor;
using Operand = Transcript::Operand;

// What stands for each name in the patterns of a kind.
using Words = std::map<std::string, std::string>;

constexpr Index most_shown_in_full = 16;

std::string filled(std::string_view pattern, const Words& words) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const auto& [name, word] : words) arguments.push_back(fmt::arg(name.c_str(), word));
  return fmt::vformat(pattern, arguments);
}

std::string macro_of(const std::string& argument) { return "DNNL_ARG_" + upper_case(argument); }

const char* type_of(const Descriptor& md) {
  static constexpr std::array types{"float", "double", "bf16", "f16", "int32_t", "int8_t", "uint8_t"};
  return types[static_cast<std::size_t>(md.dtype)];
}

std::string tag_expression(const std::string& tag) {
  static const std::set<std::string> in_every_release{
      "any",   "ba",    "acb",    "bac",    "cba",     "acdb",    "bacd",     "bcda",     "cdba",
      "acdeb", "aBc8b", "aBc16b", "aBcd8b", "aBcd16b", "aBcde8b", "aBcde16b", "ABcd8b8a", "ABcd16b16a"};
  const bool usual = in_every_release.contains(tag) || is_row_major(tag);
  return usual ? "tag::" + tag : fmt::format("tag_named(\"{}\")", tag);
}

std::string base_expression(const Descriptor& md) {
  return fmt::format("memory::desc({}, dt::{}, {})", dims_literal(md.dims), name_of(md.dtype),
                     md.tag.empty() ? "memory::dims" + dims_literal(md.strides) : tag_expression(md.tag));
}

std::string derivations_of(const Descriptor& md) {
  using Made = Descriptor::Derivation::Kind;
  std::string calls;
  for (const auto& [made, dims, arguments] : md.derivations) {
    if (made == Made::submemory)
      calls += fmt::format(".submemory_desc({}, {})", dims_literal(dims), dims_literal(arguments));
    if (made == Made::permute) calls += fmt::format(".permute_axes({})", dims_literal(arguments));
    if (made == Made::reshape) calls += fmt::format(".reshape({})", dims_literal(dims));
  }
  return calls;
}

// Writes the body of a reproducer's `main`.
class Writer {
 public:
  explicit Writer(const Transcript& call) : call_(call), kind_(kind_named(call.kind)) {
    std::set<std::string> taken;
    for (const Transcript::Buffer& buffer : call.buffers) {
      std::string name = buffer.name;
      std::replace_if(
          name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      while (!taken.insert(name).second) name += '2';
      names_.push_back(name);
    }
    for (const Operand& input : call.inputs) {
      const bool listed = input.argument == "multiple_src";
      operands_.push_back(
          {&input, listed ? fmt::format("src{}", operands_.size()) : input.argument,
           macro_of(input.argument) + (listed ? fmt::format(" + {}", operands_.size()) : "")});
    }
    for (std::size_t i = 0; i < call.posts.size(); ++i) {
      if (const std::optional<Operand>& operand = call.posts[i].operand) {
        operands_.push_back({&*operand, fmt::format("post{}", i),
                             fmt::format("DNNL_ARG_ATTR_MULTIPLE_POST_OP({}) | DNNL_ARG_SRC_1", i)});
      }
    }
    operands_.push_back({&call.output, call.output.argument, macro_of(call.output.argument)});
  }

  std::string body() && {
    for (std::size_t i = 0; i < call_.buffers.size(); ++i) {
      if (!call_.buffers[i].layout.is_open()) declare(i, base_expression(call_.buffers[i].layout));
    }
    text_ += '\n';
    describe_operands();
    declare_parameters();
    set_attributes();
    create();
    execute();
    expect();
    return std::move(text_);
  }

 private:
  struct Named {
    const Operand* operand;
    std::string name;
    std::string argument;
  };

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += "  " + fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  // Lines for 2.6 and for 3.x.
  void by_release(const std::string& old_lines, const std::string& new_lines) {
    text_ += old_lines == new_lines
                 ? new_lines
                 : fmt::format("#if DNNL_VERSION_MAJOR < 3\n{}#else\n{}#endif\n", old_lines, new_lines);
  }

  // The prefix keeps a user's name apart from keywords, macros and our own names.
  std::string variable(std::size_t buffer) const { return "t_" + names_[buffer]; }

  void declare(std::size_t index, const std::string& md) {
    const Transcript::Buffer& buffer = call_.buffers[index];
    line("tensor<{}> {}(\"{}\", {}{});", type_of(buffer.layout), variable(index), names_[index], md,
         buffer.contents.empty() ? "" : ", " + values_literal(buffer.contents));
  }

  std::string md_expression(const Operand& operand) const {
    const std::string base = base_expression(operand.descriptor);
    const bool of_buffer =
        !operand.descriptor.is_open() && base == base_expression(call_.buffers[operand.buffer].layout);
    return (of_buffer ? variable(operand.buffer) + ".md" : base) + derivations_of(operand.descriptor);
  }

  void describe_operands() {
    std::vector<std::string> sources;
    for (const auto& [operand, name, argument] : operands_) {
      const Descriptor& md = operand->descriptor;
      // These two take no part in a primitive's creation.
      if (md.is_open() && (name == "diff_scale" || name == "diff_shift")) continue;
      line("const auto {}_md = {};", name,
           operand->packed ? base_expression({md.dtype, md.final_dims(), "any"}) : md_expression(*operand));
      words_[name] = name + "_md";
      if (operand->argument == "multiple_src") sources.push_back(name + "_md");
    }
    if (!sources.empty()) line("const std::vector<memory::desc> srcs = {{{}}};", fmt::join(sources, ", "));
  }

  void declare_parameters() {
    const auto [alpha, beta] = eltwise_parameters(call_.algorithm, call_.alpha, call_.beta);
    std::vector<std::string> flags, scales, window, declarations;
    for (const std::string& flag : call_.flags) flags.push_back("normalization_flags::" + flag);
    for (const float scale : call_.scales) scales.push_back(float_literal(scale));
    if (call_.kind == "sum") line("const std::vector<float> scales = {{{}}};", fmt::join(scales, ", "));
    for (const auto& [name, dims] : {std::pair{"strides", call_.stride},
                                     {"kernel", call_.kind.starts_with("pool") ? call_.kernel : Shape()},
                                     {"dilates", call_.dilation},
                                     {"padding_l", call_.pad},
                                     {"padding_r", call_.pad_end}}) {
      if (dims.empty()) continue;
      window.emplace_back(name);
      declarations.push_back(fmt::format("{} = {}", name, dims_literal(dims)));
    }
    if (!window.empty()) line("const memory::dims {};", fmt::join(declarations, ", "));
    words_["bias"] = call_.find("bias") != nullptr ? "bias_md, " : "";
    words_.insert(
        {{"prop", fmt::format("prop_kind::{}", kind_.forward.empty() ? "forward_inference" : "backward")},
         {"algorithm", "algorithm::" + call_.algorithm},
         {"axis", std::to_string(call_.axis)},
         {"size", std::to_string(call_.size)},
         {"alpha", float_literal(alpha)},
         {"beta", float_literal(beta)},
         {"k", float_literal(call_.k)},
         {"flags", flags.empty() ? "normalization_flags::none" : fmt::to_string(fmt::join(flags, " | "))},
         {"window", fmt::to_string(fmt::join(window, ", "))}});
  }

  void set_attributes() {
    line("primitive_attr attr = user_scratchpad();");
    if (call_.kind == "reorder" && !call_.scales.empty()) set_quantization();
    if (call_.posts.empty()) return;
    line("post_ops ops;");
    for (std::size_t i = 0; i < call_.posts.size(); ++i) {
      const Transcript::Post& post = call_.posts[i];
      if (post.algorithm == "sum") {
        line("ops.append_sum({});", float_literal(post.alpha));
      } else if (post.operand) {
        line("ops.append_binary(algorithm::{}, post{}_md);", post.algorithm, i);
      } else {
        const auto [alpha, beta] = eltwise_parameters(post.algorithm, post.alpha, post.beta);
        const std::string rest = fmt::format("algorithm::{}, {}, {});\n", post.algorithm,
                                             float_literal(alpha), float_literal(beta));
        by_release("  ops.append_eltwise(1.f, " + rest, "  ops.append_eltwise(" + rest);
      }
    }
    line("attr.set_post_ops(ops);");
  }

  void set_quantization() {
    std::string old_lines, new_lines;
    if (call_.scales[0] != 1) {
      line("float scale = {};", float_literal(call_.scales[0]));
      old_lines += "  attr.set_output_scales(0, {scale});\n";
      new_lines += "  attr.set_scales_mask(DNNL_ARG_SRC, 0);\n";
      constants_ +=
          "  args[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = memory({{1}, dt::f32, tag::a}, eng, &scale);\n";
    }
    if (call_.size != 0) {
      line("int32_t zero_point = {};", call_.size);
      old_lines += "  attr.set_zero_points(DNNL_ARG_SRC, 0, {zero_point});\n";
      new_lines += "  attr.set_zero_points_mask(DNNL_ARG_SRC, 0);\n";
      constants_ +=
          "  args[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] = memory({{1}, dt::s32, tag::a}, eng, "
          "&zero_point);\n";
    }
    by_release(old_lines, new_lines);
  }

  // The forward problem of a gradient has the same descriptors in other roles.
  Words hint_words() const {
    const auto first_of = [&](std::initializer_list<const char*> names) {
      const auto* const found =
          std::find_if(names.begin(), names.end(), [&](const char* name) { return words_.contains(name); });
      return found == names.end() ? "" : words_.at(*found);
    };
    Words words = words_;
    const bool keeps_shape = kind_.forward != "conv" && kind_.forward != "dense" && kind_.forward != "pool";
    words["prop"] = "prop_kind::forward_training";
    words["src"] = first_of({"src", "dst", "diff_src"});
    words["weights"] = first_of({"weights", "diff_weights"});
    words["dst"] = keeps_shape ? words["src"] : words["diff_dst"];
    return words;
  }

  static std::string creation(const Kind& kind, const Words& words, bool old, const char* name) {
    const char* hint = kind.forward.empty() ? "" : ", hint";
    const std::string_view type = old && !kind.type_2.empty() ? kind.type_2 : kind.type;
    const std::string parameters =
        filled(old && !kind.parameters_2.empty() ? kind.parameters_2 : kind.parameters, words);
    std::string all = fmt::format("eng, {}{}, attr", parameters, hint);
    if (old && (kind.name == "sum" || kind.name == "concat")) {
      all = parameters + ", eng, attr";
    } else if (old && kind.name != "reorder") {
      all = fmt::format("{}::desc({}), {}{}", type, parameters,
                        kind.name == "shuffle" ? "eng, attr" : "attr, eng", hint);
    }
    return fmt::format("  const auto {} = {}::primitive_desc({});\n", name, type, all);
  }

  void create() {
    const Operand& out = call_.output;
    std::string old_lines, new_lines;
    if (!kind_.forward.empty()) {
      old_lines = creation(kind_named(kind_.forward), hint_words(), true, "hint");
      new_lines = creation(kind_named(kind_.forward), hint_words(), false, "hint");
    }
    // A gradient of the scale or the shift has the source's too, which nobody asked for.
    Words words = words_;
    words.emplace("diff_src", "diff_dst_md");
    old_lines += creation(kind_, words, true, "pd");
    new_lines += creation(kind_, words, false, "pd");
    if (!kind_.parameters_2.empty() && (out.argument == "dst" || out.argument == "diff_src")) {
      old_lines += fmt::format(
          "  if (pd.{0}_desc(){1} != {0}_md{1})\n"
          "    throw error(dnnl_unimplemented, \"oneDNN 2 takes no separate {0} descriptor\");\n",
          out.argument, out.descriptor.is_open() ? ".data_type()" : "");
    }
    by_release(old_lines, new_lines);
    if (out.descriptor.is_open())
      declare(out.buffer, fmt::format("pd.query_md(query::exec_arg_md, {})", macro_of(out.argument)));
    text_ += '\n';
  }

  std::string memory_expression(const Named& named) const {
    const Operand& operand = *named.operand;
    const std::string buffer = variable(operand.buffer);
    const std::string data =
        buffer + ".data" + (operand.offset == 0 ? "" : fmt::format(" + {}", operand.offset));
    if (operand.packed)
      return fmt::format("reordered(memory({}, eng, {}), pd.weights_desc())", md_expression(operand), data);
    return fmt::format("memory({}, eng, {})",
                       operand.descriptor.is_open() ? buffer + ".md" : named.name + "_md", data);
  }

  void execute() {
    line("std::unordered_map<int, memory> args;");
    for (const Named& named : operands_) {
      // A pooling's gradient knows the source only through its hint.
      if (call_.kind != "pool_grad" || named.name != "src")
        line("args[{}] = {};", named.argument, memory_expression(named));
    }
    if (!constants_.empty()) text_ += "#if DNNL_VERSION_MAJOR >= 3\n" + constants_ + "#endif\n";
    if (call_.kind == "pool_grad" && call_.algorithm == "pooling_max") {
      line("args[DNNL_ARG_WORKSPACE] = fresh(\"the workspace\", hint.workspace_desc());");
      line("tensor<{}> forward_dst(\"the forward result\", hint.dst_desc());",
           type_of(call_.inputs[1].descriptor));
      line("run(hint, {{{{DNNL_ARG_SRC, {}}}, {{DNNL_ARG_WORKSPACE, args[DNNL_ARG_WORKSPACE]}},",
           memory_expression(operands_[0]));
      line("    {{DNNL_ARG_DST, memory(forward_dst.md, eng, forward_dst.data)}}}});");
    }
    if (call_.kind == "batch_norm_grad") {
      line("for (const int arg : {{DNNL_ARG_DIFF_SCALE{}}})",
           call_.output.argument == "diff_src" ? ""
                                               : ", DNNL_ARG_DIFF_SHIFT, DNNL_ARG_DIFF_SRC, DNNL_ARG_SHIFT");
      line("  if (const auto md = pd.query_md(query::exec_arg_md, arg); md.get_size() && !args.count(arg))");
      line("    args[arg] = fresh(\"an argument of no interest\", md);");
    }
    line("run(pd, args);\n");
  }

  void expect() {
    const reference::View& view = call_.written;
    const std::string out = variable(call_.output.buffer);
    const Shape& dims = call_.buffers[call_.output.buffer].layout.dims;
    std::vector<double> least, most;
    for (const reference::Interval& interval : call_.allowed) {
      least.push_back(interval.low + 0.0);
      most.push_back(interval.high + 0.0);
    }
    std::string bounds = values_literal(least);
    if (const std::string upper = values_literal(most); upper != bounds) bounds += ",\n      " + upper;
    if (!least.empty() && view.same_elements(reference::View::whole(dims))) {
      line("{}.expect({});", out, bounds);
    } else if (!least.empty()) {
      line("{}.expect_view({}, {}, {}, {});", out, dims_literal(view.shape), dims_literal(view.strides),
           view.offset, bounds);
    }
    if (call_.wild) line("{}.padding.clear();  // an input is not finite", out);
    line("int wrong = {}.check({});", out, count(dims) <= most_shown_in_full ? "true" : "");
    for (std::size_t i = 0; i < call_.buffers.size(); ++i) {
      if (i != call_.output.buffer) line("wrong += {}.check();", variable(i));
    }
  }

  const Transcript& call_;
  const Kind& kind_;
  std::vector<std::string> names_;  // of the buffers, fit for an identifier
  std::vector<Named> operands_;
  Words words_;
  std::string constants_;  // the arguments that only 3.x takes
  std::string text_;
};

// Guard pages make a reproducer longer, so it has them only if what went wrong may lie outside its buffers.
bool needs_guards(const Transcript& call, const std::optional<Failure>& failure) {
  if (!failure) return true;
  if (failure->kind == FindingKind::value || failure->kind == FindingKind::error) return false;
  return std::none_of(call.buffers.begin(), call.buffers.end(),
                      [&](const Transcript::Buffer& buffer) { return buffer.name == failure->array; });
}

std::string heading(const Occasion& occasion) {
  const Environment& where = occasion.environment;
  const std::optional<Failure>& failure = occasion.failure;
  std::string text = occasion.comments.empty() ? "" : occasion.comments + '\n';
  text += fmt::format("On oneDNN {} with {} and {} thread{}, ", where.onednn, where.isa, where.threads,
                      where.threads == 1 ? "" : "s");
  text += failure ? fmt::format("in {}:\n{}.\n", failure->kernel.empty() ? "creation" : failure->kernel,
                                failure->message)
                  : "this passes.\n";
  text += "\nThe last step of this layoutfuzz program, as a direct call:\n";
  for (const Step& step : occasion.program.steps) text += "  " + print(step) + '\n';
  return comment(text +
                 "\nc++ -std=c++17 repro.cpp -ldnnl && ./a.out\nExits with 0 unless the bug is there.\n");
}

}  // namespace

std::string as_cpp(const Transcript& call, const Occasion& occasion) {
  const bool guarded = needs_guards(call, occasion.failure);
  std::string main = fmt::format(
      "int main(int, char **argv) try {{\n"
      "  pin(argv, \"ONEDNN_MAX_CPU_ISA\", \"{}\");\n"
      "  pin(argv, \"OMP_NUM_THREADS\", \"{}\");\n"
      "  setbuf(stdout, nullptr);\n"
      "  printf(\"oneDNN %d.%d.%d\\n\", version()->major, version()->minor, version()->patch);\n",
      upper_case(occasion.environment.isa), occasion.environment.threads);
  if (guarded) main += "  catch_faults();\n";
  if (occasion.failure && occasion.failure->kind == FindingKind::hang)
    main += fmt::format("  alarm({});\n", std::ceil(occasion.timeout));
  main += '\n' + wrapped(Writer(call).body());
  if (guarded) main += "  wrong += check_canaries();\n";
  main +=
      "  puts(wrong ? \"FAILED\" : \"PASSED\");\n"
      "  return wrong != 0;\n"
      "} catch (const error &e) {\n"
      "  printf(\"REFUSED: %s (status %d)\\n\", e.what(), e.status);\n"
      "  return 0;\n"
      "}\n";
  return heading(occasion) + '\n' +
         prelude_for(main, guarded ? std::optional(occasion.guard) : std::nullopt) + '\n' + main;
}

}  // namespace layoutfuzz::repro
