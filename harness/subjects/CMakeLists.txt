# The reproducers of the `onednn` subject, which registers them.
layoutfuzz_sources(sources onednn/repro)
layoutfuzz_library(repro ${sources})
target_link_libraries(layoutfuzz_repro PUBLIC layoutfuzz::lowering)
layoutfuzz_read(prelude onednn/repro/prelude.inc)
layoutfuzz_embed(layoutfuzz_repro prelude_sections "${prelude}")

# The only part of the harness that sees the core and oneDNN.
layoutfuzz_sources(sources . core onednn ../executor)
list(FILTER sources EXCLUDE REGEX "/wire\\.cpp$")
layoutfuzz_library(subjects ${sources})
target_link_libraries(layoutfuzz_subjects PUBLIC layoutfuzz::harness
                      PRIVATE layoutfuzz::faulty_core layoutfuzz::repro layoutfuzz::worker Zydis::Zydis)

# scripts/build-executor builds the same program for any other oneDNN. The program finds that script, and the
# sources that it needs, where they would be installed.
cmake_path(GET executor_home PARENT_PATH data_dir)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${data_dir}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/${executor_home}" SYMBOLIC)
if(LAYOUTFUZZ_TESTS)
  add_executable(layoutfuzz-executor ../executor/standalone/main.cpp ../executor/standalone/fork_server.cpp)
  layoutfuzz_options(layoutfuzz-executor)
  target_link_libraries(layoutfuzz-executor PRIVATE layoutfuzz::subjects layoutfuzz::faulty_core)
  add_test(NAME includes COMMAND "${PROJECT_SOURCE_DIR}/scripts/check-includes")
endif()

layoutfuzz_test(subjects layoutfuzz::subjects layoutfuzz::faulty_core layoutfuzz::fuzz layoutfuzz::repro
                ROOMS onednn ../executor ../lowering ../worker)
