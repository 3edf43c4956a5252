# The only part of the harness that sees the core and oneDNN.
layoutfuzz_sources(sources . ../lowering)
add_library(layoutfuzz_subjects STATIC ${sources})
add_library(layoutfuzz::subjects ALIAS layoutfuzz_subjects)
layoutfuzz_options(layoutfuzz_subjects)
target_link_libraries(layoutfuzz_subjects PUBLIC layoutfuzz::harness PRIVATE layoutfuzz::core)

layoutfuzz_test(subjects layoutfuzz::subjects layoutfuzz::core)
