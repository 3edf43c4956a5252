#include "triage/known/editor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/edit.hpp"
#include "triage/known/match.hpp"

namespace layoutfuzz {

Editor::Editor(const Failing& failing, bool broadly)
    : program(failing.program), is_broad(broadly), seen_(failing.failure.operands) {
  // Neither tells a kernel anything, and both would stand in the way of new operands.
  std::erase_if(program.steps, [&](const Step& step) { return step.op->form == Form::drop; });
  if (program.steps.empty()) throw InvalidProgram(0, "no step is left");
  if (last().request == Request::inplace) last().request = Request::write;
}

void Editor::repair() {
  std::optional<Program> valid = repaired(std::move(program), {});
  if (!valid) throw InvalidProgram(0, "its operands do not fit");
  program = std::move(*valid);
}

void Editor::for_each(const std::string& role, const std::function<void(const ArrayInfo&)>& edit) {
  for (std::size_t i = 0; i < names_of(role).size(); ++i) {
    checker_ = checker_after(program, program.steps.size());
    edit(*checker_.find(names_of(role)[i]));
    repair();
  }
}

void Editor::substitute(const ArrayInfo& array, std::optional<std::string> tag, std::optional<DType> type,
                        Step maker) {
  const bool is_result = last().makes(array.name);
  // No key is about a later result, or about one of a call.
  if (is_result && (array.name != last().result() || last().op->is_call())) return;
  Step& made = is_result ? last() : maker;
  if (!is_result && !tag) tag = tag_of(array);
  if (tag && !array.shape().empty())
    made.set_word("layout", tag->empty() ? row_major_tag(array.shape().size()) : *tag);
  if (type) made.set_word("dtype", name_of(*type));
  if (is_result) return;
  maker.inputs = {array.name};
  maker.set("fallback", Shape{1});
  if (!checker_.is_defined(array)) {
    maker.op = find_operator("array");
    maker.inputs.clear();
    maker.set("shape", array.shape()).set_word("dtype", name_of(type.value_or(array.dtype)));
    std::erase_if(maker.keys, [&](const auto& key) { return maker.op->key(key.first) == nullptr; });
  }
  std::map<std::string, std::string> copies{{array.name, insert(std::move(maker))}};
  Step step = last();
  for (std::string* use : step.uses()) *use = same_view(*checker_.find(*use), copies);
  last() = std::move(step);
}

std::string Editor::new_name() const {
  for (int number = 0;; ++number) {
    std::string name = fmt::format("edit{}", number);
    if (std::ranges::none_of(program.steps, [&](const Step& step) { return step.makes(name); })) return name;
  }
}

std::string Editor::insert(Step step) {
  step.bind(new_name());
  return program.steps.insert(program.steps.end() - 1, std::move(step))->result();
}

std::string Editor::tag_of(const ArrayInfo& array) const {
  std::string tag = checker_.storage(array).layout;
  for (const OperandLayout& operand : seen_) {
    const ArrayInfo* seen = checker_.find(operand.name);
    if (checker_.storage(array).chosen && seen != nullptr && seen->storage == array.storage)
      tag = canonical_tag(operand.layout).value_or("");
  }
  return tag_rank(tag) == array.shape().size() ? tag : "";
}

std::vector<std::string> Editor::names_of(const std::string& role) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& its_role, const std::string& name) {
    if (!name.empty() && fits(role == "in" ? "in*" : role, its_role)) names.push_back(name);
  };
  const Step& step = last();
  for (std::size_t i = 0; i < step.inputs.size(); ++i)
    add(fmt::format("in{}", step.place_of_input(i)), step.inputs[i]);
  for (const PostOp& post : step.posts) {
    for (const std::string& name : {post.operand, post.condition}) add("post", name);
  }
  for (const Attribute& attribute : step.attributes) add(key_of(attribute, *step.op), attribute.operand);
  for (const Destination& one : step.results)
    add(&one == step.results.data() ? "out" : fmt::format("out{}", one.place), one.name);
  return names;
}

std::string Editor::same_view(const ArrayInfo& array, std::map<std::string, std::string>& copies) {
  if (copies.contains(array.name)) return copies[array.name];
  if (array.parent == nullptr || same_view(*array.parent, copies) == array.parent->name) return array.name;
  Step view = program.steps[array.step];
  view.inputs = {copies[array.parent->name]};
  return copies[array.name] = insert(std::move(view));
}

}  // namespace layoutfuzz
