set(rooms generate generate/rules mutate search campaign conform entry)
layoutfuzz_sources(sources ${rooms})
layoutfuzz_library(fuzz ${sources})
target_link_libraries(layoutfuzz_fuzz PUBLIC layoutfuzz::reports layoutfuzz::lowering)

layoutfuzz_test(fuzz layoutfuzz::fuzz layoutfuzz::subjects ROOMS ${rooms})
