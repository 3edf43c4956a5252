include(page/embed.cmake)
layoutfuzz_embed_page("${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")

layoutfuzz_sources(sources . repro)
layoutfuzz_library(reports ${sources} "${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")
target_link_libraries(layoutfuzz_reports PUBLIC layoutfuzz::harness
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
                      PRIVATE layoutfuzz::torch_calls)

layoutfuzz_test(reports layoutfuzz::reports)
