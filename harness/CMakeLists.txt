layoutfuzz_sources(sources language language/operators oracle)
layoutfuzz_library(harness ${sources})
target_link_libraries(layoutfuzz_harness PUBLIC layoutfuzz::reference fmt::fmt)

layoutfuzz_sources(sources lowering)
layoutfuzz_library(lowering ${sources})
target_link_libraries(layoutfuzz_lowering PUBLIC layoutfuzz::harness layoutfuzz::problem)

if(LAYOUTFUZZ_CORE)
  add_subdirectory(subjects)
endif()
layoutfuzz_test(harness layoutfuzz::subjects ROOMS language oracle)
