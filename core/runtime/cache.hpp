#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/onednn/primitive.hpp"

namespace layoutfuzz::core::onednn {

/// What a primitive is remembered under: all that went into its choice, as a string of words.
class Key {
 public:
  /// Starts with the recipe and the number of threads.
  explicit Key(const Recipe& recipe) { restart(recipe); }

  /// The same, in the memory that it has.
  void restart(const Recipe& recipe);

  template <class... Scalars>
  void add(Scalars... scalars) {
    std::uint64_t* next = append(sizeof...(scalars));
    ((*next++ = word_of(scalars)), ...);
  }
  template <class Scalar>
  void add_list(std::span<const Scalar> list) {
    std::uint64_t* next = append(list.size() + 1);
    *next++ = list.size();
    for (const Scalar scalar : list) *next++ = word_of(scalar);
  }
  void add_dims(const Shape& dims) { add_list<Index>(dims); }
  void add_post(const Fused& post);

  std::size_t hash() const;
  bool operator==(const Key& other) const;

 private:
  template <class Integer>
  static std::uint64_t word_of(Integer integer) {
    return static_cast<std::uint64_t>(integer);
  }
  static std::uint64_t word_of(float real) { return std::bit_cast<std::uint32_t>(real); }

  std::uint64_t* append(std::size_t words) {
    if (size_ + words > words_.size()) words_.resize(2 * (size_ + words));
    return &words_[std::exchange(size_, size_ + words)];
  }

  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

/// The primitive for a problem, or null if oneDNN refuses it. This thread remembers either answer, which
/// saves the search for an implementation that oneDNN's own cache repeats. The problem's descriptors are
/// layouts or open: none is derived, and none was chosen by oneDNN.
std::shared_ptr<Primitive> cached_primitive(const Problem& problem);

/// What this thread last told `remember_choice` under that key, which may be "no primitive". Null if it
/// does not remember. The pointer lasts until the next call of a function of this header.
const std::shared_ptr<Primitive>* recall_choice(const Key& key);
void remember_choice(Key key, std::shared_ptr<Primitive> primitive);

/// Empties this thread's caches.
void forget_primitives();

}  // namespace layoutfuzz::core::onednn
