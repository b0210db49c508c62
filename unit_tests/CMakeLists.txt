find_package(GTest REQUIRED)
find_package(rapidcheck QUIET)
find_package(nlohmann_json QUIET)

# Optimising assertions takes far longer than running them. nvcc_wrapper warns of a second level.
if(NOT RIFFLE_CXX_IS_NVCC)
  set(optimise_lightly $<$<CONFIG:Release>:-O1>)
endif()

# Only views_test.cpp includes Kokkos. The rest are compiled without it, which keeps builds short.
function(riffle_add_test_objects name)
  add_library(${name} OBJECT ${ARGN})
  riffle_private_target(${name})
  target_link_libraries(${name} PRIVATE GTest::gtest MPI::MPI_CXX)
  riffle_host_only(${name})
  target_compile_options(${name} PRIVATE ${optimise_lightly})
endfunction()

riffle_add_test_objects(riffle_test_support
  support/array.cpp support/dense.cpp support/generators.cpp support/grid_recipes.cpp support/random_domain.cpp
  support/random_grid.cpp support/recipes.cpp support/reduction_recipes.cpp support/route_recipes.cpp
  support/box_recipes.cpp support/fake_nodes.cpp support/scenario.cpp support/traffic.cpp)
# Any *_test.cpp in these folders is built, and its suites are run. Two have needs of their own.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  core/*_test.cpp kernels/*_test.cpp comm/*_test.cpp)
list(REMOVE_ITEM test_sources comm/views_test.cpp core/sharding_test.cpp)
if(RIFFLE_EMULATE_GPU)
  list(FILTER test_sources EXCLUDE REGEX "_count_test")  # The stand-in has its own hooks in MPI.
else()
  list(APPEND test_sources support/mpi_log.cpp)
endif()
riffle_add_test_objects(riffle_test_cases support/allocations.cpp support/main.cpp ${test_sources})
set_property(SOURCE support/allocations.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# A header, because Kokkos's compiler launcher drops the quotes of a definition.
file(CONFIGURE OUTPUT test_folder.hpp CONTENT "#define RIFFLE_TEST_FOLDER \"${CMAKE_CURRENT_SOURCE_DIR}\"\n")
set_property(SOURCE core/sharding_test.cpp comm/placement_test.cpp
  PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(riffle-tests)
if(RIFFLE_WITH_KOKKOS)
  target_sources(riffle-tests PRIVATE comm/views_test.cpp)
endif()
riffle_private_target(riffle-tests)
target_compile_options(riffle-tests PRIVATE ${optimise_lightly})
target_link_libraries(riffle-tests PRIVATE riffle_test_support riffle_test_cases riffle_whole GTest::gtest)
if(rapidcheck_FOUND AND nlohmann_json_FOUND)
  target_sources(riffle_test_cases PRIVATE core/sharding_test.cpp)
  target_link_libraries(riffle_test_cases PRIVATE rapidcheck nlohmann_json::nlohmann_json)
else()
  message(STATUS "Riffle: leaving out the sharding tests, which need RapidCheck and nlohmann_json")
endif()

file(GLOB thread_sources CONFIGURE_DEPENDS threads/*_test.cpp)
add_executable(riffle-thread-tests ${thread_sources})
riffle_private_target(riffle-thread-tests)
riffle_host_only(riffle-thread-tests)
target_link_libraries(riffle-thread-tests PRIVATE GTest::gtest_main Threads::Threads)
add_test(NAME lock_free COMMAND riffle-thread-tests)
set_tests_properties(lock_free PROPERTIES TIMEOUT 300)

set(RIFFLE_TEST_CASES 150 CACHE STRING "Random cases per operation in each property test")
math(EXPR half "(${RIFFLE_TEST_CASES} + 1) / 2")
set(RIFFLE_TEST_CROWDED_CASES ${half} CACHE STRING "The same, above two ranks")
mark_as_advanced(RIFFLE_TEST_CASES RIFFLE_TEST_CROWDED_CASES)

# riffle_add_suite(<name> <ranks> <filter> [CASES n] [FEWER n] ...), with riffle_add_mpi_test's options.
# CASES multiplies the number of random cases, and FEWER divides it. NODES fakes nodes, with a letter for each rank.
function(riffle_add_suite name ranks filter)
  cmake_parse_arguments(PARSE_ARGV 3 suite "DEVICE" "CASES;FEWER;NODES" "")
  set(cases ${RIFFLE_TEST_CASES})
  if(ranks GREATER 2)
    set(cases ${RIFFLE_TEST_CROWDED_CASES})
  endif()
  if(suite_CASES)
    math(EXPR cases "${cases} * ${suite_CASES}")
  endif()
  if(suite_FEWER)
    math(EXPR cases "(${cases} + ${suite_FEWER} - 1) / ${suite_FEWER}")
  endif()
  set(arguments --gtest_filter=${filter} --cases ${cases})
  if(suite_NODES)
    list(APPEND arguments --nodes ${suite_NODES})
  endif()
  if(suite_DEVICE)
    list(APPEND arguments --gpu)
  endif()
  riffle_add_mpi_test(${name}.${ranks} ${ranks} riffle-tests ARGS ${arguments} ${suite_UNPARSED_ARGUMENTS})
endfunction()

set(properties "Every/Property.*")
set(faults "Every/Faults.*:Fault.*:GivingUp.*:Checking.*")
# These spend their time waiting for timeouts.
set(late_ranks "GivingUp.*:*LateRank*:*NeverCalls*")
set(views "Views.*:OneCall.*:Tools.*")
set(local "Sharding.*:ShortFloats.*:Tensor.*:Overlap.*:Settings.*:HostKernels.*:Divisor.*:Placement.*:Topology.*")
string(APPEND local ":Grids.*:GpuJobs.*:Plans.*:Paths.*:Schedules.*:Signatures.*:Stages.*")
# Every suite that is not named here, and so any new one, runs on each transport and number of ranks.
set(behaviour "-${properties}:${faults}:${views}:${local}:Large.*:Soak.*:FaultSoak.*:Trap.*")
string(APPEND behaviour ":DirectReads.*:SharedGpu.*:SecondGpu.*:FirstUse.*:SocketsInTurn.*:Counts*")

if(NOT RIFFLE_GPU STREQUAL "none")
  include(device_tests.cmake)
endif()
if(RIFFLE_EMULATE_GPU)
  return()
endif()

riffle_add_suite(local 1 ${local})
riffle_add_suite(all_skipped 1 "GivingUp.*" WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "nothing was tested")
foreach(transport auto messages)
  set(setting ENVIRONMENT RIFFLE_TRANSPORT=${transport})
  foreach(ranks 1 2 3 4)
    riffle_add_suite(${transport}.properties ${ranks} ${properties} ${setting})
    riffle_add_suite(${transport}.behaviour ${ranks} ${behaviour} ${setting})
    if(RIFFLE_GPU STREQUAL "none" AND RIFFLE_WITH_KOKKOS)
      riffle_add_suite(${transport}.views ${ranks} ${views} ${setting})
    endif()
  endforeach()
  riffle_add_suite(${transport}.faults 3 "${faults}-${late_ranks}" ${setting} LABELS faults)
  foreach(ranks 2 4)
    riffle_add_suite(${transport}.faults ${ranks} ${faults} ${setting} LABELS faults)
    riffle_add_suite(${transport}.fault_soak ${ranks} "FaultSoak.*" FEWER 2 ${setting} LABELS faults)
  endforeach()
  riffle_add_suite(${transport}.checked 3 "${properties}:Progress.*" FEWER 3 ${setting} RIFFLE_CHECK=1)
  # Groups of more than 8 hand data on. With shared memory the 9 are one node, and the 17 are uneven nodes.
  set(nine_nodes NODES aaaabbccb)
  set(nine ${nine_nodes})
  if(transport STREQUAL "auto")
    set(nine "")
  endif()
  set(seventeen NODES aaaaaaabbbcdcdcde)
  riffle_add_suite(${transport}.properties 9 "${properties}:Progress.*" FEWER 9 ${nine} ${setting} LABELS many)
  riffle_add_suite(${transport}.properties 17 "${properties}:Progress.*" FEWER 17 ${seventeen} ${setting} LABELS many)
  # Each fault needs a new group, which is slow to make among many ranks. So they skip what would be a repeat.
  riffle_add_suite(${transport}.faults 9 "${faults}-*LargeGroupsUse*" ${nine} ${setting} LABELS faults many TIMEOUT 600)
  riffle_add_suite(${transport}.faults 17 "${faults}-*LargeGroupsUse*:*WhenChecked*:${late_ranks}" ${seventeen} ${setting}
    LABELS faults many TIMEOUT 600)
  riffle_add_suite(${transport}.fault_soak 9 "FaultSoak.*" FEWER 5 ${nine_nodes} ${setting} LABELS faults many)
  riffle_add_suite(${transport}.large 2 "Large.*" ${setting} LABELS large TIMEOUT 900)
endforeach()
riffle_add_suite(single_copy 3 "${properties}:DirectReads.*:GivingUp.*" FEWER 2 ENVIRONMENT RIFFLE_SINGLE_COPY=1)
foreach(ranks 3 4 8)
  riffle_add_suite(soak ${ranks} "Soak.*" CASES 20 LABELS soak)
endforeach()
riffle_add_suite(counts 17 "Counts*" LABELS many)
riffle_add_suite(portable.properties 2 ${properties} ENVIRONMENT RIFFLE_SIMD=portable)
riffle_add_suite(threads.properties 1 ${properties} ENVIRONMENT OMP_NUM_THREADS=2)
# Open MPI moves nothing over TCP unless it is called. Other MPIs ignore the setting.
riffle_add_suite(tcp.progress 3 "Progress.*:SharedPayloads.*" ENVIRONMENT OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo)

riffle_add_suite(tcp.giving_up 2 "GivingUp.*"
  ENVIRONMENT RIFFLE_TRANSPORT=messages OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo LABELS faults)

riffle_add_test_objects(riffle_test_lifetime programs/lifetime.cpp)
add_executable(riffle-lifetime)
target_link_libraries(riffle-lifetime PRIVATE riffle_test_lifetime riffle_test_support riffle_whole GTest::gtest)
foreach(scene outlive_mpi threads short_of_shared_memory short_of_addresses out_of_memory route_out_of_memory compute pin fork two_tasks thread_level)
  riffle_add_mpi_test(lifetime.${scene} 2 riffle-lifetime ARGS ${scene} TIMEOUT 120)
endforeach()
riffle_add_mpi_test(lifetime.container 2 riffle-lifetime ARGS container TIMEOUT 120
  WRAPPER ${PROJECT_SOURCE_DIR}/cmake/in-small-shm)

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
riffle_add_mpi_test(ending.unreceived 3 riffle-lifetime ARGS unreceived TIMEOUT 60
  WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "1 more sends than receives; rank 1 sent a message that rank 2")
riffle_add_mpi_test(ending.unreceived_in_a_part 3 riffle-lifetime ARGS unreceived_in_a_part TIMEOUT 60
  WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "has been dropped, but rank 1 sent a message that rank 2")
riffle_add_ending(too_few_threads "ask for MPI_THREAD_MULTIPLE, but MPI grants MPI_THREAD_FUNNELED")
riffle_add_mpi_test(ending.stop_in_relay 9 riffle-lifetime ARGS stop_in_relay TIMEOUT 60
  WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "no progress for 1 s. nothing has been heard from rank 1$")
riffle_add_mpi_test(ending.kill_in_relay 9 riffle-lifetime ARGS stop_in_relay_for_good TIMEOUT 60
  WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "[Ss]ignal 9|Killed")
riffle_add_ending(stop_in_check "riffle::barrier on rank [02] of 3 .*: no progress for 1 s")
riffle_add_ending(stop_in_split "the watchdog ends the job, since after 5 s MPI_Comm_split has not returned on rank [02]")

# Misuse must fail to compile, with a diagnostic that says why.
function(riffle_add_misuse name diagnostic)
  add_library(riffle_${name} OBJECT EXCLUDE_FROM_ALL programs/${name}.cpp)
  target_link_libraries(riffle_${name} PRIVATE riffle::riffle)
  target_compile_definitions(riffle_${name} PRIVATE RIFFLE_TEST_MISUSE)
  # Its correct twin is part of the build, so that it cannot fail for another reason.
  add_library(riffle_${name}_twin OBJECT programs/${name}.cpp)
  target_link_libraries(riffle_${name}_twin PRIVATE riffle::riffle)
  add_test(NAME misuse.${name} COMMAND ${CMAKE_COMMAND} --build ${CMAKE_BINARY_DIR} --target riffle_${name})
  set_tests_properties(misuse.${name} PROPERTIES TIMEOUT 300 RUN_SERIAL ON PASS_REGULAR_EXPRESSION "${diagnostic}")
endfunction()
if(RIFFLE_WITH_KOKKOS)
  riffle_add_misuse(const_output "deleted")
  riffle_add_misuse(dual_view "pick a side")
endif()

if(TARGET splat_files)
  add_executable(riffle-reader-tests examples/readers_test.cpp)
  riffle_private_target(riffle-reader-tests)
  riffle_host_only(riffle-reader-tests)
  target_link_libraries(riffle-reader-tests PRIVATE splat_files GTest::gtest_main)
  add_test(NAME example.splat.readers COMMAND riffle-reader-tests)
  set_tests_properties(example.splat.readers PROPERTIES TIMEOUT 60)
  add_executable(riffle-renderer-tests examples/renderer_test.cpp)
  riffle_private_target(riffle-renderer-tests)
  target_compile_options(riffle-renderer-tests PRIVATE ${optimise_lightly})
  target_link_libraries(riffle-renderer-tests PRIVATE splat_files riffle::riffle GTest::gtest)
  riffle_add_mpi_test(example.splat.known_pictures 2 riffle-renderer-tests)
  riffle_add_mpi_test(example.splat.bad_file 3 splat ARGS --scene ${PROJECT_SOURCE_DIR}/LICENSE TIMEOUT 60
    WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "LICENSE: not a PLY file")
endif()
