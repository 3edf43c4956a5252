# Writes a source file that holds this folder as one page, so that the program needs no file beside it.
function(layoutfuzz_embed_page output)
  foreach(name page.html page.css elements.js findings.js coverage.js workload.js page.js)
    set(file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(READ "${file}" ${name})
  endforeach()
  string(CONFIGURE "${page.html}" page @ONLY)
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include <string_view>

namespace layoutfuzz {
std::string_view page_template() { return R"page(@page@)page"; }
}
]])
endfunction()
