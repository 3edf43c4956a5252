#include "core/problem/words.hpp"

#include <algorithm>
#include <tuple>

namespace layoutfuzz::core::onednn {

void Words::add_text(std::string_view text) {
  const std::size_t words = text.size() / 8 + 1;
  std::uint64_t* next = append(words);
  next[words - 1] = 0;
  text.copy(reinterpret_cast<char*>(next), text.size());
}

void Words::add_recipe(const Recipe& recipe) {
  const auto& [kind, algorithm, parameters, training, chosen] = recipe;
  add(reinterpret_cast<std::uintptr_t>(kind), training);
  std::apply([&](auto... places) { add(places...); }, chosen);
  add_text(algorithm);
  for (const Parameter& parameter : parameters) {
    std::visit(
        [this](const auto& value) {
          if constexpr (std::is_arithmetic_v<std::decay_t<decltype(value)>>) {
            this->add(value);
          } else {
            this->add_list(value);
          }
        },
        parameter);
  }
}

void Words::add_post(const Post& post) {
  const auto& [algorithm, alpha, beta, old_type] = post;
  add_text(algorithm);
  add(alpha, beta, old_type.value_or(DType::f64));
}

void Words::add_operand(const Operand& operand) {
  const auto& [argument, desc, attribute] = operand;
  const auto& [dtype, dims, layout, derivations, compensation] = desc;
  add(argument, dtype, layout.has_value(), derivations.size(), attribute.has_value(),
      compensation.for_signed_source, compensation.for_zero_point);
  add_list(dims);
  if (layout) {
    const auto& [own_dims, strides, blocks, tag] = *layout;
    add_list(own_dims);
    add_list(strides);
    add_text(tag);
    add(blocks.size());
    for (const auto [axis, size] : blocks) add(axis, size);
  }
  for (const auto& [kind, result, arguments] : derivations) {
    add(kind);
    add_list(result);
    add_list(arguments);
  }
  if (!attribute) return;
  const auto& [role, mask, groups, source] = *attribute;
  add(role, mask, source);
  add_list(groups);
}

std::size_t Words::hash() const {
  // No multiplication waits for another word's.
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < size_; ++i) sum = std::rotl(sum, 5) + words_[i] * 0x9e3779b97f4a7c15;
  return sum;
}

bool Words::operator==(const Words& other) const {
  return std::equal(words_.data(), words_.data() + size_, other.words_.data(),
                    other.words_.data() + other.size_);
}

std::size_t hash_of(const Problem& problem) {
  const auto& [recipe, inputs, outputs, posts] = problem;
  thread_local Words words;
  words.clear();
  words.add_recipe(recipe);
  for (const Operand& input : inputs) words.add_operand(input);
  for (const Operand& output : outputs) words.add_operand(output);
  for (const Post& post : posts) words.add_post(post);
  return words.hash();
}

}  // namespace layoutfuzz::core::onednn
