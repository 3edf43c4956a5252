#include "core/runtime/cache.hpp"

#include <unordered_map>

#include "core/faults/faults.hpp"
#include "core/onednn/runtime.hpp"
#include "core/problem/contract.hpp"

namespace layoutfuzz::core::onednn {
namespace {

// The default size of oneDNN's own cache, which may still serve what is dropped here.
constexpr std::size_t capacity = 1024;

struct Hash {
  std::size_t operator()(const Words& key) const { return key.hash(); }
  std::size_t operator()(const Problem& problem) const { return hash_of(problem); }
};

using Primitives = std::unordered_map<Problem, std::shared_ptr<Primitive>, Hash>;
using Choices = std::unordered_map<Words, Choice, Hash>;

struct Caches {
  std::unordered_map<int, Primitives> primitives;  // by the number of threads that they were built for
  Choices choices;
};

Caches& caches() {
  thread_local Caches own;
  return own;
}

}  // namespace

std::shared_ptr<Primitive> cached_primitive(const Problem& problem) {
  if (caches().primitives[thread_count()].size() == capacity) forget_primitives();
  Primitives& primitives = caches().primitives[thread_count()];
  const Problem& key = mistake::with_key(problem);
  if (const auto found = primitives.find(key); found != primitives.end()) return found->second;
  const bool offered = !undocumented(problem, linked_release(), place_of);
  return primitives.emplace(key, offered ? Primitive::create(problem).primitive : nullptr).first->second;
}

const Choice* recall_choice(const Words& key) {
  const Choices& choices = caches().choices;
  const auto found = choices.find(key);
  return found == choices.end() ? nullptr : &found->second;
}

void remember_choice(Words key, Choice choice) {
  Choices& choices = caches().choices;
  if (choices.size() == capacity) choices.clear();
  choices.insert_or_assign(std::move(key), std::move(choice));
}

void forget_primitives() {
  caches() = {};
#ifdef LAYOUTFUZZ_FAULTS
  injection.caches_are_new = true;
#endif
}

}  // namespace layoutfuzz::core::onednn
