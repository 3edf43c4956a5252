layoutfuzz_entry(properties_main SOURCES main.cpp LIBRARIES layoutfuzz::fuzz rapidcheck)
if(NOT LAYOUTFUZZ_TESTS)
  return()
endif()

# Properties over whole programs, and the matrix of array kinds.
layoutfuzz_test(properties layoutfuzz::fuzz layoutfuzz::subjects layoutfuzz::faulty_core rapidcheck)
target_sources(properties_test PRIVATE fixtures.cpp)

# At their real size, these take too long under the sanitizers.
if(NOT LAYOUTFUZZ_SANITIZE)
  add_test(NAME networks COMMAND layoutfuzz replay "${PROJECT_SOURCE_DIR}/corpus/networks" --strict)
  set_tests_properties(networks PROPERTIES LABELS slow)
endif()
