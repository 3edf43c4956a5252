#include <algorithm>

#include <layoutfuzz/harness/operator.hpp>

namespace layoutfuzz {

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
  if (!out.empty()) names.push_back(&out);
  return names;
}

std::vector<std::string> Step::uses() const {
  std::vector<std::string> names;
  for (const std::string* name : const_cast<Step*>(this)->uses()) names.push_back(*name);
  return names;
}

}  // namespace layoutfuzz
