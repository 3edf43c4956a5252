// Which workaround, if any, a problem meets on the linked release.
#include <vector>

#include "core/faults/faults.hpp"
#include "core/onednn/runtime.hpp"
#include "core/runtime/workarounds.hpp"

namespace layoutfuzz::core {

std::span<const Workaround> workarounds() {
  static const std::vector<Workaround> table = [] {
    std::vector<Workaround> all;
    for (const auto& rows : {other_workarounds(), workarounds_of_products(), workarounds_of_training()})
      all.insert(all.end(), rows.begin(), rows.end());
    return all;
  }();
  return table;
}

std::vector<Workaround> workarounds_in_force() {
  std::vector<Workaround> rows(workarounds().begin(), workarounds().end());
  if (onednn::architecture() == "aarch64")
    rows.insert(rows.end(), aarch64_workarounds().begin(), aarch64_workarounds().end());
  const Release release = onednn::linked_release();
  std::erase_if(rows, [&](const Workaround& row) { return release < row.since || release >= row.fixed; });
  return rows;
}

std::optional<std::string_view> workaround_for(const onednn::Primitive& primitive) {
  static const std::vector<Workaround> in_force = workarounds_in_force();
  const Suspect suspect{primitive.problem(), primitive};
  for (const Workaround& row : in_force) {
    if (row.applies(suspect) && !is_turned_off(row.name)) return row.name;
  }
  return std::nullopt;
}

bool is_unsafe_to_ask(const onednn::Problem& problem) {
  // The bug needs more than three quarters of the first-level cache, which has 16 KiB at least.
  constexpr std::size_t safe_bytes = 12 << 10;
  const onednn::Desc& out = problem.output();
  if (!problem.recipe.is("reorder") || !out.layout || !out.layout->blocks.empty() ||
      count(out.dims) * size_of(problem.inputs[0].desc.dtype) <= safe_bytes)
    return false;
  for (std::size_t axis = 0; axis < out.dims.size(); ++axis) {
    if (out.dims[axis] > 1 && out.layout->strides[axis] == 1) return false;
  }
  return true;
}

}  // namespace layoutfuzz::core
