#include "audit/import/recurrent.hpp"

#include <algorithm>

#include <layoutfuzz/harness/tags.hpp>

#include "audit/import/fields.hpp"
#include "audit/import/operands.hpp"
#include "harness/language/operators/recurrent.hpp"

namespace layoutfuzz::imports {
namespace {

// The place of an option's word in a list.
Index choice_among(const Description& d, const std::string& option, std::string_view list) {
  const std::vector<std::string_view> words = words_of(list);
  const auto found = std::ranges::find(words, d.needed(option));
  if (found == words.end()) refuse_unknown(option + " of rnn", d.needed(option));
  return found - words.begin();
}

class RecurrentLine {
 public:
  explicit RecurrentLine(Description& d) : d_(d), made_{dnn::Recipe(d.is_backward() ? "rnn_grad" : "rnn")} {}

  dnn::Problem problem() && {
    d_.memory({"src_layer"});
    read_words();
    read_dims();
    add_inputs();
    d_.is_backward() ? add_gradients() : add_results();
    read_quantization();
    return std::move(made_);
  }

 private:
  using Argument = dnn::Argument;

  void set_word(const char* key, Index choice) {
    made_.recipe.set(key, choice);
    words_.set_word(key, words_.op->key(key)->choices[choice]);
  }

  void read_words() {
    const Index cell =
        choice_among(d_, "alg", "vanilla_rnn vanilla_lstm vanilla_gru lbr_gru vanilla_augru lbr_augru");
    attends_ = cell > 3;
    set_word("cell", attends_ ? cell - 2 : cell);
    set_word("direction", choice_among(d_, "direction",
                                       "unidirectional_left2right unidirectional_right2left "
                                       "bidirectional_concat bidirectional_sum"));
    if (cell == 0)
      set_word("activation", choice_among(d_, "activation", "eltwise_tanh eltwise_relu eltwise_logistic"));
    if (d_.direction == "forward_training") set_word("propagation", 1);
    const std::string flags = d_.option("flags");
    if (!flags.empty() && flags != "O") refuse_unknown("flags", flags);
    if (flags == "O" && d_.is_backward()) {
      if (d_.has_common_tags) d_.notes.emplace_back("it ran on gradients of zero, since 2.x overwrites none");
      made_.recipe.set("gradients", Index{d_.has_common_tags ? 0 : 1});
    }
    if (d_.option("fpmath", "strict") != "strict")
      d_.notes.emplace_back("it ran with the fpmath mode strict");
    d_.options.erase("fpmath");
    const bool is_packed = std::ranges::any_of(d_.memories, [](const Memory& x) {
      return is_matrix(x.name) && (x.is_chosen || x.tag.empty() || x.tag == "any" || is_blocked(x.tag));
    });
    set_word("weights", is_packed ? 1 : 0);
  }

  // Before there were projections, `dic` was the channels of a gate.
  void read_dims() {
    sizes_ = {d_.size("t"),   d_.size("mb"), d_.size("l"), d_.size("slc"), d_.size("dhc", d_.size("dic")),
              d_.size("dic"), d_.size("sic")};
  }

  static bool is_matrix(std::string_view name) { return is_among(name, "wei_layer wei_iter wei_proj"); }
  bool has(std::string_view name) const { return d_.find({name}) != nullptr; }
  bool is_lstm() const { return words_.word("cell") == "lstm"; }

  dnn::Desc desc_of(const Memory& memory, std::string_view role) const {
    const bool is_packed = is_matrix(memory.name) && words_.word("weights") == "any";
    return input_desc(is_packed ? Memory{.dtype = memory.dtype} : memory, sizes_.shape_of(role, words_), d_);
  }

  void add(Argument argument, std::string_view name, std::string_view role) {
    made_.inputs.push_back({argument, desc_of(d_.memory({name}), role)});
  }

  // A line says nothing of the cell state, nor of the attention, unless it calls that a peephole.
  void add_inputs() {
    using enum dnn::Argument;
    add(src, "src_layer", "x");
    add(weights_layer, "wei_layer", "w");
    add(weights_iter, "wei_iter", "u");
    add(bias, "bias", "bias");
    if (d_.is_backward()) add(diff_dst, "diff_dst_layer", "dy");
    if (has("src_iter")) add(src_iter, "src_iter", "h");
    if (has("src_iter") && is_lstm()) made_.inputs.push_back({src_iter_c, desc_of({}, "c")});
    if (has("wei_peephole") && !attends_) add(weights_peephole, "wei_peephole", "peephole");
    if (has("wei_proj")) add(weights_projection, "wei_proj", "projection");
    if (attends_)
      made_.inputs.push_back({augru_attention, desc_of({.dtype = made_.inputs[0].desc.dtype}, "attention")});
    if (has("diff_dst_iter")) add(diff_dst_iter, "diff_dst_iter", "dh");
    if (has("diff_dst_iter") && is_lstm()) made_.inputs.push_back({diff_dst_iter_c, desc_of({}, "dc")});
    if (is_lstm() && (has("src_iter") || has("dst_iter")) && size_of(made_.inputs[0].desc.dtype) == 2)
      d_.notes.emplace_back("the line lacks the type of its cell state, so that ran in f32");
  }

  void add_results() {
    made_.outputs.push_back({Argument::dst, desc_of(d_.memory({"dst_layer"}), "dy")});
    if (!has("dst_iter")) return;
    made_.outputs.push_back({Argument::dst_iter, desc_of(d_.memory({"dst_iter"}), "dh")});
    if (is_lstm()) made_.outputs.push_back({Argument::dst_iter_c, desc_of({}, "dc")});
  }

  // For `diff_bias` and `diff_wei_proj`, 3.x prints the descriptors of the parameters themselves.
  void add_gradients() {
    using enum dnn::Argument;
    static const std::map<Argument, std::string_view> printed{{diff_src, "diff_src_layer"},
                                                              {diff_src_iter, "diff_src_iter"},
                                                              {diff_weights_layer, "diff_wei_layer"},
                                                              {diff_weights_iter, "diff_wei_iter"}};
    const std::vector<Argument>& gradients = made_.recipe.kind->outputs;
    for (std::size_t place = 0; place < gradients.size(); ++place) {
      const dnn::Operand* of = made_.find(dnn::kind_named("rnn").inputs[place]);
      if (of == nullptr) continue;
      const Memory* given =
          printed.contains(gradients[place]) ? d_.find({printed.at(gradients[place])}) : nullptr;
      made_.outputs.push_back(
          {gradients[place],
           input_desc(given != nullptr && !given->is_chosen ? *given : Memory{}, of->desc.dims, d_)});
    }
  }

  // The scales of the weights are data, but whether there is one for each column is not printed either.
  void read_quantization() {
    if (!core::is_int8(made_.inputs[0].desc.dtype)) return;
    const std::string given = d_.option("data_qparams", "1:0");
    const std::vector<std::string_view> parts = split(given, ':');
    if (parts.size() != 2) refuse_unknown("rnn_data_qparams", given);
    dnn::Recipe& recipe = made_.recipe;
    recipe.set("data_scale", real_of(parts[0]));
    recipe.set("data_shift", real_of(parts[1]));
    const auto usual = static_cast<float>(sizes_.weight_scale());
    const std::vector scales{usual, 2 * usual, 1.25F * usual, usual / 2, 1.5F * usual};
    recipe.set("gate_scales", scales);
    if (has("wei_proj")) recipe.set("projection_scales", scales);
    const auto is_coded = [&](const char* name) {
      return has(name) && core::is_int8(d_.memory({name}).dtype);
    };
    recipe.set("requantize", Index{(is_coded("dst_layer") ? 1 : 0) + (is_coded("dst_iter") ? 2 : 0)});
    d_.notes.emplace_back("the line lacks the scales of its weights, so it ran with one for each column");
  }

  Description& d_;
  dnn::Problem made_;
  Step words_ = make_step("rnn");  // holds the keys that shapes depend on
  RecurrentSizes sizes_;
  bool attends_ = false;
};

}  // namespace

dnn::Problem recurrent_problem(Description& d) { return RecurrentLine(d).problem(); }

}  // namespace layoutfuzz::imports
