#include "triage/known/trigger.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/edit.hpp"
#include "triage/known/editor.hpp"
#include "triage/known/graph_trigger.hpp"
#include "triage/known/match.hpp"

namespace layoutfuzz {
namespace {

// What the trigger `large` leaves: no formula overflows on it, and f16 holds it.
constexpr double tame_magnitude = 1e4;

// A trigger such as `in0.1<32`: that dim is below, above, or no multiple of a number.
struct SizeTrigger {
  std::string role;
  std::optional<Index> axis;  // from the last if it is negative, or nothing for all
  char relation = '<';
  Index number = 1;

  static std::optional<SizeTrigger> read(const std::string& pattern) {
    const std::size_t dot = pattern.find('.'), sign = pattern.find_first_of("<>%");
    if (dot == std::string::npos || sign == std::string::npos || sign < dot) return std::nullopt;
    const Index number = std::atoll(&pattern[sign + 1]);
    if (number < 1) return std::nullopt;
    return SizeTrigger{pattern.substr(0, dot),
                       pattern[dot + 1] == '*' ? std::nullopt : std::optional(std::atoll(&pattern[dot + 1])),
                       pattern[sign], number};
  }

  // The nearest shape without it.
  Shape mended(Shape shape) const {
    if (relation == '<' && axis == std::ssize(shape)) shape.push_back(0);
    for (Index i = 0; i < std::ssize(shape); ++i) {
      if (axis && i != (*axis < 0 ? *axis + std::ssize(shape) : *axis)) continue;
      shape[i] = relation == '<'   ? std::max(shape[i], number)
                 : relation == '>' ? std::min(shape[i], number)
                                   : (shape[i] + number - 1) / number * number;
    }
    return shape;
  }
};

// The edits of one operand. `word` is what follows its role.

void make_row_major(Editor& editor, const ArrayInfo& array, const std::string& word) {
  const StorageInfo& storage = editor.checker().storage(array);
  const bool is_result = editor.last().makes(array.name);
  // A result that nobody has laid out follows the inputs.
  if (storage.layout.empty() && (!storage.chosen || is_result) && array.parent == nullptr) return;
  editor.substitute(word == "layout" ? array : array.root(), "");
}

void make_channels_last(Editor& editor, const ArrayInfo& array, const std::string& /*word*/) {
  if (array.shape().size() > 2) editor.substitute(array, channels_last_tag(array.shape().size()));
}

void detach_view(Editor& editor, const ArrayInfo& array, const std::string& /*word*/) {
  if (array.parent != nullptr) editor.substitute(array, std::nullopt);
}

void move_pointer(Editor& editor, const ArrayInfo& array, const std::string& word) {
  if (editor.is_broad) return detach_view(editor, array, word);
  for (const ArrayInfo* view = &array; view->parent != nullptr; view = view->parent) {
    Step& maker = editor.program.steps[view->step];
    if (maker.op->form == Form::slice) maker.set_word("via", "pointer");
  }
}

void make_unsigned(Editor& editor, const ArrayInfo& array, const std::string& /*word*/) {
  editor.substitute(array.root(), std::nullopt, DType::u8);
}

void make_usual_type(Editor& editor, const ArrayInfo& array, const std::string& word) {
  if (name_of(array.dtype) != word) return;
  const auto is_its_zero_points = [&](const Attribute& attribute) {
    return attribute.role == Attribute::Role::zero_points && attribute.operand == array.name;
  };
  const DType type = std::ranges::any_of(editor.last().attributes, is_its_zero_points) ? DType::s32
                     : array.dtype == DType::s4                                        ? DType::s8
                     : array.dtype == DType::u4                                        ? DType::u8
                                                                                       : DType::f32;
  if (type != array.dtype) editor.substitute(array.root(), std::nullopt, type);
}

void tame_values(Editor& editor, const ArrayInfo& array, const std::string& word) {
  const double most = word == "large" ? tame_magnitude : std::atof(&word[word.find('=') + 1]);
  if (limits_of(array.dtype).high <= most || editor.last().makes(array.name)) return;
  editor.substitute(array.root(), std::nullopt, {}, make_step("clip").set("alpha", -most).set("beta", most));
}

// Each dim of 1 takes the first size among the operands' that leaves the step valid and its result alike.
void expand_broadcast(Editor& editor, const ArrayInfo& array, const std::string& /*word*/) {
  Checker checker = checker_after(editor.program, editor.program.steps.size() - 1);
  const Call call = checker.add(editor.last());
  if (call.output == nullptr || array.id == call.output->id) return;
  std::set<Index> sizes(call.output->shape().begin(), call.output->shape().end());
  for (const ArrayInfo* input : call.inputs) sizes.insert(input->shape().begin(), input->shape().end());
  const auto expanded = [&](const Shape& shape) {
    Program program = editor.program;
    Step view = make_step("expand", {array.name}).set("shape", shape).bind(editor.new_name());
    for (std::string* use : program.steps.back().uses()) *use = *use == array.name ? view.result() : *use;
    program.steps.insert(program.steps.end() - 1, view);
    return program;
  };
  Shape shape = array.shape();
  if (shape.size() < call.output->shape().size())
    shape.insert(shape.begin(), call.output->shape().size() - shape.size(), 1);
  for (Index& dim : shape) {
    for (auto size = sizes.upper_bound(1); dim == 1 && size != sizes.end(); ++size) {
      dim = *size;
      const Program program = without_invalid(expanded(shape), {});
      const bool is_alike = program.steps.size() > editor.program.steps.size() &&
                            checker_after(program, program.steps.size()).find(call.output->name)->shape() ==
                                call.output->shape();
      if (!is_alike) dim = 1;
    }
  }
  if (count(shape) == count(array.shape())) return;
  const std::string tag = editor.tag_of(array);
  Program program = expanded(shape);
  Step& view = program.steps[program.steps.size() - 2];
  Step copy = make_step("copy").set("fallback", Shape{1});
  copy.set_word("layout", tag_rank(tag) == shape.size() ? tag : row_major_tag(shape.size()));
  copy.results = view.results;
  copy.inputs = {view.results[0].name += "_view"};
  program.steps.insert(program.steps.end() - 1, copy);
  editor.program = std::move(program);
}

// Puts a new array in the place of each operand that has a history, so that any of them can be resized.
// An array that is given as two inputs becomes two.
void forget_histories(Editor& editor) {
  editor.for_each("*", [&](const ArrayInfo& array) {
    const Step& maker = editor.program.steps[array.root().step];
    if (editor.last().makes(array.name)) return;
    Step fresh = maker.op->form == Form::array ? maker : make_step("array");
    fresh.set("shape", array.shape()).set_word("dtype", name_of(array.dtype)).keys.erase("layout");
    if (const std::string tag = editor.tag_of(array); !tag.empty()) fresh.set_word("layout", tag);
    const std::string name = editor.insert(std::move(fresh));
    if (std::vector<std::string>& inputs = editor.last().inputs; std::ranges::count(inputs, array.name) > 1) {
      *std::ranges::find(inputs, array.name) = name;
      return;
    }
    for (std::string* use : editor.last().uses()) *use = *use == array.name ? name : *use;
  });
  editor.program = without_unrelated(editor.program);
}

void resize_operands(Editor& editor, const SizeTrigger& size) {
  if (editor.is_broad) forget_histories(editor);
  const auto shapes = [&] {
    const Checker checker = checker_after(editor.program, editor.program.steps.size());
    std::map<std::string, Shape> all;
    for (const std::string& name : editor.names_of(size.role)) all[name] = checker.find(name)->shape();
    return all;
  };
  // All at once, since operands have to agree.
  for (const auto& [name, shape] : shapes()) {
    if (size.mended(shape).size() != shape.size()) editor.last().keys.erase("layout");
    if (size.mended(shape) != shape) resize(editor.program, name, size.mended(shape));
  }
  editor.repair();
  for (const auto& [name, shape] : shapes()) {
    if (size.mended(shape) != shape) throw InvalidProgram(0, "its history keeps it at that size");
  }
}

// The edits of the step.

void drop_posts(Editor& editor, const std::string& word) {
  Step& step = editor.last();
  const auto is_meant = [&](const PostOp& post) { return words_of_post(post).contains(word); };
  for (PostOp& post : step.posts) {
    if (word == "post=compare" && is_meant(post)) post.name = "add";
  }
  std::erase_if(step.posts, is_meant);
  if (word == "post=sum" && step.request == Request::add) step.request = Request::write;
}

void drop_later_twins(Editor& editor, const std::string& word) {
  Step& step = editor.last();
  const std::string name = word.substr(word.find('=') + 1);
  int met = 0;
  std::erase_if(step.posts, [&](const PostOp& post) { return post.name == name && ++met > 1; });
  if (name == "sum" && met > 0 && step.request == Request::add) step.request = Request::write;
}

void simplify_sums(Editor& editor, const std::string& /*word*/) {
  for (PostOp& post : editor.last().posts) {
    if (post.name == "sum") post = {"sum", {post.parameter(0)}};
  }
}

void make_conditions_positive(Editor& editor, const std::string& /*word*/) {
  for (std::size_t i = 0; i < editor.last().posts.size(); ++i) {
    if (editor.last().posts[i].condition.empty()) continue;
    const Checker checker = checker_after(editor.program, editor.program.steps.size());
    const ArrayInfo& condition = *checker.find(editor.last().posts[i].condition);
    editor.for_each("post", [&](const ArrayInfo& array) {
      if (array.name == condition.name) editor.substitute(array.root(), std::nullopt, {}, make_step("abs"));
    });
  }
}

// Many become one, and one becomes none.
void simplify_attribute(Editor& editor, const std::string& word) {
  Step& step = editor.last();
  const auto is_meant = [&](const Attribute& one) { return word.starts_with(key_of(one, *step.op)); };
  const auto attribute = std::ranges::find_if(step.attributes, is_meant);
  if (attribute == step.attributes.end()) return;
  if (word.ends_with("=one") || editor.is_broad || attribute->is_written()) {
    step.attributes.erase(attribute);
    return;
  }
  Attribute one = *attribute;
  const Checker checker = checker_after(editor.program, editor.program.steps.size());
  one.operand = editor.insert(make_step("array")
                                  .set("shape", Shape{1})
                                  .set("values", 2.0)
                                  .set_word("dtype", name_of(checker.find(one.operand)->dtype)));
  one.mask = 0;
  one.groups.clear();
  *std::ranges::find_if(editor.last().attributes, [&](const Attribute& other) {
    return other.role == one.role && other.target == one.target;
  }) = one;
}

void drop_inputs(Editor& editor, const std::string& /*word*/) {
  Step& step = editor.last();
  step.inputs.resize(std::min(step.inputs.size(), step.op->least_inputs));
  step.keys.erase("scales");
  std::erase_if(step.attributes, [&](const Attribute& one) { return one.target >= std::ssize(step.inputs); });
}

// Its gradient goes with it.
void drop_attention(Editor& editor, const std::string& /*word*/) {
  constexpr std::size_t of_gradient = 8;
  Step& step = editor.last();
  step.drop_input(*step.input_at(step.op->name == "rnn" ? 8 : 9));
  std::erase_if(step.results, [](const Destination& one) { return one.place == of_gradient; });
  if (!step.results.empty()) return;
  step.bind("gradient_of_x").request = Request::write;
}

// Zeros, which mean the same as none.
void add_first_states(Editor& editor, const std::string& /*word*/) {
  const Checker checker = checker_after(editor.program, editor.program.steps.size() - 1);
  const ArrayInfo &x = *checker.find(editor.last().inputs[0]), &u = *checker.find(editor.last().inputs[2]);
  const std::size_t first = editor.last().op->least_inputs;
  for (const std::size_t state : {0, 1}) {
    if (state == 1 && editor.last().word("cell") != "lstm") break;
    Step zeros =
        make_step("array").set("values", 0.0).set_word("dtype", name_of(state == 0 ? x.dtype : DType::f32));
    const std::string name = editor.insert(
        zeros.set("shape", {u.shape()[0], u.shape()[1], x.shape()[1], u.shape()[state == 0 ? 2 : 4]}));
    Step& step = editor.last();
    step.inputs.insert(step.inputs.begin() + static_cast<Index>(first + state), name);
    step.omitted &= ~(1U << (first + state));
  }
}

void drop_results(Editor& editor, const std::string& /*word*/) { editor.last().results.resize(1); }

void drop_key(Editor& editor, const std::string& word) {
  const std::string key = word.substr(4, word.find('=') - 4);
  const std::vector<std::string>& inputs = editor.last().inputs;
  if (editor.is_broad && !inputs.empty() && std::ranges::count(inputs, inputs[0]) > 1)
    forget_histories(editor);
  const Step before = editor.last();
  editor.last().keys.erase(key);
  if (!editor.is_broad) return;
  if (before.op->key("pad") == nullptr) return drop_inputs(editor, word);
  // So that the window still fits, the padding becomes part of the image.
  editor.last().keys.erase("pad");
  editor.last().keys.erase("pad_end");
  const Shape start = before.integers("pad"), end = before.integers("pad_end");
  Shape shape =
      checker_after(editor.program, editor.program.steps.size() - 1).find(before.inputs[0])->shape();
  for (std::size_t axis = 2; axis < shape.size() && !before.op->traits.transposed; ++axis)
    shape[axis] += start[(axis - 2) % start.size()] + end[(axis - 2) % end.size()];
  resize(editor.program, before.inputs[0], shape);
}

void take_simplest_operator(Editor& editor, const std::string& /*word*/) {
  Step& step = editor.last();
  step.op = &*std::ranges::find(operators(), step.op->family, &Operator::family);
  std::erase_if(step.keys, [&](const auto& key) { return step.op->key(key.first) == nullptr; });
}

void run_promptly(Editor& editor, const std::string& /*word*/) {
  editor.last().set_word("threadpool", "prompt");
}

void part_output(Editor& editor, const std::string& /*word*/) {
  const std::vector<std::string> inputs = editor.last().inputs;
  editor.for_each("out", [&](const ArrayInfo& out) { editor.substitute(out.root(), std::nullopt); });
  editor.last().inputs = inputs;
}

void skip_earlier_steps(Editor& editor, const std::string& /*word*/) {
  for (Step& step : std::span(editor.program.steps).first(editor.program.steps.size() - 1)) {
    if (step.op == editor.last().op && step.op->computes()) step.set("fallback", Shape{1});
  }
}

void lower_rank(Editor& editor, const std::string& /*word*/) {
  forget_histories(editor);
  const Checker checker = checker_after(editor.program, editor.program.steps.size());
  for (std::size_t rank = checker.find(editor.last().inputs[0])->shape().size(); rank > 5; --rank) {
    editor.program = without_axis(editor.program, rank, static_cast<Index>(rank) - 1);
    editor.repair();
  }
}

// Leaves no cause for a subject to skip the step: operands that differ in layout, or int8 sums that may
// saturate.
void make_all_usual(Editor& editor) {
  editor.for_each("*", [&](const ArrayInfo& array) { make_row_major(editor, array, "layout"); });
  editor.for_each("in1", [&](const ArrayInfo& array) {
    if (!editor.last().op->traits.is_product || !is_int8(array.dtype)) return;
    Step even = make_step("array").set("shape", array.shape()).set("multiple", Shape{2});
    const std::string name = editor.insert(even.set_word("dtype", name_of(array.dtype)));
    editor.last().inputs[1] = name;
  });
}

void make_all_f32(Editor& editor) {
  editor.last().attributes.clear();
  editor.last().keys.erase("reductions");
  simplify_sums(editor, "");
  for (const char* role : {"in", "out"}) {
    editor.for_each(role, [&](const ArrayInfo& array) {
      if (array.dtype != DType::f32) editor.substitute(array.root(), std::nullopt, DType::f32);
    });
  }
}

struct OperandEdit {
  const char* words;
  void (*edit)(Editor&, const ArrayInfo&, const std::string& word);
  void (*broadly)(Editor&) = nullptr;
};

constexpr std::array operand_edits{
    OperandEdit{"offset", move_pointer},
    OperandEdit{"view|strided|moved|reshaped", detach_view},
    OperandEdit{"layout|permuted|blocked|padded|chosen", make_row_major},
    OperandEdit{"not-channels-last", make_channels_last},
    OperandEdit{"signed", make_unsigned, make_all_f32},
    OperandEdit{"*16|f64|s32|[su][48]|f[48]_*|e8m0", make_usual_type, make_all_f32},
    OperandEdit{"large|large=[1-9]*", tame_values},
    OperandEdit{"broadcast", expand_broadcast},
};

struct StepEdit {
  const char* words;
  void (*edit)(Editor&, const std::string& word);
};

constexpr std::array step_edits{
    StepEdit{"key:*", drop_key},
    StepEdit{"post=*", drop_posts},
    StepEdit{"twice=*", drop_later_twins},
    StepEdit{"sum=*", simplify_sums},
    StepEdit{"condition=signed", make_conditions_positive},
    StepEdit{"*_scales[=_]*|*_zero_points[=_]*", simplify_attribute},
    StepEdit{"op=*", take_simplest_operator},
    StepEdit{"more-inputs", drop_inputs},
    StepEdit{"with=attention", drop_attention},
    StepEdit{"without=h", add_first_states},
    StepEdit{"more-results", drop_results},
    StepEdit{"overlap", part_output},
    StepEdit{"repeated", skip_earlier_steps},
    StepEdit{"late", run_promptly},
    StepEdit{"high-rank", lower_rank},
};

template <class Row, std::size_t Size>
const Row* row_for(const std::array<Row, Size>& rows, const std::string& word) {
  const auto* row = std::ranges::find_if(rows, [&](const Row& one) { return holds(one.words, {word}); });
  return row != rows.end() ? row : nullptr;
}

void take_away(Editor& editor, const std::string& word) {
  const std::size_t colon = word.find(':');
  const std::string role = word.substr(0, colon), property = word.substr(colon + 1);
  if (editor.last().op->is_call() && is_graph_trigger(word)) {
    take_from_graph(editor.program, word);
    editor.repair();
  } else if (const std::optional<SizeTrigger> size = SizeTrigger::read(word)) {
    resize_operands(editor, *size);
  } else if (const StepEdit* of_step = row_for(step_edits, word)) {
    of_step->edit(editor, word);
    editor.repair();
  } else if (const OperandEdit* row = row_for(operand_edits, property); row != nullptr && role != word) {
    const std::string before = print(editor.program);
    editor.for_each(role, [&](const ArrayInfo& array) { row->edit(editor, array, property); });
    if (editor.is_broad && row->broadly != nullptr && print(editor.program) != before) row->broadly(editor);
  }
}

// No word tells of these. Only the edit does, by changing something.
bool is_tried_blindly(const std::string& pattern) {
  return fits("*:large*", pattern) || pattern.ends_with(":broadcast") || SizeTrigger::read(pattern);
}

}  // namespace

Edited without_trigger(const Failing& failing, const std::string& term, Scope scope) try {
  Editor editor(failing, scope != Scope::narrow);
  const std::string before = print(editor.program);
  if (scope == Scope::plain) make_all_usual(editor);
  for (const std::string& pattern : patterns_of(term)) {
    if (is_tried_blindly(pattern)) take_away(editor, pattern);
  }
  // One edit may take away several words, or leave another that the term names.
  for (Features done;;) {
    const Features words = words_of_step(editor.program);
    const auto word = std::ranges::find_if(
        words, [&](const std::string& one) { return !done.contains(one) && holds(term, {one}); });
    if (word == words.end()) break;
    take_away(editor, *done.insert(*word).first);
  }
  if (print(editor.program) == before) return {};
  return {true, std::move(editor.program)};
} catch (const InvalidProgram&) {
  return {true};
}

bool is_trigger(const std::string& pattern) {
  if (pattern == threads_trigger || is_graph_trigger(pattern) || SizeTrigger::read(pattern) ||
      row_for(step_edits, pattern) != nullptr)
    return true;
  const std::size_t colon = pattern.find(':');
  const auto is_named = [&](std::string_view word) {
    return fits(pattern.substr(colon + 1), std::string(word));
  };
  return colon != std::string::npos && (row_for(operand_edits, pattern.substr(colon + 1)) != nullptr ||
                                        std::ranges::any_of(reference::dtype_names, is_named));
}

}  // namespace layoutfuzz
