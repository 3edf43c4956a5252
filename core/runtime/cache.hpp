#pragma once

#include "core/onednn/primitive.hpp"
#include "core/problem/words.hpp"

namespace layoutfuzz::core::onednn {

/// The primitive for a problem, or null if oneDNN or its docs refuse it. This thread remembers either answer,
/// which saves the search for an implementation that oneDNN's own cache repeats.
std::shared_ptr<Primitive> cached_primitive(const Problem& problem);

/// The outcome of a search for a primitive.
struct Choice {
  std::shared_ptr<Primitive> primitive;
  std::string_view obstacle;  ///< why there is none; the text is static
};

/// What this thread last told `remember_choice` under that key. Null if it does not remember. The pointer
/// lasts until the next call of a function of this header.
const Choice* recall_choice(const Words& key);
void remember_choice(Words key, Choice choice);

/// Empties this thread's caches.
void forget_primitives();

}  // namespace layoutfuzz::core::onednn
