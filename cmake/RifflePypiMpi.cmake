# RIFFLE_MPI=pypi: MPI is the mpich package of the Python that pip is building for.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c
  "from importlib.metadata import files; print(next(f for f in files('mpich') if f.name == 'mpi.h').locate().resolve().parents[1])"
  OUTPUT_VARIABLE mpich OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "RIFFLE_MPI=pypi needs the mpich package. Without build isolation, pip install it first")
endif()
add_library(MPI::MPI_CXX INTERFACE IMPORTED)
# By flags, since CMake would put the folder of a library in the installed module's search path.
set_target_properties(MPI::MPI_CXX PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${mpich}/include"
  INTERFACE_LINK_OPTIONS "-L${mpich}/lib;LINKER:-rpath-link,${mpich}/lib/mpich" INTERFACE_LINK_LIBRARIES "-l:libmpi.so.12")
set(CMAKE_BUILD_RPATH "${mpich}/lib")
set(RIFFLE_HAS_PYPI_MPI ON)
