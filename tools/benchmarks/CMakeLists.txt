# The programs behind scripts/benchmark and scripts/benchmark-networks. No default build makes them.
if(NOT LAYOUTFUZZ_CORE OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_executable(timed_layoutfuzz EXCLUDE_FROM_ALL timed.cpp)
layoutfuzz_options(timed_layoutfuzz)
target_link_libraries(timed_layoutfuzz PRIVATE layoutfuzz::cli layoutfuzz::subjects layoutfuzz::faulty_core)
layoutfuzz_allocator(timed_layoutfuzz)

add_executable(network_benchmark EXCLUDE_FROM_ALL networks.cpp)
layoutfuzz_options(network_benchmark)
target_link_libraries(network_benchmark PRIVATE layoutfuzz::subjects layoutfuzz::faulty_core layoutfuzz::triage)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  foreach(name core graphs)
    add_executable(${name}_benchmark EXCLUDE_FROM_ALL ${name}.cpp)
    layoutfuzz_options(${name}_benchmark)
    target_link_libraries(${name}_benchmark PRIVATE layoutfuzz::core benchmark::benchmark_main)
  endforeach()
endif()
