// A problem as one line of words:
//
//   KIND [ALGORITHM] [training] PARAMETER=VALUE... MODE=WORD... ARGUMENT=DESC... -> ARGUMENT=DESC...
//   [+ALGORITHM:ALPHA:BETA[:TYPE]...]
//
// A DESC is TYPE:DIMS:LAYOUT, then /DERIVATION:DIMS:ARGUMENTS for each derivation, and perhaps
// /compensation:MASK:MASK. A LAYOUT is `any`, a tag, or @STRIDES with *AXISxSIZE for each block. An
// attribute's ARGUMENT goes on with :ROLE:MASK:GROUPS[:SOURCE].
//
// A pattern is TENSOR/TENSOR...;NODE/NODE... A TENSOR is TYPE:DIMS:OPERAND:CONSTANT:FIXED:OVERWRITES, and a
// NODE is KIND:INPUTS:OUTPUT, then :NAME:TYPE:VALUE for each setting.
#include <algorithm>
#include <array>
#include <charconv>

#include "core/problem/pattern.hpp"
#include "core/problem/refuse.hpp"
#include "core/problem/split.hpp"

namespace layoutfuzz::core::onednn {
namespace {

constexpr std::array<std::string_view, 3> derivation_names{"submemory", "permute", "reshape"};
constexpr std::array<std::string_view, 5> role_names{"scales", "zero_points", "output_scales", "mx_scales",
                                                     "reductions"};

template <class Number>
std::string text_of(Number number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

template <class Number>
std::string text_of(const std::vector<Number>& list) {
  std::string text;
  for (const Number number : list) text += (text.empty() ? "" : "x") + text_of(number);
  return text;
}

std::string text_of(bool is_true) { return is_true ? "1" : "0"; }
std::string text_of(const std::string& word) { return word; }

void read(std::string_view text, bool& is_true) { is_true = text == "1"; }
void read(std::string_view text, std::string& word) { word = text; }

template <class Number>
void read(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) refuse(text, "number");
}

template <class Number>
void read(std::string_view text, std::vector<Number>& list) {
  list.clear();
  for (const std::string_view part : split(text, 'x')) read(part, list.emplace_back());
}

template <class T>
T parsed(std::string_view text) {
  T value{};
  read(text, value);
  return value;
}

template <class Enum, std::size_t Size>
Enum named(const std::array<std::string_view, Size>& names, std::string_view text, const char* what) {
  const auto* found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) refuse(text, what);
  return static_cast<Enum>(found - names.begin());
}

std::vector<std::string_view> fields(std::string_view text, std::size_t number, const char* what,
                                     std::size_t optional = 0) {
  std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() < number || parts.size() > number + optional) refuse(text, what);
  return parts;
}

Layout parse_layout(std::string_view text, const Shape& dims) {
  check_shape("problem", dims);
  if (!text.starts_with('@')) return Layout::from_tag(text, dims);
  const std::vector<std::string_view> parts = split(text, '*');
  Layout layout{dims, parsed<Shape>(parts[0].substr(1))};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const auto block = parsed<Shape>(parts[i]);
    if (block.size() != 2 || block[0] < 0 || block[0] >= std::ssize(dims) || block[1] < 2)
      refuse(text, "layout");
    layout.blocks.push_back({static_cast<int>(block[0]), block[1]});
  }
  if (layout.strides.size() != dims.size()) refuse(text, "layout");
  return layout;
}

std::string print(const Operand& operand) {
  std::string text(name_of(operand.argument));
  if (const std::optional<Attribute>& attribute = operand.attribute) {
    text.append(":").append(role_names[static_cast<std::size_t>(attribute->role)]);
    text += ":" + text_of(attribute->mask) + ":" + text_of(attribute->groups);
    if (attribute->source != 0) text += ":" + text_of(attribute->source);
  }
  return text + "=" + onednn::print(operand.desc);
}

Operand parse_operand(std::string_view name, std::string_view desc) {
  Operand operand{argument_named(name.substr(0, name.find(':'))), parse_desc(desc)};
  if (name.find(':') == std::string_view::npos) return operand;
  const std::vector<std::string_view> parts = fields(name, 4, "attribute", 1);
  operand.attribute = {named<Attribute::Role>(role_names, parts[1], "role"), parsed<int>(parts[2]),
                       parsed<Shape>(parts[3]), parts.size() > 4 ? parsed<int>(parts[4]) : 0};
  return operand;
}

}  // namespace

std::string print(const Desc& desc) {
  const std::optional<Layout>& layout = desc.layout;
  std::string text =
      std::string(core::name_of(desc.dtype)) + ":" + text_of(layout ? layout->dims : desc.dims) + ":";
  if (!layout) return text + "any";
  text += layout->tag;
  if (layout->tag.empty()) {
    text += "@" + text_of(layout->strides);
    for (const Block& block : layout->blocks) text += "*" + text_of(Shape{block.axis, block.size});
  }
  for (const auto& [kind, dims, arguments] : desc.derivations) {
    text.append("/").append(derivation_names[static_cast<std::size_t>(kind)]);
    text += ":" + text_of(dims) + ":" + text_of(arguments);
  }
  if (const Compensation& sums = desc.compensation)
    text += "/compensation:" + text_of(sums.for_signed_source) + ":" + text_of(sums.for_zero_point);
  return text;
}

Desc parse_desc(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const std::vector<std::string_view> base = fields(text.substr(0, text.find('/')), 3, "descriptor");
  Desc desc{dtype_named(base[0]), parsed<Shape>(base[1])};
  if (base[2] != "any") desc.layout = parse_layout(base[2], desc.dims);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::vector<std::string_view> made = fields(parts[i], 3, "derivation");
    if (made[0] == "compensation") {
      desc.compensation = {parsed<int>(made[1]), parsed<int>(made[2])};
      continue;
    }
    desc.dims = parsed<Shape>(made[1]);
    desc.derivations.push_back({named<Derivation::Kind>(derivation_names, made[0], "derivation"), desc.dims,
                                parsed<Shape>(made[2])});
  }
  return desc;
}

std::string print(const Pattern& pattern) {
  std::string text;
  for (const Pattern::Tensor& x : pattern.tensors) {
    text += x.type + ":" + text_of(x.dims) + ":" + text_of(x.operand) + ":" +
            (x.constant ? text_of(*x.constant) : "") + ":" + text_of(x.is_fixed) + ":" +
            text_of(x.overwrites) + "/";
  }
  text.back() = ';';
  for (const auto& [kind, inputs, output, settings] : pattern.nodes) {
    text += kind + ":" + text_of(inputs) + ":" + text_of(output);
    for (const auto& [name, value] : settings)
      text += ":" + name + ":" + text_of(value.index()) + ":" +
              std::visit([](const auto& typed) { return text_of(typed); }, value);
    text += "/";
  }
  text.pop_back();
  return text;
}

Pattern parse_pattern(std::string_view text) {
  static const std::array<Pattern::Setting::Value, 6> types{
      Index{}, 0.F, Shape(), std::vector<float>(), false, std::string()};
  const std::vector<std::string_view> halves = split(text, ';');
  if (halves.size() != 2) refuse(text, "pattern");
  Pattern pattern;
  for (const std::string_view tensor : split(halves[0], '/')) {
    const std::vector<std::string_view> x = fields(tensor, 6, "tensor");
    pattern.tensors.push_back({std::string(x[0]),
                               parsed<Shape>(x[1]),
                               {},
                               parsed<int>(x[2]),
                               x[3].empty() ? std::nullopt : std::optional(parsed<double>(x[3])),
                               parsed<bool>(x[4]),
                               parsed<int>(x[5])});
  }
  for (const std::string_view node : split(halves[1], '/')) {
    const std::vector<std::string_view> x = fields(node, 3, "node", node.size());
    pattern.nodes.push_back({std::string(x[0]), parsed<Shape>(x[1]), parsed<Index>(x[2])});
    for (std::size_t i = 3; i + 2 < x.size(); i += 3) {
      Pattern::Setting::Value value = types.at(parsed<std::size_t>(x[i + 1]));
      std::visit([&](auto& typed) { read(x[i + 2], typed); }, value);
      pattern.nodes.back().settings.push_back({std::string(x[i]), std::move(value)});
    }
  }
  return pattern;
}

std::string print(const Problem& problem) {
  const auto& [kind, algorithm, parameters, training, chosen] = problem.recipe;
  std::string text(kind->name);
  if (!algorithm.empty()) text += " " + algorithm;
  if (training) text += " training";
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    text.append(" ").append(kind->parameters[i].name).append("=");
    text += std::visit([](const auto& value) { return text_of(value); }, parameters[i]);
  }
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i] != 0)
      text.append(" ").append(modes()[i].name).append("=").append(modes()[i].words[chosen[i]]);
  }
  for (const Operand& input : problem.inputs) text += " " + print(input);
  text += " ->";
  for (const Operand& output : problem.outputs) text += " " + print(output);
  for (const auto& [name, alpha, beta, old_type] : problem.posts) {
    text += " +" + name + ":" + text_of(alpha) + ":" + text_of(beta);
    if (old_type) text.append(":").append(core::name_of(*old_type));
  }
  return text;
}

Problem parse_problem(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  Problem problem{Recipe(text.substr(0, text.find(' ')))};
  Recipe& recipe = problem.recipe;
  std::vector<Operand>* operands = &problem.inputs;
  for (const std::string_view word : std::span(words).subspan(1)) {
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals), value = word.substr(equals + 1);
    if (word == "->") {
      operands = &problem.outputs;
    } else if (word.starts_with('+')) {
      const std::vector<std::string_view> post = fields(word.substr(1), 3, "post-op", 1);
      problem.posts.push_back({std::string(post[0]), parsed<float>(post[1]), parsed<float>(post[2])});
      if (post.size() > 3) problem.posts.back().old_type = dtype_named(post[3]);
    } else if (word == "training") {
      recipe.training = true;
    } else if (equals == std::string_view::npos) {
      recipe.algorithm = word;
    } else if (value.find(':') != std::string_view::npos) {
      operands->push_back(parse_operand(name, value));
    } else if (!recipe.has(name)) {
      recipe.set_mode(name, value);
    } else {
      Parameter parameter = recipe[name];
      std::visit([&](auto& typed) { read(value, typed); }, parameter);
      recipe.set(name, std::move(parameter));
    }
  }
  if (problem.inputs.empty() || problem.outputs.empty()) refuse(text, "problem: it needs inputs and outputs");
  return problem;
}

}  // namespace layoutfuzz::core::onednn
