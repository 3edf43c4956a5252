# Makes the function `std::string_view layoutfuzz::NAME()` of a library return that text, so that a program needs no
# file beside it.
function(layoutfuzz_embed target name text)
  file(CONFIGURE OUTPUT "${name}.cpp" @ONLY CONTENT [[
#include <string_view>

namespace layoutfuzz {
std::string_view @name@() { return R"embedded(@text@)embedded"; }
}
]])
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
endfunction()

# Reads a file of the current folder, and configures again when it changes.
function(layoutfuzz_read result file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()
