layoutfuzz_entry(fuzzer_main SOURCES counters.cpp recorder.cpp settings.cpp target.cpp
                 LIBRARIES layoutfuzz::fuzz ${CMAKE_DL_LIBS})
# An engine that is linked after this archive could not pull the entry points out of it.
target_link_options(layoutfuzz_fuzzer_main INTERFACE LINKER:--undefined=LLVMFuzzerTestOneInput)

if(NOT LAYOUTFUZZ_CORE)
  return()
endif()

layoutfuzz_fuzzing_engine(engine)
if(NOT engine)
  return()
endif()

function(layoutfuzz_fuzz_target name source)
  add_executable(${name} ${source})
  layoutfuzz_options(${name})
  target_link_libraries(${name} PRIVATE ${ARGN} ${engine})
endfunction()

# Compiles the folders of a library that match a pattern once more, with libFuzzer's coverage, into one
# program. The linker prefers them to the library's own, which stay fast for every other program. Another
# engine brings its own coverage, in the compiler's flags.
function(layoutfuzz_guide program library pattern)
  if(LAYOUTFUZZ_FUZZING_ENGINE)
    return()
  endif()
  get_target_property(sources ${library} SOURCES)
  list(FILTER sources INCLUDE REGEX "${pattern}")
  add_library(${library}_guided OBJECT ${sources})
  layoutfuzz_options(${library}_guided)
  target_compile_options(${library}_guided PRIVATE -fsanitize=fuzzer-no-link)
  target_link_libraries(${library}_guided PRIVATE ${library})
  target_link_libraries(${program} PRIVATE ${library}_guided)
endfunction()

if(NOT LAYOUTFUZZ_SANITIZE AND NOT LAYOUTFUZZ_FUZZING_ENGINE)
  layoutfuzz_guide(layoutfuzz-fuzz-programs layoutfuzz_faulty_core "/(runtime|operators|graph|faults)/")
  layoutfuzz_branch_coverage(layoutfuzz_faulty_core_guided)
endif()

layoutfuzz_fuzz_target(layoutfuzz-fuzz-parser parser.cpp layoutfuzz::harness)
layoutfuzz_guide(layoutfuzz-fuzz-parser layoutfuzz_harness "/language/")

layoutfuzz_fuzz_target(layoutfuzz-fuzz-logs "${PROJECT_SOURCE_DIR}/audit/testing/logs.cpp" layoutfuzz::audit)
# Compiling the reader once more takes a while, so only a build that is for fuzzing does.
if(LAYOUTFUZZ_SANITIZE)
  layoutfuzz_guide(layoutfuzz-fuzz-logs layoutfuzz_audit "/import/")
endif()

if(NOT LAYOUTFUZZ_TESTS)
  return()
endif()

layoutfuzz_fuzz_target(layoutfuzz-fuzz-misbehaving "${PROJECT_SOURCE_DIR}/cli/testing/misbehaving_programs.cpp" layoutfuzz::fuzzer_main
                       layoutfuzz_misbehaviour)

file(GLOB_RECURSE corpus CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/corpus/*.lf")
list(FILTER corpus EXCLUDE REGEX "/corpus/networks/")
foreach(target programs parser)
  add_test(NAME fuzz-${target}-corpus COMMAND layoutfuzz-fuzz-${target} ${corpus})
endforeach()

file(GLOB logs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/corpus/logs/*.*")
add_test(NAME fuzz-logs-corpus COMMAND layoutfuzz-fuzz-logs ${logs})

layoutfuzz_test(targets layoutfuzz::fuzz layoutfuzz::subjects)
