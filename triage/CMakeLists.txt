include(KnownBugs)
layoutfuzz_embed_known_bugs("${CMAKE_CURRENT_BINARY_DIR}/builtin_known.cpp")

set(rooms known reduce store)
layoutfuzz_sources(sources . ${rooms})
layoutfuzz_library(triage ${sources} "${CMAKE_CURRENT_BINARY_DIR}/builtin_known.cpp")
target_link_libraries(layoutfuzz_triage PUBLIC layoutfuzz::worker)

layoutfuzz_test(triage layoutfuzz::fuzz layoutfuzz::subjects layoutfuzz::faulty_core ROOMS ${rooms}
                SLOW "Corpus/KnownProgram.*" "Corpus/WorkaroundRow.IsAll*" "KnownPrograms.AreRecognised*")
