layoutfuzz_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(layoutfuzz_cli STATIC ${sources})
add_library(layoutfuzz::cli ALIAS layoutfuzz_cli)
layoutfuzz_options(layoutfuzz_cli)
target_link_libraries(layoutfuzz_cli PUBLIC layoutfuzz::audit layoutfuzz::fuzz PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_definitions(layoutfuzz_cli PRIVATE LAYOUTFUZZ_VERSION="${PROJECT_VERSION}")

layoutfuzz_entry(cli_main SOURCES main.cpp LIBRARIES layoutfuzz::cli)

if(NOT LAYOUTFUZZ_CORE)
  return()
endif()

layoutfuzz_add_subject(layoutfuzz SOURCES builtin/builtin.cpp LIBRARIES layoutfuzz::subjects NO_COVERAGE NO_TESTS)
layoutfuzz_allocator(layoutfuzz layoutfuzz-fuzz-programs)
layoutfuzz_options(layoutfuzz-subject)

if(LAYOUTFUZZ_TESTS)
  add_library(layoutfuzz_misbehaviour STATIC testing/misbehaviour.cpp)
  layoutfuzz_options(layoutfuzz_misbehaviour)
  target_link_libraries(layoutfuzz_misbehaviour PUBLIC layoutfuzz::fuzz PRIVATE layoutfuzz::subjects)

  add_executable(layoutfuzz-misbehaving testing/misbehaving.cpp)
  layoutfuzz_options(layoutfuzz-misbehaving)
  target_link_libraries(layoutfuzz-misbehaving PRIVATE layoutfuzz::cli layoutfuzz_misbehaviour)

  add_executable(layoutfuzz-unguarded testing/unguarded.cpp)
  layoutfuzz_options(layoutfuzz-unguarded)
  target_link_libraries(layoutfuzz-unguarded PRIVATE layoutfuzz::cli_main layoutfuzz::subjects layoutfuzz::faulty_core)

  add_library(layoutfuzz-regression MODULE testing/regression.cpp)
  layoutfuzz_options(layoutfuzz-regression)
  target_link_libraries(layoutfuzz-regression PRIVATE DNNL::dnnl ${CMAKE_DL_LIBS})
  set_target_properties(layoutfuzz-regression PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

  add_executable(layoutfuzz-user testing/user.cpp)
  layoutfuzz_options(layoutfuzz-user)
  target_link_libraries(layoutfuzz-user PRIVATE DNNL::dnnl)

  add_executable(layoutfuzz-broken testing/broken.cpp)
  layoutfuzz_options(layoutfuzz-broken)
  target_link_libraries(layoutfuzz-broken PRIVATE layoutfuzz::cli_main layoutfuzz::subjects layoutfuzz::harness)
endif()

if(LAYOUTFUZZ_TESTS)
  add_executable(frameworks_test frameworks/frameworks_test.cpp)
  layoutfuzz_options(frameworks_test)
  target_compile_options(frameworks_test PRIVATE -O0)
  target_link_libraries(frameworks_test PRIVATE layoutfuzz::fuzz GTest::gtest_main)
  foreach(subject torch_strided torch_mkldnn torch_aot torch_compile torch_frozen jax tensorflow)
    string(REGEX REPLACE "_.*" "" framework ${subject})
    add_test(NAME frameworks.${subject} COMMAND frameworks_test --gtest_filter=*FalseAlarm/${subject})
    add_test(NAME frameworks.known.${subject} COMMAND frameworks_test --gtest_filter=*AllItsKnownBugs/${subject})
    set_tests_properties(frameworks.${subject} PROPERTIES LABELS ${framework})
    set_tests_properties(frameworks.known.${subject} PROPERTIES LABELS slow)
    set_tests_properties(frameworks.${subject} frameworks.known.${subject} PROPERTIES TIMEOUT 1800 SKIP_REGULAR_EXPRESSION "SKIPPED"
      ENVIRONMENT "LAYOUTFUZZ_PROGRAM=$<TARGET_FILE:layoutfuzz>;LAYOUTFUZZ_SOURCE_DIR=${PROJECT_SOURCE_DIR}")
  endforeach()
endif()

# The pages show oneDNN 3, so they are not tested on the system's too.
if(LAYOUTFUZZ_TESTS AND LAYOUTFUZZ_ONEDNN AND dnnl_VERSION VERSION_GREATER_EQUAL 3.13)
  set(docs_test "${PROJECT_SOURCE_DIR}/scripts/docs-test" "${PROJECT_BINARY_DIR}" "${LAYOUTFUZZ_ONEDNN}")
  add_test(NAME docs COMMAND ${docs_test})
  set_tests_properties(docs PROPERTIES LABELS slow TIMEOUT 900)
  foreach(framework torch jax)
    add_test(NAME docs.${framework} COMMAND ${docs_test} ${framework})
    set_tests_properties(docs.${framework} PROPERTIES LABELS ${framework} TIMEOUT 900 SKIP_REGULAR_EXPRESSION "SKIPPED")
  endforeach()
endif()

layoutfuzz_test(cli layoutfuzz::cli TORCH "Recording.*"
                SLOW "PythonSubject.AHang*" "PythonSubject.TwoInterpreters*"
                     "Mock/Regression.OfAny*" "Repro.KnownBugs*" "Repro.EveryKind*" "Conform.LeavesABug*"
                     "Fuzz.ADamagedFile*" "Fuzz.OnBareKernels*" "Fuzz.ReportsASubjectThatHangs*" "Page.*TenThousand*")

# Its tests compile reproducers against this build's oneDNN.
set_source_files_properties(repro_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_COMPILER=\"${CMAKE_CXX_COMPILER}\";LAYOUTFUZZ_ONEDNN_PREFIX=\"${LAYOUTFUZZ_ONEDNN}\"")

# AddressSanitizer reserves more addresses than any cap allows.
set_source_files_properties(bad_input_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_LIMITS=\"ulimit -t 10$<$<NOT:$<BOOL:${LAYOUTFUZZ_SANITIZE}>>: && ulimit -v 2000000>\"")
