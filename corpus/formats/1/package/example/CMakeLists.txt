cmake_minimum_required(VERSION 3.22)
project(tiny LANGUAGES CXX)

find_package(layoutfuzz 0.1 REQUIRED COMPONENTS harness)

enable_testing()
layoutfuzz_add_subject(tiny SOURCES subject.cpp)
