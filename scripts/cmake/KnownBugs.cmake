# Writes a source file that holds corpus/known, so that the program needs no file beside it.
function(layoutfuzz_embed_known_bugs output)
  file(GLOB programs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/corpus/known/*.lf")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs})
  set(entries "")
  foreach(program IN LISTS programs)
    get_filename_component(name "${program}" NAME_WE)
    file(READ "${program}" text)
    string(APPEND entries "      {\"${name}\", R\"lf(${text})lf\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "fuzz/triage/known.hpp"

std::vector<std::pair<std::string, std::string>> layoutfuzz::builtin_known_texts() {
  return {
@entries@  };
}
]])
endfunction()
