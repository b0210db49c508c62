# C's functions are part of the one library, so that a program may mix the languages.
riffle_add_layer(c_functions
  src/arrays.cpp src/box_routes.cpp src/errors.cpp src/grids.cpp src/groups.cpp src/handles.cpp src/operations.cpp
  src/routes.cpp src/shardings.cpp)
target_link_libraries(riffle_c_functions PRIVATE MPI::MPI_CXX)

# It asks nothing of a C++ compiler. RiffleInstall says what the installed one links.
add_library(riffle_c INTERFACE)
add_library(riffle::c ALIAS riffle_c)
set_target_properties(riffle_c PROPERTIES EXPORT_NAME c)
target_include_directories(riffle_c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(riffle_c SYSTEM INTERFACE "$<BUILD_INTERFACE:${MPI_CXX_INCLUDE_DIRS}>")
target_compile_definitions(riffle_c INTERFACE ${RIFFLE_MPI_DEFINITIONS})
target_link_libraries(riffle_c INTERFACE $<BUILD_INTERFACE:$<LINK_ONLY:riffle>>)

if(RIFFLE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(NOT RIFFLE_BUILD_TESTS)
  return()
endif()

add_library(riffle_test_memory OBJECT tests/memory.cpp)
riffle_private_target(riffle_test_memory)
riffle_host_only(riffle_test_memory)
if(NOT RIFFLE_GPU STREQUAL "none")
  riffle_use_gpu_runtime(riffle_test_memory)
  target_compile_definitions(riffle_test_memory PRIVATE RIFFLE_TESTS_DEVICE)
endif()

# Runs a binding's tests on the host, and again on the device if the build has one.
function(riffle_add_binding_tests language program)
  target_link_libraries(${program} PRIVATE riffle_test_memory)
  riffle_enable_warnings(${program})
  foreach(ranks 1 2 3 4)
    riffle_add_mpi_test(${language}.${ranks} ${ranks} ${program} TIMEOUT 120)
    if(NOT RIFFLE_GPU STREQUAL "none")
      riffle_add_mpi_test(${language}.device.${ranks} ${ranks} ${program} ARGS --gpu TIMEOUT 120 LABELS gpu)
    endif()
  endforeach()
endfunction()

add_executable(riffle-c-tests tests/main.c)
set_target_properties(riffle-c-tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(riffle-c-tests PRIVATE riffle::c)
riffle_add_binding_tests(c riffle-c-tests)
riffle_add_mpi_test(c.forgotten_prepare 2 riffle-c-tests ARGS --forget-to-prepare TIMEOUT 60
  WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "ends the job: the group is still recording")
