# The programs behind scripts/benchmark and scripts/benchmark-networks. No default build makes them.
if(NOT LAYOUTFUZZ_CORE OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_executable(timed_layoutfuzz EXCLUDE_FROM_ALL timed.cpp)
layoutfuzz_options(timed_layoutfuzz)
target_link_libraries(timed_layoutfuzz PRIVATE layoutfuzz::cli layoutfuzz::subjects layoutfuzz::faulty_core)

add_executable(network_benchmark EXCLUDE_FROM_ALL networks.cpp)
layoutfuzz_options(network_benchmark)
target_link_libraries(network_benchmark PRIVATE layoutfuzz::subjects layoutfuzz::faulty_core layoutfuzz::triage)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(core_benchmark EXCLUDE_FROM_ALL core.cpp)
  layoutfuzz_options(core_benchmark)
  target_link_libraries(core_benchmark PRIVATE layoutfuzz::core benchmark::benchmark_main)
endif()
