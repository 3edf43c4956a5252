#pragma once

#include <map>
#include <string_view>

#include <oneapi/dnnl/dnnl.h>

namespace layoutfuzz::core::onednn {

// Every value of some enums of the release's header, aliases included, by its name without the prefix. The
// build lists them: cmake/OnednnNames.cmake.

template <class Enum>
using Names = std::map<std::string_view, Enum>;

const Names<dnnl_alg_kind_t>& algorithm_names();
const Names<dnnl_data_type_t>& type_names();
const Names<dnnl_cpu_isa_t>& isa_names();
const Names<dnnl_fpmath_mode_t>& fpmath_names();

/// The value 0, which is "undefined" in each of them, for a name that the release lacks.
template <class Enum>
Enum value_of(const Names<Enum>& names, std::string_view name) {
  const auto found = names.find(name);
  return found == names.end() ? Enum{} : found->second;
}

}  // namespace layoutfuzz::core::onednn
