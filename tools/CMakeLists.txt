add_executable(riffle-info info.cpp)
riffle_private_target(riffle-info)
target_link_libraries(riffle-info PRIVATE riffle_whole)

if(RIFFLE_BUILD_TESTS)
  riffle_add_mpi_test(info.table 3 riffle-info)
  riffle_add_mpi_test(info.json 2 riffle-info ARGS --json)
  set_tests_properties(info.table PROPERTIES PASS_REGULAR_EXPRESSION "self-test of host, messages: passed")
  set_tests_properties(info.json PROPERTIES PASS_REGULAR_EXPRESSION "\"rank\": 1,.*\"passed\": true")
  # As if the launcher had started three tasks, of which MPI knew nothing.
  riffle_add_mpi_test(info.world_of_one 1 riffle-info ENVIRONMENT TORCHELASTIC_RUN_ID=none WORLD_SIZE=3
    WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "has started 3 tasks, but MPI gives each a world of one")
endif()

# For `scripts/gpu-check --pack`.
file(CONFIGURE OUTPUT built.sh CONTENT "gpu=${RIFFLE_GPU}\nkokkos=${Kokkos_VERSION}\n")
if(NOT RIFFLE_BUILD_TESTS OR NOT RIFFLE_WITH_KOKKOS)
  return()
endif()
find_package(PNG QUIET)
if(PNG_FOUND)
  add_executable(riffle-compare-pictures gpu_check/compare_pictures.cpp)
  riffle_private_target(riffle-compare-pictures)
  target_link_libraries(riffle-compare-pictures PRIVATE PNG::PNG)
endif()
