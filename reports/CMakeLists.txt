include(page/embed.cmake)
layoutfuzz_embed_page("${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")

layoutfuzz_sources(sources . catalogue)
layoutfuzz_library(reports ${sources} "${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")
target_link_libraries(layoutfuzz_reports PUBLIC layoutfuzz::triage)

layoutfuzz_test(reports layoutfuzz::reports layoutfuzz::subjects ROOMS catalogue)
