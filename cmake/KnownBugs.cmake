# The files that fit a pattern, as the entries of a C++ list of stems and texts.
function(layoutfuzz_quote_files result pattern)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${pattern}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME_WE)
    file(READ "${file}" text)
    string(APPEND entries "      {\"${name}\", R\"lf(${text})lf\"},\n")
  endforeach()
  set(${result} "${entries}" PARENT_SCOPE)
endfunction()

# Writes a source file that holds corpus/known and corpus/catalogue, so that the program needs no file beside it.
function(layoutfuzz_embed_known_bugs output)
  layoutfuzz_quote_files(programs "corpus/known/*.lf")
  layoutfuzz_quote_files(catalogue "corpus/catalogue/*.json")
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "triage/known/known.hpp"

std::vector<std::pair<std::string, std::string>> layoutfuzz::builtin_known_texts() {
  return {
@programs@  };
}

std::string_view layoutfuzz::catalogue_text(std::string_view name) {
  static const std::map<std::string_view, std::string_view> texts{
@catalogue@  };
  return texts.at(name);
}
]])
endfunction()
