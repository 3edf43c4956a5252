layoutfuzz_sources(sources . import)
layoutfuzz_library(audit ${sources})
target_link_libraries(layoutfuzz_audit PUBLIC layoutfuzz::reports layoutfuzz::lowering)

layoutfuzz_test(audit layoutfuzz::audit layoutfuzz::fuzz layoutfuzz::subjects ROOMS import)
