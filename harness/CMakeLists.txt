layoutfuzz_sources(sources language language/operators oracle)
layoutfuzz_library(harness ${sources})
target_link_libraries(layoutfuzz_harness PUBLIC layoutfuzz::reference fmt::fmt)

if(LAYOUTFUZZ_CORE)
  add_subdirectory(subjects)
endif()
layoutfuzz_test(harness layoutfuzz::subjects ROOMS language oracle)
