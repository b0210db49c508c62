# Reading and writing files needs no Kokkos.
add_library(splat_files STATIC camera.cpp framing.cpp options.cpp ply.cpp ply_header.cpp
  ply_vertices.cpp scene.cpp)
target_compile_features(splat_files PUBLIC cxx_std_17)
target_link_libraries(splat_files PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
if(COMMAND riffle_enable_warnings)
  riffle_enable_warnings(splat_files)
  riffle_host_only(splat_files)
endif()
add_example(splat main.cpp)
target_link_libraries(splat PRIVATE splat_files example_png)

if(NOT RIFFLE_BUILD_TESTS)
  return()
endif()
foreach(ranks 1 2 3 4)
  riffle_add_mpi_test(example.splat.${ranks} ${ranks} splat ARGS --out ${ranks}.png ${on_gpu})
  set_tests_properties(example.splat.${ranks} PROPERTIES FIXTURES_SETUP pictures)
  if(ranks GREATER 1 AND NOT on_gpu)
    add_test(NAME example.splat.same_picture.${ranks}
      COMMAND ${CMAKE_COMMAND} -E compare_files 1.png ${ranks}.png)
    set_tests_properties(example.splat.same_picture.${ranks} PROPERTIES
      FIXTURES_REQUIRED pictures TIMEOUT 60)
  endif()
endforeach()
# The manual's picture was drawn on a host, and is what a GPU's is compared with.
if(TARGET riffle-compare-pictures AND NOT on_gpu)
  add_test(NAME example.splat.as_in_the_manual
    COMMAND riffle-compare-pictures ${riffle_SOURCE_DIR}/docs/splat.png 1.png)
  set_tests_properties(example.splat.as_in_the_manual PROPERTIES FIXTURES_REQUIRED pictures TIMEOUT 60)
endif()
