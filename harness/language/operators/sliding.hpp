#pragma once

#include <layoutfuzz/harness/operator.hpp>
#include <layoutfuzz/reference/window.hpp>

namespace layoutfuzz {

/// `stride`, `dilation`, `pad` and `pad_end`, after `first`.
std::vector<Key> with_window_keys(std::vector<Key> first);

/// A key of dims with one for each of `rank` spatial dims. A single number stands for all of them.
Shape spatial_key(const Step& step, std::string_view key, std::size_t rank);

reference::Window window_of(const Step& step, const Shape& kernel);

/// The shape of `channels` results of a window over `image`; or, `transposed`, the least image that gives
/// it as the result.
Shape slid_shape(const Signature& s, const Shape& image, const Shape& kernel, Index channels,
                 bool transposed = false);

}  // namespace layoutfuzz
