#include "fuzz/generate/rules/rules.hpp"

#include <algorithm>

namespace layoutfuzz {

Rule::Write rule_for(std::string_view family) {
  static const Rules rules = [] {
    Rules rows;
    for (const auto add : {add_movement_rules, add_indexing_rules, add_binary_rules, add_reduction_rules,
                           add_convolution_rules, add_matmul_rules, add_pooling_rules,
                           add_normalization_rules, add_transformer_rules, add_recurrent_rules})
      add(rows);
    return rows;
  }();
  const auto own =
      std::find_if(rules.begin(), rules.end(), [&](const Rule& rule) { return rule.family == family; });
  return own != rules.end() ? own->write : write_by_row;
}

}  // namespace layoutfuzz
