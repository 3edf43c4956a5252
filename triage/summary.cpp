#include "triage/summary.hpp"

#include <algorithm>

namespace layoutfuzz {

void sort_findings(std::vector<Finding>& findings) {
  const auto rank = [](const Finding& one) {
    return std::tuple(!one.is_new(), one.is_known(), one.severity(), std::string_view(one.signature));
  };
  std::ranges::sort(findings, [&](const Finding& a, const Finding& b) { return rank(a) < rank(b); });
}

}  // namespace layoutfuzz
