#pragma once

#include <functional>

#include "core/problem/problem.hpp"

namespace layoutfuzz::core::onednn {

/// What a release makes of a descriptor. Nothing if it is open or refused.
using Placer = std::function<std::optional<Place>(const Desc&)>;

/// What about a problem the docs of that release do not offer, if anything. oneDNN accepts some such
/// problems and then computes nonsense, which is no bug of its own.
std::optional<std::string_view> undocumented(const Problem& problem, Release release, const Placer& place);

/// Whether it is a product of floats with integer weights, which oneDNN converts only when told to.
bool decompresses_weights(const Problem& problem);

/// The mode that it is given. Weights are decompressed to the type of the source, unless it names another.
std::string_view fpmath_of(const Problem& problem);

/// The first release whose docs say that a buffer on x64 needs no alignment.
inline constexpr Release unaligned_since = "3.9";

}  // namespace layoutfuzz::core::onednn
