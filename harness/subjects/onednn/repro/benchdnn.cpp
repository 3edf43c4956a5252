// A kind's row spells its benchdnn line as the driver, then words, then the problem. A word is a flag, or the
// name of a function here that adds some. In flags and in the problem, braces hold a parameter or one of the
// parts here.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "core/problem/attributes.hpp"
#include "core/problem/split.hpp"
#include "harness/subjects/onednn/repro/benchdnn_attributes.hpp"
#include "harness/subjects/onednn/repro/benchdnn_operands.hpp"
#include "harness/subjects/onednn/repro/literals.hpp"

namespace layoutfuzz::repro {
namespace {

using namespace benchdnn;
using dnn::Argument;

// Spells one input, with the flags of a release.
class Command {
 public:
  Command(const ReproducerInput& context, Release release)
      : context_(context), recipe_(context.problem.recipe), release_(release) {}

  std::string text() && {
    static const std::map<std::string_view, void (Command::*)()> adders{
        {"algorithm", &Command::algorithm},
        {"binary", &Command::binary},
        {"concat", &Command::concat},
        {"direction", &Command::direction},
        {"eltwise", &Command::eltwise},
        {"in_place", &Command::in_place},
        {"matmul", &Command::matmul},
        {"normalization", &Command::normalization},
        {"own_epsilon", &Command::own_epsilon},
        {"paired", &Command::paired},
        {"pool", &Command::pool},
        {"prelu", &Command::prelu},
        {"product", &Command::product},
        {"reduction", &Command::reduction},
        {"reorder", &Command::reorder},
        {"shared", &Command::one_for_all},
        {"softmax", &Command::softmax},
        {"sum", &Command::sum},
        {"tag_of_source", &Command::tag_of_source},
        {"two_tags", &Command::two_tags},
        {"two_types", &Command::two_types}};
    if (recipe_.kind->is_pattern) lacks("way to give a graph on its command line");
    if (recipe_.kind->is_routine)
      lacks(recipe_.is("gemm") ? "driver for the GEMM functions"
                               : "way to give a recurrent network these numbers");
    if (recipe_.is("conv_depthwise")) lacks("way to give a depthwise post-op these operands");
    const std::vector<std::string_view> words = dnn::split(recipe_.kind->benchdnn, ' ');
    for (const Operand& operand : context_.operands) {
      if (operand.desc.compensation) lacks("way to give compensation for any layout");
      if (operand.origin != 0) lacks("sub-memory offsets");
      if (count(operand.flat.dims) == 0) lacks("general way to give dims of 0");
    }
    if (recipe_.passed_over() > 0) lacks("way to pass over a number of implementations");
    for (const std::string_view word : std::span(words).subspan(1, words.size() - 2)) {
      if (word.starts_with("--")) {
        flags_ += " " + filled(word);
      } else {
        (this->*adders.at(word))();
      }
    }
    if (release_ >= "3.4" || !recipe_.is("reduction")) flag("attr-scratchpad", recipe_.mode("scratchpad"));
    flags_ += attribute_flags(context_, release_);
    const std::string problem = filled(words.back());
    if (recipe_.is("select") || std::ranges::any_of(context_.problem.posts, &dnn::Post::is_select))
      notes_.emplace_back("lays out the condition itself");
    for (const Operand& operand : context_.operands) {
      if (operand.packed && !operand.desc.layout->is_row_major())
        notes_.emplace_back("packs the weights from a row-major array of its own");
    }
    return fmt::format("benchdnn{} --{}{} {}{}{}\n",
                       has_usual_tags(context_) ? "" : " --allow-enum-tags-only=0", words[0], flags_, problem,
                       notes_.empty() ? "" : "  # benchdnn ", fmt::join(notes_, ", and "));
  }

 private:
  // The operands

  Operands inputs() const {
    Operands operands = all();
    operands.resize(operands.size() - context_.outputs().size());
    return operands;
  }

  Operands all() const {
    Operands operands;
    for (const Operand& operand : context_.operands) {
      if (operand.argument != Argument::post && !operand.attribute) operands.push_back(&operand);
    }
    return operands;
  }

  // The condition of a select is the driver's own.
  Operands listed_inputs() const {
    Operands operands = inputs();
    if (recipe_.is("select")) operands.pop_back();
    return operands;
  }

  // Those of these arguments that the problem has, each or its gradient.
  Operands named(std::initializer_list<std::string> arguments) const {
    Operands operands;
    for (const std::string& name : arguments) {
      for (const std::string& own : {name, "diff_" + name, "multiple_" + name}) {
        for (const Operand& operand : context_.operands) {
          if (name_of(operand.argument) == own && !operand.attribute) operands.push_back(&operand);
        }
      }
    }
    return operands;
  }

  const Operand& src() const { return *named({"src"})[0]; }
  const Operand& weights() const { return *named({"weights"})[0]; }
  const Operand& dst() const { return *named({"dst"})[0]; }
  const Operand* bias() const { return named({"bias"}).empty() ? nullptr : named({"bias"})[0]; }

  bool is_in_place() const {
    const Operands read = inputs();
    return std::any_of(read.begin(), read.end(), [&](const Operand* input) {
      return input->buffer == context_.output().buffer && input->offset == context_.output().offset;
    });
  }

  static void check_dense(const Operand& x) {
    if (!x.flat.is_open() && !is_row_major(tag_of(x)))
      lacks(fmt::format("flag for the layout of the {}", name_of(x.argument)));
  }

  // The parts of a problem

  std::string filled(std::string_view pattern) {
    std::string text;
    for (const std::string_view piece : dnn::split(pattern, '}')) {
      const std::size_t brace = piece.find('{');
      text += piece.substr(0, brace);
      if (brace != std::string_view::npos) text += part(piece.substr(brace + 1));
    }
    return text;
  }

  std::string part(std::string_view name) {
    if (name == "dims") return dims_of(src());
    if (name == "input_dims") return each(listed_inputs(), dims_of);
    if (name == "weight_dims") return dims_of(weights());
    if (name == "result_dims") return dims_of(dst());
    if (name == "image") return image_of(src());
    if (name == "channels") return std::to_string(dst().flat.dims[1]);
    if (name == "result") return spatial('o', dst().flat.dims, 2);
    if (name == "window") return window();
    if (name == "convolution") {
      const Shape& w = weights().flat.dims;
      return (w.size() > dst().flat.dims.size() ? fmt::format("g{}", w[0]) : "") +
             filled("{image}_oc{channels}{result}_{window}");
    }
    return std::holds_alternative<Index>(recipe_[name]) ? std::to_string(recipe_.integer(name))
                                                        : fmt::to_string(recipe_.real(name));
  }

  std::string window() {
    const bool transposed = recipe_.kind->name.starts_with("deconv");
    const Shape &wide = (transposed ? dst() : src()).flat.dims,
                &narrow = (transposed ? src() : dst()).flat.dims;
    const Shape kernel = kernel_of(context_.problem);
    const Shape &stride = recipe_.dims("stride"), &dilation = recipe_.dims("dilation"),
                &pad = recipe_.dims("pad");
    Shape derived;
    for (std::size_t i = 0; i < kernel.size(); ++i)
      derived.push_back((narrow[i + 2] - 1) * stride[i] + (kernel[i] - 1) * (dilation[i] + 1) + 1 -
                        wide[i + 2] - pad[i]);
    if (derived != recipe_.dims("pad_end")) {
      notes_.push_back(fmt::format("derives the right padding: {}, not {}", fmt::join(derived, "x"),
                                   print(recipe_.dims("pad_end"))));
    }
    return fmt::format("{}_{}_{}_{}", spatial('k', kernel), spatial('s', stride), spatial('p', pad),
                       spatial('d', dilation));
  }

  // Flags that several drivers have

  void flag(std::string_view name, std::string_view value) { flags_ += fmt::format(" --{}={}", name, value); }

  [[noreturn]] void lacks_here(const std::string& what) const {
    lacks(fmt::format("{} in {}.{}", what, release_.numbers[0], release_.numbers[1]));
  }

  void algorithm() {
    static const std::map<std::string_view, std::string_view> names{
        {"pooling_avg_exclude_padding", "avg_np"}, {"pooling_avg_include_padding", "avg_p"},
        {"softmax_accurate", "SOFTMAX"},           {"softmax_log", "LOGSOFTMAX"},
        {"lrn_across_channels", "ACROSS"},         {"lrn_within_channel", "WITHIN"}};
    const std::string& own = recipe_.algorithm;
    const std::string rest = own.substr(own.find('_') + 1);
    flag("alg", names.contains(own)          ? std::string(names.at(own))
                : own.starts_with("binary_") ? upper_case(rest)
                                             : rest);
  }

  void direction() {
    const Argument out = context_.output().argument;
    // Any gradient of a normalization comes from the primitive that gives them all.
    const bool gives_all = recipe_.kind->outputs[0] == Argument::diff_src && recipe_.kind->outputs.size() > 1;
    flag("dir", out == Argument::dst        ? (recipe_.training ? "FWD_D" : "FWD_I")
                : gives_all                 ? "BWD_DW"
                : out == Argument::diff_src ? "BWD_D"
                                            : "BWD_W");
  }

  void in_place() {
    if (is_in_place()) flag("inplace", "true");
  }

  void one_for_all() {
    flag("dt", shared(named({"src", "dst"}), type_of));
    flag("tag", shared(named({"src", "dst"}), tag_of));
  }

  void paired() {
    if (release_ < "2.7") return one_for_all();
    flag("dt", each(named({"src", "dst"}), type_of));
    flag("tag", each(named({"src", "dst"}), tag_of));
  }

  void two_types() {
    flag("sdt", shared(named({"src"}), type_of));
    flag("ddt", shared(named({"dst"}), type_of));
  }

  void two_tags() { layouts(all(), {"stag", "dtag"}, never); }

  // oneDNN lays the result out like the source, whose dims of 1 may make it take the tag for another.
  void tag_of_source() {
    flag("tag", shared(all(), tag_of));
    const Shape& dims = context_.operands[0].flat.dims;
    if (!context_.output().flat.is_open() && std::count(dims.begin(), dims.end(), 1) > 0)
      notes_.emplace_back("leaves the result's layout to oneDNN");
  }

  // A tag for each operand, or else its strides, from the release on in which the driver takes them.
  void layouts(const Operands& operands, std::initializer_list<const char*> names, Release strides_since) {
    std::vector<std::string> strides;
    bool strided = false;
    for (const char* name : names) {
      const Operand& x = *operands[strides.size()];
      const bool by_strides = release_ >= strides_since && has_no_tag(x);
      if (!by_strides) flag(name, tag_of(x));
      strides.push_back(by_strides ? strides_of(x) : "");
      strided = strided || by_strides;
    }
    if (strided) flag("strides", fmt::to_string(fmt::join(strides, ":")));
  }

  // The types of a product. Before `since`, only some combinations have a name.
  void product_types(Release since) {
    static const std::set<std::string> configurations{
        "f32",       "f16",       "bf16bf16bf16", "bf16bf16f32", "bf16f32bf16", "f32bf16bf16", "f16f16f32",
        "f16f32f16", "f32f16f16", "s8s8bf16",     "s8s8f32",     "s8s8s32",     "s8s8s8",      "s8s8u8",
        "u8s8bf16",  "u8s8f32",   "u8s8s32",      "u8s8s8",      "u8s8u8"};
    std::string types = each({&src(), &weights(), &dst()}, type_of);
    if (release_ >= since) return flag("dt", types);
    std::erase(types, ':');
    if (types == "f32f32f32" || types == "f16f16f16") types.resize(3);
    if (!configurations.contains(types)) lacks_here("configuration " + types);
    flag("cfg", types);
  }

  void normalization() {
    for (const Operand* x : named({"scale", "shift", "mean", "variance"})) check_dense(*x);
    const auto [global_stats, scale, shift, rms] = flags_of(context_.problem);
    if (scale && type_of(*named({"scale"})[0]) != "f32") flag("ss_dt", type_of(*named({"scale"})[0]));
    if (global_stats || scale || shift || rms || fuses_relu(recipe_))
      flag("flags", fmt::format("{}{}{}{}{}", global_stats ? "G" : "", scale ? "C" : "", shift ? "H" : "",
                                rms ? "M" : "", fuses_relu(recipe_) ? "R" : ""));
  }

  void own_epsilon() {
    notes_.push_back(fmt::format("takes an epsilon of its own, not {}", recipe_.real("epsilon")));
  }

  void sources(const std::string& types) {
    flag("sdt", types);
    flag("ddt", type_of(dst()));
    flag("stag", each(inputs(), tag_of));
    // With the tag `undef`, the result would have the type of the first source.
    flag("dtag", tag_of(dst()));
  }

  // The flags of one driver each

  void reorder() {
    layouts(all(), {"stag", "dtag"}, "3.4");
    const float scale = recipe_.real("scale");
    const Index zero_point = recipe_.integer("zero_point");
    const char* at_run_time = release_ >= "3.0" && release_ < "3.1" ? "\\*" : "";
    if (scale < 0) lacks("negative scales");
    if (const int mask = runtime_mask(context_.problem, context_.problem.inputs[0]))
      flag("runtime-dim-mask", std::to_string(mask));
    if (scale != 1 && release_ < "3.0") flag("attr-oscale", fmt::format("common:{}", scale));
    if (scale != 1 && release_ >= "3.0")
      flag("attr-scales", fmt::format("src:common:{}{}", scale, at_run_time));
    if (zero_point != 0) flag("attr-zero-points", fmt::format("src:common:{}{}", zero_point, at_run_time));
  }

  void reduction() {
    algorithm();
    if (!recipe_.algorithm.starts_with("reduction_norm")) return;
    flag("p", fmt::to_string(recipe_.real("p")));
    flag("eps", fmt::to_string(recipe_.real("eps")));
  }

  void sum() {
    if (is_in_place()) lacks("documented flag for a sum in place");
    sources(each(inputs(), type_of));
    flag("scales", fmt::to_string(fmt::join(recipe_.reals("scales"), ":")));
  }

  void concat() { sources(shared(inputs(), type_of)); }

  void binary() {
    const std::vector<dnn::Post>& posts = context_.problem.posts;
    if (std::any_of(posts.begin(), posts.end(), [](const dnn::Post& post) { return post.is_sum(); }) &&
        (is_in_place() || src().flat.dims != dst().flat.dims))
      lacks("sum post-op in place, or with a first operand that is broadcast");
    flag("sdt", each(listed_inputs(), type_of));
    flag("ddt", type_of(dst()));
    if (release_ >= "3.11" && recipe_.is("binary") &&
        (has_no_tag(src()) || has_no_tag(*inputs()[1]) || has_no_tag(dst()))) {
      flag("strides", each(all(), strides_of));
    } else {
      flag("stag", each(listed_inputs(), tag_of));
      flag("dtag", tag_of(dst()));
    }
    algorithm();
  }

  void eltwise() {
    if (recipe_.is("eltwise_grad") && is_in_place()) lacks("gradient of this function in place");
    const auto [alpha, beta] =
        dnn::eltwise_parameters(recipe_.algorithm, recipe_.real("alpha"), recipe_.real("beta"));
    flag("alpha", fmt::to_string(alpha));
    flag("beta", fmt::to_string(beta));
  }

  // Before 3.8 the direction says whether there is a bias, whose type follows from the others.
  void product() {
    if (bias() != nullptr) check_dense(*bias());
    if (bias() != nullptr && release_ < "3.8") {
      const bool like_weights =
          !core::is_int8(weights().flat.dtype) && (release_ >= "3.2" || type_of(dst()) != "f32");
      if (type_of(*bias()) != (like_weights ? type_of(weights()) : "f32"))
        lacks_here("flag for the type of this driver's bias");
      flag("dir", recipe_.kind->forward.empty() ? "FWD_B" : "BWD_WB");
    } else {
      direction();
      if (bias() != nullptr) flag("bia-dt", type_of(*bias()));
    }
    product_types("3.2");
    const bool takes_strides = recipe_.kind->name.starts_with("conv");
    layouts({&src(), &weights(), &dst()}, {"stag", "wtag", "dtag"}, takes_strides ? "3.6" : never);
  }

  void matmul() {
    product_types("2.7");
    layouts({&src(), &weights(), &dst()}, {"stag", "wtag", "dtag"}, always);
    const dnn::Problem& problem = context_.problem;
    if (recipe_.mode("runtime") != "none")
      flag("runtime_dims_masks", fmt::format("{}:{}", runtime_mask(problem, problem.inputs[0]),
                                             runtime_mask(problem, problem.inputs[1])));
    if (bias() == nullptr) return;
    check_dense(*bias());
    flag(release_ < "3.8" ? "bia_dt" : "bia-dt", type_of(*bias()));
    flag("bia_mask", std::to_string(mask_of(*bias())));
  }

  void pool() {
    const bool named_types = release_ < "3.2";
    const std::string from = shared(named({"src"}), type_of), to = type_of(dst());
    flag(named_types ? "cfg" : "dt", from == to ? from : from + (named_types ? "" : ":") + to);
    tag_of_source();
    algorithm();
  }

  void softmax() {
    flag("stag", tag_of(src()));
    flag("dtag", shared(recipe_.is("softmax_grad") ? all() : named({"dst"}), tag_of));
    algorithm();
  }

  void prelu() {
    flag("sdt", shared(named({"src", "dst"}), type_of) + ':' + type_of(weights()));
    flag("stag", shared(named({"src", "dst"}), tag_of) + ':' + tag_of(weights()));
  }

  const ReproducerInput& context_;
  const dnn::Recipe& recipe_;
  Release release_;
  std::string flags_;
  std::vector<std::string> notes_;  // how benchdnn's problem differs all the same
};

}  // namespace

std::string as_benchdnn(const ReproducerInput& context, const Occasion& occasion) {
  std::string text;
  for (const auto& [name, value] : pins_of(occasion)) text += fmt::format("{}={} ", name, value);
  return text + Command(context, Release(occasion.platform.onednn)).text();
}

}  // namespace layoutfuzz::repro
