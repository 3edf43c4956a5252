layoutfuzz_sources(sources .)
layoutfuzz_library(reference ${sources})

layoutfuzz_test(reference layoutfuzz::reference)
