#include "harness/language/operators/recurrent.hpp"

#include "fuzz/generate/rules/rules.hpp"

namespace layoutfuzz {
namespace {

constexpr Index most_recurrent_products = 40'000;

// Writes a step of `rnn` or of `rnn_grad`.
class RecurrentWriter {
 public:
  explicit RecurrentWriter(Builder& builder)
      : b_(builder),
        random_(builder.random()),
        step_(builder.step()),
        is_gradient_(step_.op->name != "rnn") {}

  void write() {
    b_.types();
    pick_cell();
    pick_sizes();
    pick_types();
    const std::vector<Operator::Operand>& operands = step_.op->operands;
    std::vector<std::optional<Wish>> results;
    for (std::size_t place = 0; place < operands.size(); ++place) {
      const std::string& name = operands[place].name;
      const bool is_given = !operands[place].is_optional || std::ranges::count(optional_, name) > 0;
      if (is_given) b_.input_at(place, operand(name));
      if (is_gradient_ && !name.starts_with('d'))
        results.push_back(is_given ? std::optional(result(name, wide_)) : std::nullopt);
    }
    if (!is_gradient_) results = {result("dy", y_), result("dh", state_)};
    if (!is_gradient_ && cell_ == "lstm") results.emplace_back(result("dc", memory_));
    b_.finish_some(results);
  }

 private:
  void pick_cell() {
    cell_ = random_.pick({"vanilla", "lstm", "lstm", "lstm", "gru", "gru", "lbr_gru"});
    step_.set_word("cell", cell_);
    const auto perhaps = [&](int percent, const char* name, const char* of_lstm = nullptr) {
      if (!random_.percent(percent)) return false;
      optional_.emplace_back(name);
      if (of_lstm != nullptr && cell_ == "lstm") optional_.emplace_back(of_lstm);
      return true;
    };
    perhaps(70, "h", "c");
    perhaps(60, "dh", "dc");
    perhaps(cell_ == "lstm" ? 25 : 0, "peephole");
    projects_ = perhaps(cell_ == "lstm" ? 25 : 0, "projection");
    // oneDNN has an attention only for one layer, from left to right.
    is_stacked_ = !perhaps(cell_.ends_with("gru") ? 25 : 0, "attention") || random_.percent(10);
    if (is_stacked_) step_.set_word("direction", random_.pick(step_.op->key("direction")->choices));
    if (cell_ == "vanilla") step_.set_word("activation", random_.pick(step_.op->key("activation")->choices));
    if (step_.word("activation") == "relu") pick_usual(b_, "alpha");
    if (random_.percent(70)) step_.set_word("weights", "any");
    if (random_.percent(25))
      step_.set_word(is_gradient_ ? "gradients" : "propagation", is_gradient_ ? "overwritten" : "training");
  }

  void pick_sizes() {
    RecurrentSizes& n = sizes_;
    n = {random_.pick({1, 1, 2, 2, 3, 5}),
         random_.percent(15) ? b_.channels() : b_.extent(),
         is_stacked_ ? random_.pick({1, 1, 1, 2, 3}) : 1,
         b_.channels(),
         b_.channels(),
         b_.channels()};
    for (Index* size : {&n.batch, &n.inputs, &n.hidden, &n.outputs}) *size = std::max<Index>(*size, 1);
    while (n.steps * n.batch * n.layers * n.hidden * (n.inputs + std::max(n.hidden, n.outputs)) >
           most_recurrent_products * b_.scale()) {
      Index& size = *random_.pick({&n.steps, &n.batch, &n.batch, &n.inputs, &n.hidden, &n.outputs});
      size = (size + 1) / 2;
    }
    if (!projects_) n.outputs = n.hidden;
    if (n.layers > 1 || random_.percent(25)) n.inputs = n.outputs;
    n.first = n.steps == 1 && !cell_.ends_with("gru") && random_.percent(15) ? b_.extent() + 1 : n.outputs;
  }

  void pick_types() {
    using enum DType;
    data_ = weights_ = state_ = y_ = b_.type();
    wide_ = memory_ = data_ == f64 || !b_.offer().mixed_types ? data_ : f32;
    if (size_of(data_) == 2 && random_.percent(25)) memory_ = data_;
    const bool has_int8 = b_.offer().mixed_types && offers(b_.offer(), s8) && offers(b_.offer(), u8);
    if (is_gradient_ || !has_int8 || !random_.percent(cell_ == "lstm" || cell_ == "gru" ? 25 : 2)) return;
    data_ = random_.percent(85) ? u8 : s8;
    weights_ = s8;
    wide_ = memory_ = f32;
    state_ = random_.percent(60) ? data_ : f32;
    y_ = random_.percent(60) ? data_ : f32;
    step_.set("data_scale", random_.pick({64.0, 64.0, 100.0, 127.0}));
    if (data_ == u8) step_.set("data_shift", random_.pick({128.0, 128.0, 127.0, 64.0, 0.0}));
    for (const char* key : {"gate_scales", "projection_scales"}) {
      for (Index left = random_.pick({1, 5, 7}); left > 0 && (projects_ || *key == 'g'); --left)
        step_.keys[key].numbers.push_back(sizes_.weight_scale() * random_.pick({0.5, 1.0, 1.25, 2.0}));
    }
    step_.set_word("requantize",
                   step_.op->key("requantize")->choices[(y_ == f32 ? 0 : 1) + (state_ == f32 ? 0 : 2)]);
    if (random_.percent(90)) step_.set_word("weights", "any").keys.erase("propagation");
  }

  // Sequences also come with the batch first.
  Wish result(std::string_view name, DType type) {
    return {.shape = sizes_.shape_of(name, step_),
            .dtype = type,
            .layout = (name == "x" || name == "dy") && random_.percent(30) ? "bac" : ""};
  }

  Wish operand(std::string_view name) {
    const bool is_matrix = name == "w" || name == "u" || name == "projection";
    Wish wish = result(name, is_matrix                            ? weights_
                             : name == "x" || name == "attention" ? data_
                             : name == "h"                        ? state_
                             : name == "c"                        ? memory_
                                                                  : wide_);
    wish.domain = sizes_.domain_of(name, wish.dtype);
    wish.fills_domain = true;
    // The backward pass reads its weights transposed.
    if (is_matrix && random_.percent(step_.word("weights") == "any" ? 25 : is_gradient_ ? 100 : 0))
      wish.layout = name == "projection" ? "abdc" : "abdec";
    // One view that no kernel takes wastes the step, and there are many operands.
    if (b_.profile().operands.plain_parameters)
      wish.whole = random_.percent(wish.shape.size() == 3 ? 20 : 60);
    return wish;
  }

  Builder& b_;
  Random& random_;
  Step& step_;
  bool is_gradient_;
  std::string_view cell_;
  std::vector<std::string_view> optional_;  // the operands that it gets
  bool projects_ = false;
  bool is_stacked_ = false;
  RecurrentSizes sizes_;
  DType data_{}, weights_{}, state_{}, memory_{}, y_{}, wide_{};
};

void recurrent(Builder& b) { RecurrentWriter(b).write(); }

}  // namespace

void add_recurrent_rules(Rules& rules) {
  rules.insert(rules.end(), {{"rnn", recurrent}, {"rnn_grad", recurrent}});
}

}  // namespace layoutfuzz
