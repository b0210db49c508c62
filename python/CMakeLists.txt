# pip builds this with the options in pyproject.toml. A CMake build leaves the package in python/riffle.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT nanobind_ROOT)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(riffle_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/arrays.cpp src/binding.cpp src/exports.cpp src/groups.cpp src/job.cpp src/layouts.cpp
  src/module.cpp src/operations.cpp src/pmi.cpp src/prepared.cpp src/routes.cpp)
if(RIFFLE_EMULATE_GPU)
  target_sources(riffle_python PRIVATE tests/stand_in/runtime.cpp)
  riffle_use_gpu_runtime(riffle_python)
endif()
riffle_enable_warnings(riffle_python)
# These files instantiate the same templates of nanobind, which takes most of their time.
set_target_properties(riffle_python PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(target riffle_python nanobind-static nanobind-static-abi3)
  if(TARGET ${target})
    riffle_host_only(${target})
  endif()
endforeach()
target_link_libraries(riffle_python PRIVATE riffle_base)
target_include_directories(riffle_python PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
# The library's own symbols stay private, so that it can share a process with a C++ Riffle.
target_link_options(riffle_python PRIVATE LINKER:--exclude-libs,ALL)
# Loading the system's C++ library would keep out the newer one that conda's PyTorch needs.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ riffle_has_static_runtime)
if(riffle_has_static_runtime)
  target_link_options(riffle_python PRIVATE -static-libstdc++)
endif()
file(CONFIGURE OUTPUT mpiexec.hpp
  CONTENT "#define RIFFLE_MPIEXEC \"${MPIEXEC_EXECUTABLE}\"\n#cmakedefine01 RIFFLE_HAS_PYPI_MPI\n")
set(package ${CMAKE_CURRENT_BINARY_DIR}/riffle)
set_target_properties(riffle_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH_USE_LINK_PATH ON LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
if(RIFFLE_HAS_PYPI_MPI)
  # The mpich that it is built with may be gone by then. One is in lib, above lib/python3.X/site-packages.
  set_target_properties(riffle_python PROPERTIES INSTALL_RPATH "$ORIGIN/../../../../lib")
endif()
nanobind_add_stub(riffle_python_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
  DEPENDS riffle_python INCLUDE_PRIVATE PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt)

if(SKBUILD)
  install(TARGETS riffle_python LIBRARY DESTINATION riffle)
  install(FILES ${package}/_core.pyi DESTINATION riffle)
  return()
endif()
add_custom_target(riffle_python_package ALL DEPENDS riffle_python_stub
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/riffle ${package})
set(RIFFLE_PYTHON_INSTALL_DIR lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages
  CACHE STRING "Where the Python package is installed")
install(TARGETS riffle_python LIBRARY DESTINATION ${RIFFLE_PYTHON_INSTALL_DIR}/riffle)
install(DIRECTORY riffle DESTINATION ${RIFFLE_PYTHON_INSTALL_DIR} PATTERN __pycache__ EXCLUDE)
install(FILES ${package}/_core.pyi DESTINATION ${RIFFLE_PYTHON_INSTALL_DIR}/riffle)
