#include <algorithm>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {

const std::string& Step::result() const {
  static const std::string none;
  return !results.empty() && results[0].is_new ? results[0].name : none;
}

const std::string& Step::out() const {
  static const std::string none;
  return !results.empty() && !results[0].is_new ? results[0].name : none;
}

Step& Step::set_first(std::string name, bool is_new) {
  if (results.empty()) results.emplace_back();
  results[0] = {std::move(name), is_new, results[0].place};
  return *this;
}

bool Step::makes(std::string_view name) const {
  return std::ranges::any_of(results, [&](const Destination& one) { return one.is_new && one.name == name; });
}

std::size_t Step::place_of_result(std::size_t result) const {
  return op->first_result + results[result].place;
}

std::size_t Step::place_of_input(std::size_t input) const {
  std::size_t place = input;
  for (unsigned bit = 0, rest = omitted; rest != 0 && bit <= place; ++bit, rest >>= 1) place += rest & 1;
  return place;
}

std::optional<std::size_t> Step::input_at(std::size_t place) const {
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (place_of_input(input) == place) return input;
  }
  return std::nullopt;
}

bool Step::names_inputs() const {
  if (inputs.empty()) return false;
  const std::size_t last = place_of_input(inputs.size() - 1);
  return last < op->operands.size() && (last >= inputs.size() || op->operands[last].opens_pair);
}

void Step::drop_input(std::size_t input) {
  if (!op->operands.empty()) omitted |= 1U << place_of_input(input);
  inputs.erase(inputs.begin() + static_cast<Index>(input));
}

const Value& Step::value(std::string_view key) const {
  static const Value none;
  if (const auto given = keys.find(key); given != keys.end()) return given->second;
  const Key* declared = op->key(key);
  if (declared == nullptr) return none;
  return declared->defaults_to.empty() ? declared->fallback : value(declared->defaults_to);
}

const Attribute* Step::attribute(Attribute::Role role, int target) const {
  const auto is_it = [&](const Attribute& one) { return one.role == role && one.target == target; };
  const auto found = std::find_if(attributes.begin(), attributes.end(), is_it);
  return found == attributes.end() ? nullptr : &*found;
}

Shape Step::integers(std::string_view key) const {
  const std::vector<double>& numbers = value(key).numbers;
  Shape all(numbers.size());
  std::transform(numbers.begin(), numbers.end(), all.begin(),
                 [](double number) { return static_cast<Index>(number); });
  return all;
}

int Step::choice(std::string_view key) const {
  const auto& choices = op->key(key)->choices;
  return static_cast<int>(std::find(choices.begin(), choices.end(), word(key)) - choices.begin());
}

Step& Step::set(const std::string& key, const Shape& integers) {
  keys[key] = {{integers.begin(), integers.end()}};
  return *this;
}

Step& Step::set(const std::string& key, double number) {
  keys[key] = {{number}};
  return *this;
}

Step& Step::set_word(const std::string& key, std::string_view word) {
  keys[key] = {{}, std::string(word)};
  return *this;
}

std::vector<std::string*> Step::uses() {
  std::vector<std::string*> names;
  for (std::string& input : inputs) names.push_back(&input);
  for (PostOp& post : posts) {
    if (!post.operand.empty()) names.push_back(&post.operand);
    if (!post.condition.empty()) names.push_back(&post.condition);
  }
  for (Attribute& attribute : attributes) names.push_back(&attribute.operand);
  for (Destination& one : results) {
    if (!one.is_new) names.push_back(&one.name);
  }
  return names;
}

std::vector<std::string> Step::uses() const {
  std::vector<std::string> names;
  for (const std::string* name : const_cast<Step*>(this)->uses()) names.push_back(*name);
  return names;
}

bool Graph::is_constant(std::size_t place) const {
  return std::ranges::count(constants, parameters[place]) > 0;
}

bool Program::has_calls() const {
  return std::ranges::any_of(steps, [](const Step& step) { return step.op->is_call(); });
}

}  // namespace layoutfuzz
