# Writes the source that defines the tables of core/onednn/names.hpp, from the headers in that folder.
function(layoutfuzz_list_onednn_names include_dir output)
  file(GLOB headers "${include_dir}/oneapi/dnnl/dnnl*_types.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(code "")
  foreach(header IN LISTS headers)
    file(READ "${header}" text)
    string(REGEX REPLACE "//[^\n]*" "" text "${text}")
    string(APPEND code "${text}")
  endforeach()
  foreach(enum alg_kind data_type cpu_isa fpmath_mode)
    string(REGEX MATCH "{[^{}]*} *dnnl_${enum}_t" body "${code}")
    string(REGEX MATCHALL "[{,][ \n]*dnnl_[a-z0-9_]+" ${enum} "${body}")
    list(TRANSFORM ${enum} REPLACE "^[{,][ \n]*(dnnl_(cpu_isa_|fpmath_mode_)?)(.*)" "      {\"\\3\", \\1\\3},\n")
    list(JOIN ${enum} "" ${enum})
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "core/onednn/names.hpp"

namespace layoutfuzz::core::onednn {

const Names<dnnl_alg_kind_t>& algorithm_names() {
  static const Names<dnnl_alg_kind_t> names{
@alg_kind@  };
  return names;
}

const Names<dnnl_data_type_t>& type_names() {
  static const Names<dnnl_data_type_t> names{
@data_type@  };
  return names;
}

const Names<dnnl_cpu_isa_t>& isa_names() {
  static const Names<dnnl_cpu_isa_t> names{
@cpu_isa@  };
  return names;
}

const Names<dnnl_fpmath_mode_t>& fpmath_names() {
  static const Names<dnnl_fpmath_mode_t> names{
@fpmath_mode@  };
  return names;
}

}  // namespace layoutfuzz::core::onednn
]])
endfunction()
