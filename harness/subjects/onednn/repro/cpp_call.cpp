// The call that a C++ reproducer makes.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/args.h>
#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "core/problem/attributes.hpp"
#include "harness/subjects/onednn/repro/cpp_parts.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"

namespace layoutfuzz::repro {
namespace {

using dnn::Argument;
using dnn::Desc;
using dnn::Kind;
using Operand = ReproducerInput::Operand;

// What stands for each name in the patterns of a kind.
using Words = std::map<std::string, std::string>;

std::string filled(std::string_view pattern, const Words& words) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const auto& [name, word] : words) arguments.push_back(fmt::arg(name.c_str(), word));
  return fmt::vformat(pattern, arguments);
}

std::string tag_expression(const std::string& tag) {
  static const std::set<std::string> in_every_release{
      "any",   "ba",    "acb",    "bac",    "cba",     "acdb",    "bacd",     "bcda",     "cdba",
      "acdeb", "aBc8b", "aBc16b", "aBcd8b", "aBcd16b", "aBcde8b", "aBcde16b", "ABcd8b8a", "ABcd16b16a"};
  const bool usual = in_every_release.contains(tag) || is_row_major(tag);
  return usual ? "tag::" + tag : fmt::format("tag_named(\"{}\")", tag);
}

std::string base_expression(const Desc& md) {
  const std::string tag = md.layout ? md.layout->tag : "any";
  std::string plain = fmt::format(
      "memory::desc({}, dt::{}, {})", dims_literal(md.layout ? md.layout->dims : md.dims), name_of(md.dtype),
      tag.empty() ? "memory::dims" + dims_literal(md.layout->strides) : tag_expression(tag));
  if (!md.compensation) return plain;
  return fmt::format("compensated({}, {}, {})", plain, md.compensation.for_signed_source,
                     md.compensation.for_zero_point);
}

// Without the dims of that mask, and without the strides that may depend on them.
std::string runtime_expression(const Desc& flat, int mask) {
  std::vector<std::string> dims, strides;
  for (std::size_t axis = 0; axis < flat.dims.size(); ++axis) {
    dims.push_back((mask >> axis & 1) != 0 ? "DNNL_RUNTIME_DIM_VAL" : std::to_string(flat.dims[axis]));
    strides.emplace_back(flat.layout->strides[axis] == 1 ? "1" : "DNNL_RUNTIME_DIM_VAL");
  }
  const std::optional<core::Layout> dense = flat.layout->tagged();
  return fmt::format("memory::desc({{{}}}, dt::{}, {})", fmt::join(dims, ", "), name_of(flat.dtype),
                     dense && dense->strides == flat.layout->strides
                         ? tag_expression(dense->tag)
                         : fmt::format("memory::dims{{{}}}", fmt::join(strides, ", ")));
}

std::string derivations_of(const Desc& md) {
  using Made = dnn::Derivation::Kind;
  std::string calls;
  for (const auto& [made, dims, arguments] : md.derivations) {
    if (made == Made::submemory)
      calls += fmt::format(".submemory_desc({}, {})", dims_literal(dims), dims_literal(arguments));
    if (made == Made::permute) calls += fmt::format(".permute_axes({})", dims_literal(arguments));
    if (made == Made::reshape) calls += fmt::format(".reshape({})", dims_literal(dims));
  }
  return calls;
}

class Writer {
 public:
  Writer(const ReproducerInput& call, const Frame& frame)
      : call_(call), frame_(frame), recipe_(call.problem.recipe), kind_(*recipe_.kind) {
    std::set<std::string> taken;
    for (const ReproducerInput::Buffer& buffer : call.buffers) {
      std::string name = buffer.name;
      std::replace_if(
          name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      while (!taken.insert(name).second) name += '2';
      names_.push_back(name);
    }
    for (const Operand& operand : call.operands) {
      const std::size_t i = pointers_.size(),
                        moved = has_four_bits(operand.desc.dtype) ? operand.offset / 2 : operand.offset;
      pointers_.push_back(variable(operand.buffer) + ".data" +
                          (moved == 0 ? "" : fmt::format(" + {}", moved)));
      Named named{&operand, std::string(name_of(operand.argument)), macro_of(operand.argument)};
      if (operand.argument == Argument::multiple_src) {
        named.name = fmt::format("src{}", i);
        named.argument += fmt::format(" + {}", i);
      } else if (operand.argument == Argument::post) {
        named = {&operand, post_name(call.problem, i), post_macro(call.problem, i)};
      }
      if (!operand.attribute) operands_.push_back(std::move(named));
    }
  }

  std::string body() && {
    for (std::size_t i = 0; i < call_.buffers.size(); ++i) {
      if (!call_.buffers[i].desc.is_open()) declare(i, base_expression(call_.buffers[i].desc));
    }
    text_ += '\n';
    if (kind_.is_pattern) {
      text_ += pattern_lines(call_.problem, pointers_);
    } else if (kind_.is_routine) {
      std::vector<std::string> mds;
      for (const Operand& operand : call_.operands) mds.push_back(md_expression(operand));
      text_ += routine_lines(call_.problem, mds, pointers_);
    } else {
      describe_operands();
      declare_parameters();
      text_ += attribute_lines(call_.problem, pointers_);
      create();
      execute();
    }
    return std::move(text_) + frame_.checks(names_);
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

  // The prefix keeps a user's name apart from keywords, macros and our own names.
  std::string variable(std::size_t buffer) const { return "t_" + names_[buffer]; }

  void declare(std::size_t index, const std::string& md) {
    text_ += frame_.declaration(index, names_[index], md);
  }

  std::string md_expression(const Operand& operand) const {
    const std::string base = base_expression(operand.desc);
    const bool of_buffer =
        !operand.desc.is_open() && base == base_expression(call_.buffers[operand.buffer].desc);
    return (of_buffer ? variable(operand.buffer) + ".md" : base) + derivations_of(operand.desc);
  }

  void describe_operands() {
    std::vector<std::string> sources;
    for (const auto& [operand, name, argument] : operands_) {
      const Desc& md = operand->desc;
      // These two take no part in a primitive's creation.
      if (md.is_open() && (name == "diff_scale" || name == "diff_shift")) {
        words_[name] = base_expression(md);
        continue;
      }
      const int mask = runtime_mask(call_.problem, {operand->argument, md});
      // Whether these are asked for depends on the release and on the layout.
      const bool may_be_unused =
          name == "mean" || name == "variance" || call_.problem.recipe.is("conv_depthwise");
      line("{}const auto {}_md = {};", may_be_unused && md.is_open() ? "[[maybe_unused]] " : "", name,
           mask != 0         ? runtime_expression(operand->flat, mask)
           : operand->packed ? base_expression({md.dtype, md.dims})
                             : md_expression(*operand));
      words_[name] = name + "_md";
      if (operand->argument == Argument::multiple_src) sources.push_back(name + "_md");
    }
    if (!sources.empty()) line("const std::vector<memory::desc> srcs = {{{}}};", fmt::join(sources, ", "));
  }

  // Numbers stand in the call itself, and lists are declared before it.
  void declare_parameters() {
    static const std::map<std::string_view, std::string_view> spelled{
        {"stride", "strides"}, {"dilation", "dilates"}, {"pad", "padding_l"}, {"pad_end", "padding_r"}};
    std::vector<std::string> flags, window, declarations;
    for (const dnn::Named& parameter : kind_.parameters) {
      const std::string name(spelled.contains(parameter.name) ? spelled.at(parameter.name) : parameter.name);
      const dnn::Parameter& value = recipe_[parameter.name];
      if (const auto* integer = std::get_if<Index>(&value)) words_[name] = std::to_string(*integer);
      if (const auto* real = std::get_if<float>(&value)) words_.emplace(name, float_literal(*real));
      if (const auto* dims = std::get_if<Shape>(&value)) {
        window.push_back(name);
        declarations.push_back(fmt::format("{} = {}", name, dims_literal(*dims)));
      }
      if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
        std::vector<std::string> literals;
        std::transform(reals->begin(), reals->end(), std::back_inserter(literals), float_literal);
        line("const std::vector<float> {} = {{{}}};", name, fmt::join(literals, ", "));
      }
    }
    if (!window.empty()) line("const memory::dims {};", fmt::join(declarations, ", "));
    if (recipe_.algorithm.starts_with("eltwise_")) {
      const auto [alpha, beta] =
          dnn::eltwise_parameters(recipe_.algorithm, recipe_.real("alpha"), recipe_.real("beta"));
      words_["alpha"] = float_literal(alpha);
      words_["beta"] = float_literal(beta);
    }
    const auto [global_stats, scale, shift, rms] = flags_of(call_.problem);
    if (global_stats) flags.emplace_back("normalization_flags::use_global_stats");
    if (scale) flags.emplace_back("normalization_flags::use_scale");
    if (shift) flags.emplace_back("normalization_flags::use_shift");
    if (rms) flags.emplace_back("normalization_flags::rms_norm");
    if (fuses_relu(recipe_)) flags.emplace_back("normalization_flags::fuse_norm_relu");
    const auto has = [&](Argument argument) { return call_.problem.find(argument) != nullptr; };
    words_["diff_bias"] = has(Argument::diff_bias) ? "diff_bias_md, " : "";
    words_["statistics"] = !kind_.forward.empty()    ? ""
                           : has(Argument::mean)     ? "mean_md, "
                           : has(Argument::variance) ? "variance_md, "
                                                     : "";
    if (recipe_.is("conv_depthwise")) {
      const Desc middle = before_depthwise(call_.problem);
      words_["middle"] = base_expression(middle) + derivations_of(middle);
    }
    words_["bias"] = call_.problem.find(Argument::bias) != nullptr ? "bias_md, " : "";
    const bool has_narrow_scale =
        scale && call_.problem.find(Argument::scale)->desc.dtype != core::DType::f32;
    words_["scale_type"] = has_narrow_scale ? "scale_md.get_data_type(), " : "";
    words_.insert(
        {{"prop", fmt::format("prop_kind::{}", !kind_.forward.empty() ? "backward"
                                               : recipe_.training     ? "forward_training"
                                                                      : "forward_inference")},
         {"algorithm", "algorithm::" + recipe_.algorithm},
         {"flags", flags.empty() ? "normalization_flags::none" : fmt::to_string(fmt::join(flags, " | "))},
         {"window", fmt::to_string(fmt::join(window, ", "))}});
  }

  // The forward problem of a gradient has the same descriptors in other roles.
  Words hint_words() const {
    Words words = words_;
    words["prop"] = "prop_kind::forward_training";
    const dnn::Problem hint = *forward_of(call_.problem);
    for (const auto& [forward, own] : hint_arguments(call_.problem)) {
      const Desc& desc = hint.find(forward)->desc;
      words[std::string(name_of(forward))] = desc == call_.problem.find(own)->desc
                                                 ? words_.at(std::string(name_of(own)))
                                                 : base_expression(desc);
    }
    return words;
  }

  std::string creation(const Kind& kind, const Words& words, bool old, const char* name) const {
    const char* hint = kind.forward.empty() ? "" : ", hint";
    const std::string_view type = old && !kind.cpp.type_2.empty() ? kind.cpp.type_2 : kind.cpp.type;
    const std::string parameters =
        filled(old && !kind.cpp.parameters_2.empty() ? kind.cpp.parameters_2 : kind.cpp.parameters, words);
    // A gradient's post-ops are no part of its hint.
    const std::string attr = &kind != &kind_ && !call_.problem.posts.empty() ? "user_scratchpad()" : "attr";
    std::string all = fmt::format("eng, {}{}, {}", parameters, hint, attr);
    if (old && (kind.name == "sum" || kind.name == "concat")) {
      all = parameters + ", eng, attr";
    } else if (old && kind.name != "reorder") {
      all = fmt::format("{}::desc({}), {}{}", type, parameters,
                        kind.name == "shuffle" ? "eng, " + attr : attr + ", eng", hint);
    }
    return fmt::format("  auto {} = {}::primitive_desc({});\n", name, type, all);
  }

  void create() {
    const Operand& out = call_.output();
    std::string old_lines, new_lines;
    if (!kind_.forward.empty()) {
      old_lines = creation(dnn::kind_named(kind_.forward), hint_words(), true, "hint");
      new_lines = creation(dnn::kind_named(kind_.forward), hint_words(), false, "hint");
    }
    // A gradient of the scale or the shift has the source's too, which nobody asked for.
    Words words = words_;
    words.emplace("diff_src", "diff_dst_md");
    words.emplace("diff_weights", "weights_md");
    old_lines += creation(kind_, words, true, "pd");
    new_lines += creation(kind_, words, false, "pd");
    if (!kind_.cpp.parameters_2.empty() &&
        (out.argument == Argument::dst || out.argument == Argument::diff_src)) {
      old_lines += fmt::format(
          "  if (pd.{0}_desc(){1} != {0}_md{1})\n"
          "    throw error(dnnl_unimplemented, \"oneDNN 2 takes no separate {0} descriptor\");\n",
          name_of(out.argument), out.desc.is_open() ? ".data_type()" : "");
    }
    text_ += first_release(call_.problem) >= "3.0" ? new_lines : by_release(old_lines, new_lines);
    for (int i = 0; i < recipe_.passed_over(); ++i)
      line("if (!pd.next_impl()) throw error(dnnl_unimplemented, \"there is no later implementation\");");
    for (const Operand& one : call_.outputs()) {
      if (one.desc.is_open())
        declare(one.buffer, fmt::format("pd.query_md(query::exec_arg_md, {})", macro_of(one.argument)));
    }
    text_ += '\n';
  }

  std::string memory_expression(const Named& named) const {
    const Operand& operand = *named.operand;
    const std::string buffer = variable(operand.buffer);
    const std::string& data = pointers_[&operand - call_.operands.data()];
    if (operand.packed)
      return fmt::format("reordered(memory({}, eng, {}), pd.weights_desc())", md_expression(operand), data);
    if (operand.argument == Argument::dw_weights)
      return fmt::format("reordered(memory(dw_weights_md, eng, {}), pd.query_md(query::exec_arg_md, {}))",
                         data, named.argument);
    const bool is_announced = runtime_mask(call_.problem, {operand.argument, operand.desc}) == 0;
    return fmt::format("memory({}, eng, {})",
                       operand.desc.is_open() ? buffer + ".md"
                       : is_announced         ? named.name + "_md"
                                              : md_expression(operand),
                       data);
  }

  void execute() {
    line("std::unordered_map<int, memory> args;");
    for (const Named& named : operands_) {
      // A pooling's gradient knows the source only through its hint.
      if (!recipe_.is("pool_grad") || named.name != "src")
        line("args[{}] = {};", named.argument, memory_expression(named));
    }
    text_ += attribute_arguments(call_.problem, pointers_);
    if (call_.operands[0].desc.compensation)
      line("{};", compensation_call(call_.operands[0], names_[call_.operands[0].buffer], false));
    if (reads_workspace(recipe_)) {
      line("args[DNNL_ARG_WORKSPACE] = fresh(\"the workspace\", hint.workspace_desc());");
      line("run(hint, {{{{DNNL_ARG_SRC, {}}}, {{DNNL_ARG_WORKSPACE, args[DNNL_ARG_WORKSPACE]}},",
           memory_expression(operands_[0]));
      for (const Argument given : {Argument::scale, Argument::shift}) {
        if (call_.problem.find(given) != nullptr) line("    {{{0}, args[{0}]}},", macro_of(given));
      }
      for (const Argument own : {Argument::mean, Argument::variance}) {
        if (fuses_relu(recipe_))
          line("    {{{}, fresh(\"a statistic\", hint.{}_desc())}},", macro_of(own), name_of(own));
      }
      line("    {{DNNL_ARG_DST, fresh(\"the forward result\", hint.dst_desc())}}}});");
    }
    if (recipe_.training) {
      line("if (const auto md = pd.query_md(query::workspace_md); md.get_size())");
      line("  args[DNNL_ARG_WORKSPACE] = fresh(\"the workspace\", md);");
    }
    for (const Argument spare : spare_arguments(call_.problem)) {
      line("if (const auto md = pd.query_md(query::exec_arg_md, {}); md.get_size())", macro_of(spare));
      line("  args[{}] = fresh(\"an argument of no interest\", md);", macro_of(spare));
    }
    line("run(pd, args);\n");
  }

  const ReproducerInput& call_;
  const Frame& frame_;
  const dnn::Recipe& recipe_;
  const Kind& kind_;
  std::vector<std::string> names_;  // of the buffers, fit for an identifier
  std::vector<Named> operands_;
  Words words_;
  std::vector<std::string> pointers_;  // to each operand, attributes included
  std::string text_;
};

}  // namespace

std::string type_of(const Desc& md) {
  static const std::map<std::string_view, std::string_view> built_in{
      {"f32", "float"}, {"s32", "int32_t"}, {"s8", "int8_t"}, {"u8", "uint8_t"}};
  const auto found = built_in.find(name_of(md.dtype));
  return std::string(found != built_in.end() ? found->second : name_of(md.dtype));
}

std::string compensation_call(const Operand& operand, const std::string& name, bool checks) {
  const Desc& md = operand.desc;
  Shape padded = md.dims;
  for (std::size_t axis = 0; axis < padded.size(); ++axis) {
    const Index block = md.layout->block_of(axis);
    padded[axis] = (padded[axis] + block - 1) / block * block;
  }
  return fmt::format("compensate({}, {}, {}, {}, {})", "t_" + name, dims_literal(padded),
                     md.compensation.for_signed_source, md.compensation.for_zero_point, checks);
}

std::string call_lines(const ReproducerInput& call, const Frame& frame) { return Writer(call, frame).body(); }

std::string where_offered(const dnn::Problem& problem, const std::string& lines) {
  const Release since = first_release(problem);
  if (since == always) return '\n' + lines;
  return fmt::format(
      "#if DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR < {}\n"
      "  throw error(dnnl_unimplemented, \"the release is too old for this\");\n#else\n{}#endif\n",
      since.numbers[0] * 100 + since.numbers[1], lines);
}

}  // namespace layoutfuzz::repro
