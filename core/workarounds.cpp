#include <algorithm>
#include <vector>

#include <layoutfuzz/core/onednn/runtime.hpp>
#include <layoutfuzz/core/workarounds.hpp>

namespace layoutfuzz::core {

std::span<const Workaround> workarounds() {
  static const std::vector<Workaround> table{};
  return table;
}

bool is_known_bad(const onednn::Problem& problem, const onednn::Primitive& primitive) {
  static const int release = onednn::release_number();
  const auto table = workarounds();
  return std::any_of(table.begin(), table.end(), [&](const Workaround& bug) {
    return bug.since <= release && release < bug.fixed && bug.applies(problem, primitive);
  });
}

}  // namespace layoutfuzz::core
