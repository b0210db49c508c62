#include <mpi.h>
#include <stddef.h>

/* Returns Fortran's handle of the world. */
int test_start_mpi(void) {
  MPI_Init(NULL, NULL);
  return MPI_Comm_c2f(MPI_COMM_WORLD);
}

void test_end_mpi(void) { MPI_Finalize(); }
