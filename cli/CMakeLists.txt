layoutfuzz_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(layoutfuzz_cli STATIC ${sources})
add_library(layoutfuzz::cli ALIAS layoutfuzz_cli)
layoutfuzz_options(layoutfuzz_cli)
target_link_libraries(layoutfuzz_cli PUBLIC layoutfuzz::fuzz PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_definitions(layoutfuzz_cli PRIVATE LAYOUTFUZZ_VERSION="${PROJECT_VERSION}")
set_source_files_properties(library.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_LINKED_ONEDNN=\"$<IF:$<BOOL:${LAYOUTFUZZ_ONEDNN}>,${LAYOUTFUZZ_ONEDNN},system>\"")

layoutfuzz_entry(cli_main SOURCES main.cpp LIBRARIES layoutfuzz::cli)

layoutfuzz_test(cli layoutfuzz::cli layoutfuzz::torch_calls)

# Its tests compile reproducers against this build's oneDNN.
set_source_files_properties(repro_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_COMPILER=\"${CMAKE_CXX_COMPILER}\";LAYOUTFUZZ_ONEDNN_PREFIX=\"${LAYOUTFUZZ_ONEDNN}\"")

# AddressSanitizer reserves more addresses than any cap allows.
set_source_files_properties(bad_input_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_LIMITS=\"ulimit -t 10$<$<NOT:$<BOOL:${LAYOUTFUZZ_SANITIZE}>>: && ulimit -v 2000000>\"")
