#include <algorithm>

#include <fmt/format.h>

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/attributes.hpp"

namespace layoutfuzz {
namespace {

bool is_default(const Step& step, const Key& key, const Value& value) {
  if (key.required) return false;
  if (key.type == Key::Type::layout) return step.op->form == Form::array && is_row_major(value.word);
  const Value& fallback = key.defaults_to.empty() ? key.fallback : step.value(key.defaults_to);
  if (key.type != Key::Type::dims || fallback.numbers.empty())
    return value == fallback && fallback != Value{};
  const auto is_uniform = [&](const Value& dims) {
    return std::all_of(dims.numbers.begin(), dims.numbers.end(),
                       [&](double dim) { return dim == fallback.numbers[0]; });
  };
  return value == fallback || (is_uniform(value) && is_uniform(fallback));
}

std::string print(const Key& key, const Value& value) {
  if (!value.word.empty()) return value.word;
  if (value.numbers.empty()) return "scalar";
  if (key.type == Key::Type::dims)
    return layoutfuzz::print(Shape(value.numbers.begin(), value.numbers.end()));
  return fmt::to_string(fmt::join(value.numbers, ","));
}

std::string print(const PostOp& post) {
  if (!post.operand.empty())
    return post.name + ":" + post.operand + (post.condition.empty() ? "" : ":" + post.condition);
  if (post.old_type)
    return fmt::format("sum:{}:{}:{}", post.parameters[0], static_cast<Index>(post.parameter(1)),
                       name_of(*post.old_type));
  if (post.name != "sum" && post.parameters == default_parameters(post.name)) return post.name;
  return fmt::format("{}:{}", post.name, fmt::join(post.parameters, ":"));
}

// The results that are new, or the others, with a dash in each place between them.
std::string list_of_results(const Step& step, bool are_new) {
  std::string list;
  for (std::size_t next = 0; const auto& [name, is_new, place] : step.results) {
    if (is_new != are_new) continue;
    for (; next <= place; ++next) list.append(next == 0 ? "" : ",").append(next < place ? "-" : name);
  }
  return list;
}

}  // namespace

std::string print(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::to_string(fmt::join(shape, "x"));
}

std::string print(const Step& step) {
  std::string line = list_of_results(step, true);
  line.append(line.empty() ? "" : " = ").append(step.op->name);
  const bool has_names = step.names_inputs();
  bool by_name = false;  // from the first optional operand on
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Operator::Operand* operand = has_names ? &step.op->operands[step.place_of_input(i)] : nullptr;
    by_name = has_names && (by_name || operand->is_optional || step.place_of_input(i) > i);
    line.append(by_name ? " " + operand->name + "=" : " ").append(step.inputs[i]);
  }
  for (const Key& key : step.op->keys) {
    const auto given = step.keys.find(key.name);
    if (given != step.keys.end() && !is_default(step, key, given->second))
      line += " " + key.name + "=" + print(key, given->second);
  }
  for (const Attribute& attribute : in_order(step.attributes)) {
    line += " " + key_of(attribute, *step.op) + "=" + attribute.operand;
    if (attribute.mask != 0 || !attribute.groups.empty()) line += ":" + std::to_string(attribute.mask);
    if (!attribute.groups.empty()) line += ":" + print(attribute.groups);
  }
  if (const std::string out = list_of_results(step, false); !out.empty()) line += " out=" + out;
  if (step.request != Request::write)
    line += fmt::format(" req={}", request_names[static_cast<std::size_t>(step.request)]);
  for (const PostOp& post : step.posts) line += (&post == step.posts.data() ? " post=" : ",") + print(post);
  return line;
}

std::string print(const Program& program) {
  std::string text;
  for (const Step& step : program.steps) text.append(print(step)).push_back('\n');
  return text;
}

}  // namespace layoutfuzz
