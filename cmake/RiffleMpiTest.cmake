# riffle_add_mpi_test(<name> <ranks> <target> [ARGS ...] [ENVIRONMENT ...] [LABELS ...] [TIMEOUT s])
# Runs a program under MPIEXEC_EXECUTABLE, so that the same tests work with mpirun and srun.
set(RIFFLE_TEST_ENVIRONMENT
  # Open MPI 4 and 5 otherwise refuse root, and more ranks than cores. Other launchers ignore these.
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMP_NUM_THREADS=1 OMP_PROC_BIND=false)

function(riffle_mpi_command result ranks target)
  separate_arguments(before UNIX_COMMAND "${MPIEXEC_PREFLAGS}")
  separate_arguments(after UNIX_COMMAND "${MPIEXEC_POSTFLAGS}")
  set(${result} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${before}
    $<TARGET_FILE:${target}> ${after} PARENT_SCOPE)
endfunction()

function(riffle_add_mpi_test name ranks target)
  cmake_parse_arguments(PARSE_ARGV 3 test "" "TIMEOUT" "ARGS;ENVIRONMENT;LABELS;WRAPPER")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 300)
  endif()
  set(skipped "RIFFLE TEST SKIPPED")
  if(RIFFLE_GPU MATCHES "CUDA|HIP")
    # A GPU Kokkos cannot start without a GPU, and some cannot even load.
    list(APPEND skipped "this rank sees no GPU" "ErrorNoDevice" "ErrorInsufficientDriver" "libcuda.so.1: cannot open")
  endif()
  riffle_mpi_command(command ${ranks} ${target})
  add_test(NAME ${name} COMMAND ${test_WRAPPER} ${command} ${test_ARGS})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${test_TIMEOUT} PROCESSORS ${ranks} LABELS "${test_LABELS};ranks${ranks}"
    SKIP_REGULAR_EXPRESSION "${skipped}"
    ENVIRONMENT "${RIFFLE_TEST_ENVIRONMENT};${test_ENVIRONMENT}")
endfunction()
