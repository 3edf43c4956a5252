# Steps as PyTorch's calls, without libtorch. The adapter runs them, and the Python reproducers print them.
layoutfuzz_sources(sources .)
add_library(layoutfuzz_torch_calls STATIC ${sources})
add_library(layoutfuzz::torch_calls ALIAS layoutfuzz_torch_calls)
layoutfuzz_options(layoutfuzz_torch_calls)
target_link_libraries(layoutfuzz_torch_calls PUBLIC layoutfuzz::harness)
