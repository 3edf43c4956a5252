#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/runtime/suspect.hpp"

namespace layoutfuzz::core {

/// A oneDNN bug that the core routes around, by refusing the primitive and trying another way.
struct Workaround {
  std::string_view name;                    ///< its program is corpus/known/NAME.lf
  Release since;                            ///< the first release that may have it
  Release fixed;                            ///< the first release known not to
  bool (*applies)(const Suspect& suspect);  ///< may take in more than the bug does
};

/// Those of x64, which are the three lists below.
std::span<const Workaround> workarounds();
std::vector<Workaround> workarounds_of_products();
std::vector<Workaround> workarounds_of_training();
std::vector<Workaround> other_workarounds();

/// Those that apply on AArch64 as well. It shares many bugs with x64.
std::span<const Workaround> aarch64_workarounds();

/// Those of the linked release on this architecture.
std::vector<Workaround> workarounds_in_force();

/// The name of the first of them that applies.
std::optional<std::string_view> workaround_for(const onednn::Primitive& primitive);

/// Whether oneDNN must not even be asked, since choosing a kernel may crash:
/// corpus/known/reorder-long-stride.lf.
bool is_unsafe_to_ask(const onednn::Problem& problem);

}  // namespace layoutfuzz::core
