include(KnownBugs)
layoutfuzz_embed_known_bugs("${CMAKE_CURRENT_BINARY_DIR}/builtin_known.cpp")

layoutfuzz_sources(sources . rules campaign conform)
layoutfuzz_library(fuzz ${sources} "${CMAKE_CURRENT_BINARY_DIR}/builtin_known.cpp")
target_link_libraries(layoutfuzz_fuzz PUBLIC layoutfuzz::reports Threads::Threads)

add_subdirectory(cli)
add_subdirectory(targets)
layoutfuzz_test(fuzz layoutfuzz::fuzz layoutfuzz::subjects layoutfuzz::torch_calls)
