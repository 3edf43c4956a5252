#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// Values as one string of words, to hash and to compare. Each part of a problem is taken apart by a
/// structured binding, so a new member does not compile until it is added here.
class Words {
 public:
  /// Keeps its memory.
  void clear() { size_ = 0; }

  template <class... Scalars>
  void add(Scalars... scalars) {
    std::uint64_t* next = append(sizeof...(scalars));
    ((*next++ = word_of(scalars)), ...);
  }

  template <class Scalar>
  void add_list(const std::vector<Scalar>& list) {
    std::uint64_t* next = append(list.size() + 1);
    *next++ = list.size();
    for (const Scalar scalar : list) *next++ = word_of(scalar);
  }

  void add_text(std::string_view text);
  void add_recipe(const Recipe& recipe);
  void add_post(const Post& post);
  void add_operand(const Operand& operand);

  std::size_t hash() const;
  bool operator==(const Words& other) const;

 private:
  template <class Integer>
  static std::uint64_t word_of(Integer integer) {
    return static_cast<std::uint64_t>(integer);
  }
  // The sum makes one of the two zeros, which are equal.
  static std::uint64_t word_of(float real) { return std::bit_cast<std::uint32_t>(real + 0.F); }

  std::uint64_t* append(std::size_t words) {
    if (size_ + words > words_.size()) words_.resize(2 * (size_ + words) + 64);
    return &words_[std::exchange(size_, size_ + words)];
  }

  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace layoutfuzz::core::onednn
