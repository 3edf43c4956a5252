#include <algorithm>
#include <set>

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

std::string spaced(const std::vector<std::string>& names) {
  return names.empty() ? "" : fmt::format(" {}", fmt::join(names, " "));
}

// What follows the operator of a `call` or a `grad`.
std::string arguments_of(const Step& step, const std::string& graph_name) {
  const std::vector<std::string>& parameters = step.graph->parameters;
  const auto seeds = step.inputs.begin() + std::min(std::ssize(parameters), std::ssize(step.inputs));
  std::string text = " " + graph_name + spaced({step.inputs.begin(), seeds});
  for (const std::size_t& place : step.of)
    text += (&place == step.of.data() ? " of=" : ",") + parameters[place];
  return seeds == step.inputs.end()
             ? text
             : fmt::format("{} seed={}", text, fmt::join(seeds, step.inputs.end(), ","));
}

std::string print(const Graph& graph, const std::string& name) {
  std::string text = "graph " + name + spaced(graph.parameters);
  if (!graph.constants.empty()) text += fmt::format(" constant={}", fmt::join(graph.constants, ","));
  for (const Step& step : graph.steps) text += "\n  " + layoutfuzz::print(step);
  return text + "\n  return" + spaced(graph.returned) + "\n";
}

std::string line_of(const Step& step, const std::string& graph_name) {
  std::string line = list_of_results(step, true);
  line.append(line.empty() ? "" : " = ").append(step.op->name);
  if (step.graph) line += arguments_of(step, graph_name);
  const bool has_names = step.names_inputs();
  bool by_name = false;  // from the first optional operand on
  for (std::size_t i = 0; !step.graph && i < step.inputs.size(); ++i) {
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
    if (!attribute.groups.empty()) line += ":" + layoutfuzz::print(attribute.groups);
  }
  if (const std::string out = list_of_results(step, false); !out.empty()) line += " out=" + out;
  if (step.request != Request::write)
    line += fmt::format(" req={}", request_names[static_cast<std::size_t>(step.request)]);
  for (const PostOp& post : step.posts) line += (&post == step.posts.data() ? " post=" : ",") + print(post);
  return line;
}

}  // namespace

std::string print(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::to_string(fmt::join(shape, "x"));
}

std::string print(const Step& step) { return line_of(step, step.graph ? step.graph->name : ""); }

std::string print(const Program& program) {
  std::string text;
  // Two programs that were joined may each have a graph of one name.
  std::map<const Graph*, std::string> names{{nullptr, ""}};
  std::set<std::string> taken;
  for (const Step& step : program.steps) {
    const auto [named, is_new] = names.try_emplace(step.graph.get());
    if (is_new) {
      named->second = step.graph->name;
      for (std::size_t number = taken.size(); !taken.insert(named->second).second; ++number)
        named->second = fmt::format("graph{}", number);
      text += print(*step.graph, named->second);
    }
    text.append(line_of(step, named->second)).push_back('\n');
  }
  return text;
}

}  // namespace layoutfuzz
