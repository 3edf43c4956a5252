layoutfuzz_sources(sources . operators)
layoutfuzz_library(harness ${sources})
target_link_libraries(layoutfuzz_harness PUBLIC layoutfuzz::reference fmt::fmt)

add_subdirectory(subjects)
layoutfuzz_test(harness layoutfuzz::subjects)
