include(page/embed.cmake)
layoutfuzz_embed_page("${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")

layoutfuzz_sources(sources .)
layoutfuzz_library(reports ${sources} "${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")
target_link_libraries(layoutfuzz_reports PUBLIC layoutfuzz::harness
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The reproducers of the `onednn` subject, which registers them.
if(LAYOUTFUZZ_CORE)
  layoutfuzz_sources(sources repro)
  layoutfuzz_library(repro ${sources})
  target_link_libraries(layoutfuzz_repro PUBLIC layoutfuzz::lowering)
endif()

layoutfuzz_test(reports layoutfuzz::reports)
