# Problems need no oneDNN, so the harness has them even where the core is not built.
layoutfuzz_sources(sources .)
add_library(layoutfuzz_problem_objects OBJECT ${sources})
layoutfuzz_options(layoutfuzz_problem_objects)
layoutfuzz_library(problem $<TARGET_OBJECTS:layoutfuzz_problem_objects>)
foreach(target layoutfuzz_problem_objects layoutfuzz_problem)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>")
endforeach()
