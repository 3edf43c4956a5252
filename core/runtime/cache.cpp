#include "core/runtime/cache.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/faults/faults.hpp"
#include "core/onednn/runtime.hpp"

namespace layoutfuzz::core::onednn {
namespace {

// The default size of oneDNN's own cache, which may still serve what is dropped here.
constexpr std::size_t capacity = 1024;

// Enough for most keys, which then take one allocation.
constexpr std::size_t usual_words = 96;

struct Hash {
  std::size_t operator()(const Key& key) const { return key.hash(); }
};

struct Caches {
  using Map = std::unordered_map<Key, std::shared_ptr<Primitive>, Hash>;
  Map primitives;
  Map choices;
};

Caches& caches() {
  thread_local Caches own;
  return own;
}

void add_desc(Key& key, const Desc& desc) {
  key.add(desc.dtype, desc.layout.has_value());
  key.add_dims(desc.dims);
  if (!desc.layout || (!desc.layout->is_row_major() && faulty(Fault::cache_key_layout))) return;
  if (!desc.layout->is_row_major()) key.add_dims(desc.layout->strides);
  for (const Block& block : desc.layout->blocks) key.add(block.axis, block.size);
  key.add(-1);
}

Key key_of(const Problem& problem) {
  Key key(problem.recipe);
  key.add(problem.inputs.size());
  for (const Input& input : problem.inputs) {
    key.add(input.argument);
    add_desc(key, input.desc);
  }
  add_desc(key, problem.output);
  for (const Fused& post : problem.posts) key.add_post(post);
  return key;
}

}  // namespace

void Key::restart(const Recipe& recipe) {
  size_ = 0;
  if (words_.empty()) words_.resize(usual_words);
  add(thread_count(), recipe.kind, recipe.algorithm, recipe.output_argument, recipe.axis, recipe.size,
      recipe.alpha, recipe.beta, recipe.k, recipe.flags, recipe.training);
  if (recipe.scales.empty() || !faulty(Fault::cache_key_scales)) add_list<float>(recipe.scales);
  const Sliding& window = recipe.window;
  add_dims(window.kernel);
  if (window.kernel.empty()) return;
  for (const Shape* dims : {&window.stride, &window.dilation, &window.pad, &window.pad_end}) add_dims(*dims);
}

void Key::add_post(const Fused& post) {
  if (!faulty(Fault::cache_key_post_ops)) add(post.kind, post.algorithm, post.alpha, post.beta);
}

std::size_t Key::hash() const {
  // No multiplication waits for another word's.
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < size_; ++i) sum = std::rotl(sum, 5) + words_[i] * 0x9e3779b97f4a7c15;
  return sum;
}

bool Key::operator==(const Key& other) const {
  return std::equal(words_.data(), words_.data() + size_, other.words_.data(),
                    other.words_.data() + other.size_);
}

std::shared_ptr<Primitive> cached_primitive(const Problem& problem) {
  Caches::Map& primitives = caches().primitives;
  Key key = key_of(problem);
  if (const auto found = primitives.find(key); found != primitives.end()) return found->second;
  if (primitives.size() == capacity) forget_primitives();
  return primitives.emplace(std::move(key), Primitive::create(problem).primitive).first->second;
}

const std::shared_ptr<Primitive>* recall_choice(const Key& key) {
  const Caches::Map& choices = caches().choices;
  const auto found = choices.find(key);
  return found == choices.end() ? nullptr : &found->second;
}

void remember_choice(Key key, std::shared_ptr<Primitive> primitive) {
  Caches::Map& choices = caches().choices;
  if (choices.size() == capacity) choices.clear();
  choices.insert_or_assign(std::move(key), std::move(primitive));
}

void forget_primitives() { caches() = {}; }

}  // namespace layoutfuzz::core::onednn
