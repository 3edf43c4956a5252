# A sanitizer or another fuzzing engine has to see each mapping itself.
if(LAYOUTFUZZ_SANITIZE OR LAYOUTFUZZ_FUZZING_ENGINE)
  return()
endif()
add_library(layoutfuzz_recycling OBJECT recycling.cpp)
layoutfuzz_options(layoutfuzz_recycling)
layoutfuzz_test(recycling layoutfuzz_recycling)
