find_package(GTest REQUIRED)
find_package(rapidcheck QUIET)
find_package(nlohmann_json QUIET)

# Only views_test.cpp includes Kokkos. The rest are compiled without it, which keeps builds short.
function(riffle_add_test_objects name)
  add_library(${name} OBJECT ${ARGN})
  riffle_private_target(${name})
  target_link_libraries(${name} PRIVATE GTest::gtest MPI::MPI_CXX)
  riffle_host_only(${name})
  # Optimising assertions takes far longer than running them.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

riffle_add_test_objects(riffle_test_support
  support/array.cpp support/dense.cpp support/generators.cpp support/recipes.cpp
  support/reduction_recipes.cpp support/route_recipes.cpp support/scenario.cpp)
# Any *_test.cpp in these folders is built, and its suites are run. Two have needs of their own.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  core/*_test.cpp kernels/*_test.cpp comm/*_test.cpp)
list(REMOVE_ITEM test_sources comm/views_test.cpp core/sharding_test.cpp)
riffle_add_test_objects(riffle_test_cases support/allocations.cpp support/main.cpp ${test_sources})
set_property(SOURCE support/allocations.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# A header, because Kokkos's compiler launcher drops the quotes of a definition.
file(CONFIGURE OUTPUT test_folder.hpp CONTENT "#define RIFFLE_TEST_FOLDER \"${CMAKE_CURRENT_SOURCE_DIR}\"\n")
set_property(SOURCE core/sharding_test.cpp comm/placement_test.cpp
  PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
riffle_add_test_objects(riffle_test_lifetime programs/lifetime.cpp)

add_executable(riffle-tests comm/views_test.cpp)
riffle_private_target(riffle-tests)
target_compile_options(riffle-tests PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(riffle-tests PRIVATE riffle_test_support riffle_test_cases riffle::riffle GTest::gtest)
if(rapidcheck_FOUND AND nlohmann_json_FOUND)
  target_sources(riffle_test_cases PRIVATE core/sharding_test.cpp)
  target_link_libraries(riffle_test_cases PRIVATE rapidcheck nlohmann_json::nlohmann_json)
else()
  message(STATUS "Riffle: leaving out the sharding tests, which need RapidCheck and nlohmann_json")
endif()

add_executable(riffle-lifetime)
target_link_libraries(riffle-lifetime PRIVATE riffle_test_lifetime riffle_test_support riffle::riffle GTest::gtest)

file(GLOB thread_sources CONFIGURE_DEPENDS threads/*_test.cpp)
add_executable(riffle-thread-tests ${thread_sources})
riffle_private_target(riffle-thread-tests)
target_link_libraries(riffle-thread-tests PRIVATE GTest::gtest_main Threads::Threads)
add_test(NAME lock_free COMMAND riffle-thread-tests)
set_tests_properties(lock_free PROPERTIES TIMEOUT 300)

set(RIFFLE_TEST_CASES 150 CACHE STRING "Random cases per operation in each property test")
set(RIFFLE_TEST_CROWDED_CASES ${RIFFLE_TEST_CASES} CACHE STRING "The same, above two ranks")
mark_as_advanced(RIFFLE_TEST_CASES RIFFLE_TEST_CROWDED_CASES)

# riffle_add_suite(<name> <ranks> <filter> [CASES n] ...), with riffle_add_mpi_test's options.
function(riffle_add_suite name ranks filter)
  cmake_parse_arguments(PARSE_ARGV 3 suite "DEVICE" "CASES" "")
  set(cases ${RIFFLE_TEST_CASES})
  if(ranks GREATER 2)
    set(cases ${RIFFLE_TEST_CROWDED_CASES})
  endif()
  if(suite_CASES)
    math(EXPR cases "${cases} * ${suite_CASES}")
  endif()
  set(arguments --gtest_filter=${filter} --cases ${cases})
  if(suite_DEVICE)
    list(APPEND arguments --gpu)
  endif()
  riffle_add_mpi_test(${name}.${ranks} ${ranks} riffle-tests ARGS ${arguments} ${suite_UNPARSED_ARGUMENTS})
endfunction()

set(properties "Every/Property.*")
set(faults "Every/Faults.*:Fault.*")
set(views "Views.*:OneCall.*:Tools.*")
set(local "Sharding.*:ShortFloats.*:Tensor.*:Overlap.*:Settings.*:HostKernels.*:Divisor.*:Placement.*:Topology.*")
string(APPEND local ":GpuJobs.*:Plans.*:Paths.*:Schedules.*:Signatures.*")
# Every suite that is not named here, and so any new one, runs on each transport and number of ranks.
set(behaviour "-${properties}:${faults}:${views}:${local}:Large.*:Loans.*:Soak.*:Trap.*:SharedGpu.*")

if(NOT RIFFLE_GPU STREQUAL "none")
  include(device_tests.cmake)
endif()
if(RIFFLE_EMULATE_GPU)
  return()
endif()

riffle_add_suite(local 1 ${local})
foreach(transport auto messages)
  set(setting ENVIRONMENT RIFFLE_TRANSPORT=${transport} RIFFLE_SINGLE_COPY=0)
  foreach(ranks 1 2 3 4)
    riffle_add_suite(${transport}.properties ${ranks} ${properties} ${setting})
    riffle_add_suite(${transport}.behaviour ${ranks} ${behaviour} ${setting})
    if(ranks GREATER 1)
      riffle_add_suite(${transport}.faults ${ranks} ${faults} ${setting} LABELS faults)
    endif()
    if(RIFFLE_GPU STREQUAL "none")
      riffle_add_suite(${transport}.views ${ranks} ${views} ${setting})
    endif()
  endforeach()
  riffle_add_suite(${transport}.large 2 "Large.*" ${setting} LABELS large TIMEOUT 900)
endforeach()
foreach(ranks 2 3)
  riffle_add_suite(single_copy ${ranks} "${properties}:Loans.*" ENVIRONMENT RIFFLE_SINGLE_COPY=1)
endforeach()
foreach(ranks 3 4 8)
  riffle_add_suite(soak ${ranks} "Soak.*" CASES 20 LABELS soak)
endforeach()
riffle_add_suite(portable.properties 2 ${properties} ENVIRONMENT RIFFLE_SIMD=portable)
riffle_add_suite(threads.properties 1 ${properties} ENVIRONMENT OMP_NUM_THREADS=2)
# Open MPI moves nothing over TCP unless it is called. Other MPIs ignore the setting.
riffle_add_suite(tcp.progress 3 "Progress.*:SharedParcels.*" ENVIRONMENT OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo)

foreach(scene outlive_mpi threads short_of_shared_memory out_of_memory pin)
  riffle_add_mpi_test(lifetime.${scene} 2 riffle-lifetime ARGS ${scene} TIMEOUT 120)
endforeach()
function(riffle_add_ending scene pattern)
  foreach(checked 0 1)
    riffle_add_mpi_test(ending.${scene}.check${checked} 3 riffle-lifetime ARGS ${scene} TIMEOUT 60
      WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "${pattern}" ENVIRONMENT RIFFLE_CHECK=${checked})
  endforeach()
endfunction()
riffle_add_ending(throw "rank 1 of 3 ends the job: the reactor is too warm")
riffle_add_ending(exit "rank 1 of 3 ends the job: it called exit")
riffle_add_ending(kill "[Ss]ignal 9|Killed")
riffle_add_ending(return "disagree on the (mode|operation)")
riffle_add_ending(drop "disagree on the root")

# Misuse must fail to compile, with a diagnostic that says why.
add_library(riffle_const_output OBJECT EXCLUDE_FROM_ALL programs/const_output.cpp)
target_link_libraries(riffle_const_output PRIVATE riffle::riffle)
target_compile_definitions(riffle_const_output PRIVATE RIFFLE_TEST_MISUSE)
add_test(NAME misuse.const_output
  COMMAND ${CMAKE_COMMAND} --build ${CMAKE_BINARY_DIR} --target riffle_const_output)
set_tests_properties(misuse.const_output PROPERTIES TIMEOUT 300 RUN_SERIAL ON
  PASS_REGULAR_EXPRESSION "deleted")

if(TARGET splat_files)
  add_executable(riffle-reader-tests examples/readers_test.cpp)
  riffle_private_target(riffle-reader-tests)
  target_link_libraries(riffle-reader-tests PRIVATE splat_files GTest::gtest_main)
  add_test(NAME example.splat.readers COMMAND riffle-reader-tests)
  set_tests_properties(example.splat.readers PROPERTIES TIMEOUT 60)
  riffle_add_mpi_test(example.splat.bad_file 3 splat ARGS --scene ${PROJECT_SOURCE_DIR}/LICENSE TIMEOUT 60
    WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "LICENSE: not a PLY file")
endif()
