#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include <layoutfuzz/harness/lines.hpp>
#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/harness/tags.hpp>

#include "harness/language/attributes.hpp"
#include "harness/language/scope.hpp"

namespace layoutfuzz {
namespace {

// A piece of the user's text, short and printable enough for a message.
std::string quoted(std::string_view text) {
  std::string shown(text.substr(0, 40));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return std::iscntrl(static_cast<unsigned char>(c)) != 0; },
      '?');
  return "'" + shown + (text.size() > 40 ? "...'" : "'");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  parts.reserve(std::count(text.begin(), text.end(), separator) + 1);
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

// Words and equals signs. Blanks around a comma do not end a word.
void tokenize(std::string_view line, std::vector<std::string>& tokens) {
  tokens.clear();
  for (const auto* at = line.begin(); (at = std::find_if_not(at, line.end(), is_blank)) != line.end();) {
    const auto* end =
        *at == '=' ? at + 1 : std::find_if(at, line.end(), [](char c) { return c == '=' || is_blank(c); });
    const std::string_view token(at, end);
    if (!tokens.empty() && (tokens.back().back() == ',' || token[0] == ',')) {
      tokens.back() += token;
    } else {
      tokens.emplace_back(token);
    }
    at = end;
  }
}

class LineParser {
 public:
  LineParser(int line, const Scope& scope) : scope_(scope) { step_.line = line; }

  // The line that opens a graph.
  Graph header(const std::vector<std::string>& tokens) const {
    const auto equals = std::ranges::find(tokens, "=");
    const auto key = equals == tokens.end() ? equals : equals - 1;
    if (key - tokens.begin() < 2) fail("graph: needs a name");
    Graph graph{name(tokens[1]), names({tokens.begin() + 2, key})};
    if (key == tokens.end()) return graph;
    if (lower_case(*key) != "constant") fail("graph has no key " + quoted(*key));
    if (tokens.end() - key != 3) fail("graph: constant= comes last, and has one list, as in constant=w,b");
    graph.constants = names({key + 2, tokens.end()});
    return graph;
  }

  // Blanks or commas part them.
  std::vector<std::string> names(std::span<const std::string> tokens) const {
    std::vector<std::string> all;
    for (const std::string& list : tokens) {
      for (const std::string_view part : split(list, ',')) all.push_back(name(part));
    }
    return all;
  }

  Step parse(const std::vector<std::string>& tokens) {
    std::size_t at = 0;
    if (tokens.size() > 1 && tokens[1] == "=") {
      add_results(tokens[0], true);
      at = 2;
    }
    if (at == tokens.size()) fail("an operator must follow '='");
    step_.op = find_operator(lower_case(tokens[at]));
    if (step_.op == nullptr) fail("unknown operator " + quoted(tokens[at]));
    if (step_.op->is_call()) {
      if (++at == tokens.size()) fail(step_.op->name + ": needs the name of a graph");
      step_.graph = scope_.graph_named(name(tokens[at]), step_.line);
    }
    std::vector<std::string> seen;
    for (++at; at < tokens.size(); ++at) {
      if (at + 1 == tokens.size() || tokens[at + 1] != "=") {
        step_.inputs.push_back(name(tokens[at]));
        continue;
      }
      const std::string key = lower_case(tokens[at]);
      at += 2;
      if (at == tokens.size() || (at + 1 < tokens.size() && tokens[at + 1] == "="))
        fail(quoted(key) + " has no value");
      if (std::find(seen.begin(), seen.end(), key) != seen.end()) fail(quoted(key) + " is given twice");
      seen.push_back(key);
      assign(key, tokens[at]);
    }
    add_named_inputs();
    if (step_.graph) add_seeds();
    std::ranges::sort(step_.results, {}, &Destination::place);
    step_.attributes = in_order(std::move(step_.attributes));
    return std::move(step_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InvalidProgram(step_.line, cause); }

  std::string name(std::string_view text) const {
    const auto is_letter = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
    };
    if (text.empty() || text.size() > 64 || (text[0] >= '0' && text[0] <= '9') ||
        !std::all_of(text.begin(), text.end(), is_letter)) {
      fail(quoted(text) +
           " is no name: a name has up to 64 letters, digits and underscores, and no digit first");
    }
    return std::string(text);
  }

  // A dash stands for a result that the list does not name.
  void add_results(std::string_view list, bool are_new) {
    for (std::size_t place = 0; const std::string_view part : split(list, ',')) {
      if (part != "-") step_.results.push_back({name(part), are_new, place});
      ++place;
    }
  }

  void add_named_inputs() {
    std::size_t next = step_.inputs.size();
    for (auto& [place, array] : named_) {
      if (place < next) fail(quoted(step_.op->operands[place].name) + " is given twice");
      for (; next < place; ++next) step_.omitted |= 1U << next;
      step_.inputs.push_back(std::move(array));
      ++next;
    }
  }

  // Once they follow the arguments, only their number tells them apart.
  void add_seeds() {
    const Graph& graph = *step_.graph;
    if (step_.inputs.size() != graph.parameters.size()) {
      fail(fmt::format("{}: '{}' takes {} arrays, not {}", step_.op->name, graph.name,
                       graph.parameters.size(), step_.inputs.size()));
    }
    step_.inputs.insert(step_.inputs.end(), seeds_.begin(), seeds_.end());
  }

  void differentiate_by(std::string_view list) {
    const std::vector<std::string>& parameters = step_.graph->parameters;
    for (const std::string_view part : split(list, ',')) {
      step_.of.push_back(std::ranges::find(parameters, part) - parameters.begin());
      if (step_.of.back() == parameters.size())
        fail(fmt::format("of: {} is no parameter of '{}'", quoted(part), step_.graph->name));
    }
  }

  double number(std::string_view key, std::string_view text) const {
    const std::string_view digits = text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
    const double value = number_in<double>(digits).value_or(NAN);
    const bool is_allowed = key == "values" ? !std::isnan(value) : std::isfinite(value);
    if (!is_allowed) {
      fail(fmt::format("{}: {} is not a finite number{}", key, quoted(text),
                       key == "values" ? ", inf or -inf" : ""));
    }
    if (key != "values" && !reference::limits_of(DType::f32).contains(value))
      fail(fmt::format("{}: {} is too large", key, quoted(text)));
    return value;
  }

  double integer(const Key& key, std::string_view text) const {
    const double value = number(key.name, text);
    if (value != std::floor(value) || value < key.least)
      fail(fmt::format("{}: {} is not a whole number from {} on", key.name, quoted(text), key.least));
    if (value >= 0x1p32) fail(fmt::format("{}: {} is not a whole number below 2^32", key.name, quoted(text)));
    return value + 0.0;  // without the sign of -0
  }

  template <class Choices>
  std::size_t choose(std::string_view key, const std::string& word, const Choices& choices) const {
    const auto found = std::find(choices.begin(), choices.end(), word);
    if (found == choices.end())
      fail(fmt::format("{}: {} is not one of {}", key, quoted(word), fmt::join(choices, ", ")));
    return found - choices.begin();
  }

  Value value(const Key& key, std::string_view text) const {
    using Type = Key::Type;
    const std::string word = lower_case(text);
    if (key.type == Type::word && key.choices.empty()) return {{}, std::string(text)};
    if (key.type == Type::word) return {{}, std::string(key.choices[choose(key.name, word, key.choices)])};
    if (key.type == Type::layout) {
      const std::optional<std::string> tag = canonical_tag(text);
      if (!tag)
        fail("layout: " + quoted(text) +
             " is no oneDNN tag; a tag's letter case matters, as in aBcd8b or nChw8c");
      return {{}, *tag};
    }
    if (word == "scalar" && (key.name == "shape" || key.name == "order" || key.name == "strides")) return {};
    if (key.type == Type::dims && word.find_first_not_of("0123456789x+-.e") != std::string::npos)
      fail(fmt::format("{}: {} is not dims, which are written as in 2x3", key.name, quoted(text)));
    const bool single = key.type == Type::integer || key.type == Type::number;
    const bool real = key.type == Type::number || key.type == Type::numbers;
    Value parsed;
    const std::vector<std::string_view> parts = split(word, single                   ? ' '
                                                            : key.type == Type::dims ? 'x'
                                                                                     : ',');
    parsed.numbers.reserve(parts.size());
    for (const std::string_view part : parts)
      parsed.numbers.push_back(real ? number(key.name, part) : integer(key, part));
    if (!real && parsed.numbers.size() > max_rank)
      fail(fmt::format("{}: {} dims are more than the limit of {}", key.name, parsed.numbers.size(),
                       max_rank));
    return parsed;
  }

  PostOp sum_post_op(std::string_view text, const std::vector<std::string_view>& parts) const {
    if (parts.size() > 4) fail("post: " + quoted(text) + " has too many parameters");
    PostOp post{"sum", {parts.size() > 1 ? number("post", parts[1]) : 1}};
    const double zero_point = parts.size() > 2 ? integer(Key::integer("post", 0, -0x1p24), parts[2]) : 0;
    if (zero_point > 0x1p24) fail("post: the zero point of sum is above 2^24");
    if (zero_point != 0) post.parameters.push_back(zero_point);
    if (parts.size() > 3)
      post.old_type = static_cast<DType>(choose("post", lower_case(parts[3]), reference::dtype_names));
    return post;
  }

  Attribute given(Attribute attribute, const std::string& key, std::string_view text) const {
    const std::vector<std::string_view> parts = split(text, ':');
    if (parts.size() > 3) fail(key + ": " + quoted(text) + " is not ARRAY, ARRAY:MASK or ARRAY:MASK:GROUPS");
    attribute.operand = name(parts[0]);
    const double mask = parts.size() > 1 ? integer(Key::integer(key + "'s mask", 0), parts[1]) : 0;
    if (mask >= 1 << max_rank) fail(fmt::format("{}: mask {} has more than {} bits", key, mask, max_rank));
    attribute.mask = static_cast<int>(mask);
    if (parts.size() < 3) return attribute;
    const std::vector<double> groups = value(Key::dims(key + "'s groups", 1, 1), parts[2]).numbers;
    if (groups.size() != 2) fail(key + ": groups are two dims, as in 32x1");
    attribute.groups = {static_cast<Index>(groups[0]), static_cast<Index>(groups[1])};
    return attribute;
  }

  PostOp post_op(std::string_view text) const {
    const std::vector<std::string_view> parts = split(text, ':');
    PostOp post{lower_case(parts[0])};
    const Operator* op = find_operator(post.name);
    const Operator::AsPostOp kind = op != nullptr ? op->traits.as_post_op : Operator::AsPostOp::never;
    if (kind == Operator::AsPostOp::binary) {
      if (parts.size() != 2) fail("post: " + quoted(text) + " needs one array, as in add:p");
      post.operand = name(parts[1]);
      return post;
    }
    if (kind == Operator::AsPostOp::ternary) {
      if (parts.size() != 3)
        fail("post: " + quoted(text) + " needs two arrays, as in select:other:condition");
      return {post.name, {}, name(parts[1]), name(parts[2])};
    }
    if (post.name == "sum") return sum_post_op(text, parts);
    if (kind == Operator::AsPostOp::never)
      fail("post: " + quoted(parts[0]) + " is not sum, select, prelu, a unary or a binary operator");
    post.parameters = default_parameters(post.name);
    if (parts.size() - 1 > post.parameters.size()) fail("post: " + quoted(text) + " has too many parameters");
    for (std::size_t i = 1; i < parts.size(); ++i) post.parameters[i - 1] = number("post", parts[i]);
    return post;
  }

  void assign(const std::string& key, std::string_view text) {
    const bool computes = step_.op->computes();
    const std::vector<Operator::Operand>& operands = step_.op->operands;
    if (computes && key == "out") {
      add_results(text, false);
    } else if (computes && key == "req") {
      step_.request = static_cast<Request>(choose(key, lower_case(text), request_names));
    } else if (computes && key == "post") {
      for (const std::string_view part : split(text, ',')) step_.posts.push_back(post_op(part));
    } else if (step_.op->name == "grad" && key == "of") {
      differentiate_by(text);
    } else if (step_.op->name == "grad" && key == "seed") {
      seeds_ = names(std::array{std::string(text)});
    } else if (const Key* declared = step_.op->key(key)) {
      step_.keys[key] = value(*declared, text);
    } else if (const auto operand = std::ranges::find(operands, key, &Operator::Operand::name);
               operand != operands.end()) {
      named_[operand - operands.begin()] = name(text);
    } else if (const std::optional<Attribute> attribute = attribute_named(key, *step_.op)) {
      step_.attributes.push_back(given(*attribute, key, text));
    } else {
      fail(step_.op->name + " has no key " + quoted(key));
    }
  }

  const Scope& scope_;
  Step step_;
  std::vector<std::string> seeds_;
  std::map<std::size_t, std::string> named_;  // the inputs that are given by name, by place
};

}  // namespace

Program parse(std::string_view text) {
  if (text.size() > max_program_bytes)
    throw InvalidProgram(1, "the program is larger than the limit of 1 MiB");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Program program;
  const std::vector<std::string_view> lines = lines_of(text);
  program.steps.reserve(std::min(lines.size(), max_steps));
  std::vector<std::string> tokens;
  Scope scope;
  std::size_t steps = 0;
  int number = 0;
  for (const std::string_view line : lines) {
    ++number;
    if (line.find('\0') != std::string_view::npos)
      throw InvalidProgram(number, "the file has a NUL byte; a program is text in UTF-8");
    const std::string_view code = line.substr(0, line.find('#'));
    if (code.find("\xC2\xA0") != std::string_view::npos)
      throw InvalidProgram(number, "the line has a no-break space; use a plain one");
    tokenize(code, tokens);
    if (tokens.empty()) continue;
    // An array may have the name of a keyword.
    const std::string keyword = tokens.size() == 1 || tokens[1] != "=" ? lower_case(tokens[0]) : "";
    if (keyword == "format") {
      if (steps > 0) throw InvalidProgram(number, "'format' must come before every step");
      if (tokens.size() != 2 || tokens[1] != "1")
        throw InvalidProgram(number, "this release reads only 'format 1'");
      continue;
    }
    if (steps++ == max_steps)
      throw InvalidProgram(number, "the program has more than the limit of 10000 steps");
    LineParser parser(number, scope);
    if (keyword == "graph") {
      scope.open(parser.header(tokens), number);
    } else if (keyword == "return") {
      scope.close(parser.names(std::span(tokens).subspan(1)), number);
    } else if (scope.is_open()) {
      scope.add(parser.parse(tokens));
    } else {
      program.steps.push_back(parser.parse(tokens));
    }
  }
  scope.finish();
  return program;
}

}  // namespace layoutfuzz
