# The only part of the harness that sees the core and oneDNN.
layoutfuzz_sources(sources . core onednn ../executor)
layoutfuzz_library(subjects ${sources})
target_link_libraries(layoutfuzz_subjects PUBLIC layoutfuzz::harness
                      PRIVATE layoutfuzz::faulty_core layoutfuzz::repro layoutfuzz::torch_calls Zydis::Zydis)

layoutfuzz_test(subjects layoutfuzz::subjects layoutfuzz::faulty_core layoutfuzz::fuzz layoutfuzz::repro
                ROOMS onednn ../executor ../lowering)
