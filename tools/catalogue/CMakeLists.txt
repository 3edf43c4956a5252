# The program behind scripts/update-catalogue. No default build makes it.
if(NOT LAYOUTFUZZ_CORE OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
layoutfuzz_sources(sources .)
add_executable(layoutfuzz-catalogue EXCLUDE_FROM_ALL ${sources})
layoutfuzz_options(layoutfuzz-catalogue)
target_link_libraries(layoutfuzz-catalogue PRIVATE layoutfuzz::audit layoutfuzz::fuzz layoutfuzz::subjects)
