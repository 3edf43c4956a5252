#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "reports/repro/benchdnn_operands.hpp"
#include "reports/repro/kinds.hpp"
#include "reports/repro/literals.hpp"
#include "reports/repro/print.hpp"

namespace layoutfuzz::repro {
namespace {

using namespace benchdnn;

// Spells one transcript, with the flags of 2.6 if `old`.
class Command {
 public:
  Command(const Transcript& call, bool old) : call_(call), old_(old) {}

  std::string text() && {
    using Driver = std::pair<const char*, void (Command::*)()>;
    static const std::map<std::string, Driver> drivers{{"reorder", {"reorder", &Command::reorder}},
                                                       {"sum", {"sum", &Command::sum}},
                                                       {"concat", {"concat", &Command::concat}},
                                                       {"binary", {"binary", &Command::binary}},
                                                       {"eltwise", {"eltwise", &Command::eltwise}},
                                                       {"conv", {"conv", &Command::conv}},
                                                       {"deconv", {"deconv", &Command::conv}},
                                                       {"dense", {"ip", &Command::dense}},
                                                       {"matmul", {"matmul", &Command::matmul}},
                                                       {"pool", {"pool", &Command::pool}},
                                                       {"softmax", {"softmax", &Command::softmax}},
                                                       {"reduction", {"reduction", &Command::reduction}},
                                                       {"batch_norm", {"bnorm", &Command::batch_norm}},
                                                       {"layer_norm", {"lnorm", &Command::layer_norm}},
                                                       {"lrn", {"lrn", &Command::lrn}},
                                                       {"prelu", {"prelu", &Command::prelu}},
                                                       {"resample", {"resampling", &Command::resample}},
                                                       {"shuffle", {"shuffle", &Command::shuffle}}};
    const auto& [driver, spell] = drivers.at(call_.kind.substr(0, call_.kind.find("_grad")));
    for (const Operand* operand : all()) check(*operand);
    (this->*spell)();
    if (!old_ || call_.kind != "reduction") flag("attr-scratchpad", "user");
    add_posts();
    for (const Operand* operand : all()) {
      if (operand->packed && !is_row_major(operand->descriptor.tag))
        notes_.emplace_back("packs the weights from a row-major array of its own");
    }
    return fmt::format("benchdnn{} --{}{} {}{}{}\n", has_usual_tags(call_) ? "" : " --allow-enum-tags-only=0",
                       driver, flags_, problem_, notes_.empty() ? "" : "  # benchdnn ",
                       fmt::join(notes_, ", and "));
  }

 private:
  static void check(const Operand& x) {
    if (x.origin != 0) lacks("sub-memory offsets");
    if (count(x.flat.dims) == 0) lacks("general way to give dims of 0");
  }

  void flag(std::string_view name, std::string_view value) { flags_ += fmt::format(" --{}={}", name, value); }

  Operands inputs() const {
    Operands operands;
    for (const Operand& input : call_.inputs) operands.push_back(&input);
    return operands;
  }

  Operands all() const {
    Operands operands = inputs();
    operands.push_back(&call_.output);
    return operands;
  }

  // Those of these arguments that the call has, each or its gradient.
  Operands named(std::initializer_list<std::string> arguments) const {
    Operands operands;
    for (const std::string& argument : arguments) {
      for (const Operand* operand : {call_.find(argument), call_.find("diff_" + argument)}) {
        if (operand != nullptr) operands.push_back(operand);
      }
    }
    return operands;
  }

  const Operand& src() const { return *named({"src"})[0]; }
  const Operand& weights() const { return *named({"weights"})[0]; }
  const Operand& dst() const { return *named({"dst"})[0]; }
  std::string algorithm() const { return call_.algorithm.substr(call_.algorithm.find('_') + 1); }

  void add_direction(const char* forward = "FWD_I") {
    const std::string& out = call_.output.argument;
    // Any gradient of a normalization comes from the primitive that gives them all.
    flag("dir", out == "dst"                      ? forward
                : call_.kind == "batch_norm_grad" ? "BWD_DW"
                : out == "diff_src"               ? "BWD_D"
                                                  : "BWD_W");
  }

  bool is_in_place() const {
    return std::any_of(call_.inputs.begin(), call_.inputs.end(), [&](const Operand& input) {
      return input.buffer == call_.output.buffer && input.offset == call_.output.offset;
    });
  }

  void add_in_place() {
    if (is_in_place()) flag("inplace", "true");
  }

  void add_shared(const Operands& operands) {
    flag("dt", shared(operands, type_of));
    flag("tag", shared(operands, tag_of));
  }

  // oneDNN lays the result out like the source, whose dims of 1 may make it take the tag for another.
  void add_tag_of_source() {
    flag("tag", shared(all(), tag_of));
    const Shape& dims = call_.inputs[0].flat.dims;
    if (!call_.output.flat.is_open() && std::count(dims.begin(), dims.end(), 1) > 0)
      notes_.emplace_back("leaves the result's layout to oneDNN");
  }

  // A tag for each operand, or else its strides if the driver takes them.
  void add_layouts(const Operands& operands, std::initializer_list<const char*> names, bool takes_strides) {
    std::vector<std::string> strides;
    bool strided = false;
    for (const char* name : names) {
      const Operand& x = *operands[strides.size()];
      const bool by_strides = takes_strides && !x.packed && x.flat.tag.empty();
      if (!by_strides) flag(name, tag_of(x));
      strides.push_back(by_strides ? strides_of(x) : "");
      strided = strided || by_strides;
    }
    if (strided) flag("strides", fmt::to_string(fmt::join(strides, ":")));
  }

  // The types of a convolution, an inner product or a matmul. 2.6 has names for some combinations.
  void add_types() {
    static const std::set<std::string> configurations{
        "f32",      "bf16bf16bf16", "bf16bf16f32", "bf16f32bf16", "f32bf16bf16",
        "s8s8bf16", "s8s8f32",      "s8s8s32",     "s8s8s8",      "s8s8u8",
        "u8s8bf16", "u8s8f32",      "u8s8s32",     "u8s8s8",      "u8s8u8"};
    std::string types = each({&src(), &weights(), &dst()}, type_of);
    if (!old_) return flag("dt", types);
    std::erase(types, ':');
    if (types == "f32f32f32") types = "f32";
    if (!configurations.contains(types)) lacks("configuration " + types + " in 2.6");
    flag("cfg", types);
  }

  static void check_dense(const Operand& x) {
    if (!is_row_major(tag_of(x)) && !x.flat.is_open()) lacks("flag for the layout of the " + x.argument);
  }

  // In 2.6 the direction says whether there is a bias, and the configuration says its type.
  void add_direction_and_bias() {
    const Operand* bias = call_.find("bias");
    add_direction(old_ && bias != nullptr ? "FWD_B" : "FWD_I");
    if (bias == nullptr) return;
    check_dense(*bias);
    if (!old_) return flag("bia-dt", type_of(*bias));
    if (type_of(*bias) != (each({&src(), &dst()}, type_of) == "bf16:bf16" ? "bf16" : "f32"))
      lacks("flag for the type of this driver's bias in 2.6");
  }

  // The end of a descriptor, from the kernel on.
  std::string window(const Shape& kernel) {
    const bool transposed = call_.kind == "deconv";
    const Shape &wide = (transposed ? dst() : src()).flat.dims,
                &narrow = (transposed ? src() : dst()).flat.dims;
    Shape derived;
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      derived.push_back((narrow[i + 2] - 1) * call_.stride[i] + (kernel[i] - 1) * (call_.dilation[i] + 1) +
                        1 - wide[i + 2] - call_.pad[i]);
    }
    if (derived != call_.pad_end)
      notes_.push_back(fmt::format("derives the right padding: {}, not {}", fmt::join(derived, "x"),
                                   print(call_.pad_end)));
    return fmt::format("{}_{}_{}_{}", spatial('k', kernel), spatial('s', call_.stride),
                       spatial('p', call_.pad), spatial('d', call_.dilation));
  }

  std::string broadcast_of(const Operand& x) const {
    static const std::vector<std::pair<int, const char*>> policies{
        {0, "common"},    {-1, "per_tensor"}, {1, "per_dim_0"},  {2, "per_dim_1"},   {4, "per_dim_2"},
        {8, "per_dim_3"}, {3, "per_dim_01"},  {9, "per_dim_03"}, {12, "per_dim_23"}, {13, "per_dim_023"}};
    if (!old_) return std::to_string(mask_of(x));
    for (const auto& [mask, policy] : policies) {
      if ((mask & mask_of(call_.output)) == mask_of(x)) return policy;
    }
    lacks("policy for the broadcast of a post-op's operand in 2.6");
  }

  void add_posts() {
    std::vector<std::string> posts;
    for (const Transcript::Post& post : call_.posts) {
      const std::string name = post.algorithm.substr(post.algorithm.find('_') + 1);
      const auto [alpha, beta] = eltwise_parameters(post.algorithm, post.alpha, post.beta);
      if (const std::optional<Operand>& x = post.operand) {
        check(*x);
        posts.push_back(fmt::format("{}:{}:{}:{}", name, type_of(*x), broadcast_of(*x), tag_of(*x)));
      } else {
        posts.push_back(name == "sum" ? fmt::format("sum:{}", alpha)
                                      : fmt::format("{}:{}:{}", name, alpha, beta));
      }
    }
    if (!posts.empty()) flag("attr-post-ops", fmt::to_string(fmt::join(posts, "+")));
  }

  void add_two_types() {
    flag("sdt", shared(named({"src"}), type_of));
    flag("ddt", shared(named({"dst"}), type_of));
  }

  void reorder() {
    add_two_types();
    add_layouts(all(), {"stag", "dtag"}, !old_);
    if (!call_.scales.empty() && call_.scales[0] < 0) lacks("negative scales");
    if (!call_.scales.empty() && call_.scales[0] != 1)
      flag(old_ ? "attr-oscale" : "attr-scales",
           fmt::format("{}common:{}", old_ ? "" : "src:", call_.scales[0]));
    if (call_.size != 0) flag("attr-zero-points", fmt::format("src:common:{}", call_.size));
    problem_ = dims_of(src());
  }

  void add_sources(const std::string& types) {
    flag("sdt", types);
    flag("ddt", type_of(dst()));
    flag("stag", each(inputs(), tag_of));
    flag("dtag", dst().flat.is_open() ? "undef" : tag_of(dst()));
  }

  void sum() {
    if (is_in_place()) lacks("documented flag for a sum in place");
    add_sources(each(inputs(), type_of));
    flag("scales", fmt::to_string(fmt::join(call_.scales, ":")));
    problem_ = dims_of(dst());
  }

  void concat() {
    add_sources(shared(inputs(), type_of));
    flag("axis", std::to_string(call_.axis));
    problem_ = each(inputs(), dims_of);
  }

  void binary() {
    const auto is_sum = [](const Transcript::Post& post) { return post.algorithm == "sum"; };
    if (std::any_of(call_.posts.begin(), call_.posts.end(), is_sum) &&
        (is_in_place() || call_.inputs[0].flat.dims != dst().flat.dims))
      lacks("sum post-op in place, or with a first operand that is broadcast");
    flag("sdt", each(inputs(), type_of));
    flag("ddt", type_of(dst()));
    if (!old_ &&
        (call_.inputs[0].flat.tag.empty() || call_.inputs[1].flat.tag.empty() || dst().flat.tag.empty())) {
      flag("strides", each(all(), strides_of));
    } else {
      flag("stag", each(inputs(), tag_of));
      flag("dtag", tag_of(dst()));
    }
    flag("alg", upper_case(algorithm()));
    add_in_place();
    problem_ = each(inputs(), dims_of);
  }

  void eltwise() {
    if (call_.kind == "eltwise_grad" && is_in_place()) lacks("gradient of this function in place");
    const auto [alpha, beta] = eltwise_parameters(call_.algorithm, call_.alpha, call_.beta);
    add_direction();
    add_shared(all());
    flag("alg", algorithm());
    flag("alpha", fmt::to_string(alpha));
    flag("beta", fmt::to_string(beta));
    add_in_place();
    problem_ = dims_of(src());
  }

  void conv() {
    add_direction_and_bias();
    add_types();
    add_layouts({&src(), &weights(), &dst()}, {"stag", "wtag", "dtag"}, !old_ && call_.kind != "deconv");
    const Shape &w = weights().flat.dims, &y = dst().flat.dims;
    problem_ =
        fmt::format("{}{}_oc{}{}_{}", w.size() > y.size() ? fmt::format("g{}", w[0]) : "", image_of(src()),
                    y[1], spatial('o', y, 2), window({w.end() - std::ssize(call_.stride), w.end()}));
  }

  void dense() {
    add_direction_and_bias();
    add_types();
    add_layouts({&src(), &weights(), &dst()}, {"stag", "wtag", "dtag"}, false);
    problem_ = fmt::format("{}oc{}", image_of(src()), dst().flat.dims[1]);
  }

  void matmul() {
    add_types();
    add_layouts({&src(), &weights(), &dst()}, {"stag", "wtag", "dtag"}, true);
    if (const Operand* bias = call_.find("bias")) {
      check_dense(*bias);
      flag(old_ ? "bia_dt" : "bia-dt", type_of(*bias));
      flag("bia_mask", std::to_string(mask_of(*bias)));
    }
    problem_ = each({&src(), &weights()}, dims_of);
  }

  void pool() {
    static const std::map<std::string, std::string> names{
        {"max", "max"}, {"avg_exclude_padding", "avg_np"}, {"avg_include_padding", "avg_p"}};
    add_direction();
    const std::string from = shared(named({"src"}), type_of), to = type_of(dst());
    flag(old_ ? "cfg" : "dt", from == to ? from : from + (old_ ? "" : ":") + to);
    add_tag_of_source();
    flag("alg", names.at(algorithm()));
    problem_ =
        fmt::format("{}_{}_{}", image_of(src()), spatial('o', dst().flat.dims, 2), window(call_.kernel));
  }

  void softmax() {
    add_direction();
    add_two_types();
    flag("stag", tag_of(src()));
    flag("dtag", shared(call_.kind == "softmax_grad" ? all() : named({"dst"}), tag_of));
    flag("alg", algorithm() == "log" ? "LOGSOFTMAX" : "SOFTMAX");
    flag("axis", std::to_string(call_.axis));
    add_in_place();
    problem_ = dims_of(src());
  }

  void reduction() {
    add_two_types();
    add_layouts(all(), {"stag", "dtag"}, false);
    flag("alg", algorithm());
    problem_ = each(all(), dims_of);
  }

  void add_normalization_flags() {
    static const std::map<std::string, char> letters{
        {"use_global_stats", 'G'}, {"use_scale", 'C'}, {"use_shift", 'H'}};
    for (const Operand* x : named({"scale", "shift", "mean", "variance"})) check_dense(*x);
    std::string flags;
    for (const std::string& name : call_.flags) flags += letters.at(name);
    if (!flags.empty()) flag("flags", flags);
    add_in_place();
  }

  void batch_norm() {
    add_direction();
    add_shared(named({"src", "dst"}));
    add_normalization_flags();
    problem_ = fmt::format("{}_eps{}", image_of(src()), call_.alpha);
  }

  void layer_norm() {
    add_direction();
    flag("dt", (old_ ? shared : each)(named({"src", "dst"}), type_of));
    flag("tag", (old_ ? shared : each)(named({"src", "dst"}), tag_of));
    add_normalization_flags();
    notes_.push_back(fmt::format("takes an epsilon of its own, not {}", call_.alpha));
    problem_ = dims_of(src());
  }

  void lrn() {
    add_direction();
    add_shared(all());
    flag("alg", algorithm() == "within_channel" ? "WITHIN" : "ACROSS");
    problem_ = fmt::format("{}_ls{}_alpha{}_beta{}_k{}", image_of(src()), call_.size, call_.alpha, call_.beta,
                           call_.k);
  }

  void prelu() {
    add_direction();
    flag("sdt", shared(named({"src", "dst"}), type_of) + ':' + type_of(weights()));
    flag("stag", shared(named({"src", "dst"}), tag_of) + ':' + tag_of(weights()));
    problem_ = each(inputs(), dims_of);
  }

  void resample() {
    add_direction();
    add_two_types();
    add_tag_of_source();
    flag("alg", algorithm());
    problem_ = fmt::format("{}_{}", image_of(src()), spatial('o', dst().flat.dims, 2));
  }

  void shuffle() {
    add_direction("FWD_D");  // benchdnn's reference takes any other direction for a gradient
    add_shared(all());
    flag("axis", std::to_string(call_.axis));
    flag("group", std::to_string(call_.size));
    problem_ = dims_of(src());
  }

  const Transcript& call_;
  bool old_;
  std::string flags_;
  std::string problem_;
  std::vector<std::string> notes_;  // how benchdnn's problem differs all the same
};

}  // namespace

std::string as_benchdnn(const Transcript& call, const Occasion& occasion) {
  const Environment& where = occasion.environment;
  return fmt::format("ONEDNN_MAX_CPU_ISA={} OMP_NUM_THREADS={} {}", upper_case(where.isa), where.threads,
                     Command(call, where.onednn.starts_with("2.")).text());
}

}  // namespace layoutfuzz::repro
