include(KnownBugs)
layoutfuzz_embed_known_bugs("${CMAKE_CURRENT_BINARY_DIR}/builtin_known.cpp")

set(rooms generate generate/rules mutate reduce exec triage catalogue import audit campaign conform entry)
layoutfuzz_sources(sources ${rooms})
layoutfuzz_library(fuzz ${sources} "${CMAKE_CURRENT_BINARY_DIR}/builtin_known.cpp")
target_link_libraries(layoutfuzz_fuzz PUBLIC layoutfuzz::reports layoutfuzz::lowering Threads::Threads)
set_source_files_properties(exec/setup.cpp PROPERTIES COMPILE_DEFINITIONS LAYOUTFUZZ_EXECUTOR_HOME="${executor_home}")

add_subdirectory(cli)
add_subdirectory(targets)
layoutfuzz_test(fuzz layoutfuzz::fuzz layoutfuzz::subjects ROOMS ${rooms})
