layoutfuzz_sources(sources . repro)
layoutfuzz_library(reports ${sources})
target_link_libraries(layoutfuzz_reports PUBLIC layoutfuzz::harness nlohmann_json::nlohmann_json)

layoutfuzz_test(reports layoutfuzz::reports)
