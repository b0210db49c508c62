# A project that has Riffle's source in a subdirectory.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
add_subdirectory(../.. riffle)
add_executable(user ../../examples/readme/main.cpp)
target_link_libraries(user PRIVATE riffle::riffle)
