#pragma once

#include <memory>

#include <layoutfuzz/core/onednn/primitive.hpp>

namespace layoutfuzz::core::onednn {

/// The primitive for a problem, or null if oneDNN refuses it. This thread remembers either answer, which
/// saves the search for an implementation that oneDNN's own cache repeats. The problem's descriptors are
/// layouts or open: none is derived, and none was chosen by oneDNN.
std::shared_ptr<Primitive> cached_primitive(const Problem& problem);

/// Empties this thread's cache.
void forget_primitives();

}  // namespace layoutfuzz::core::onednn
