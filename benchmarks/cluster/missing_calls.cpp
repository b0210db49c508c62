// What Riffle needs, and SimGrid's MPI lacks or does otherwise.
#include <mpi.h>

#include <cstdlib>

// A group is made once, and outside the timing, so this may as well block.
int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* copy, MPI_Request* request) {
  *request = MPI_REQUEST_NULL;
  return PMPI_Comm_dup(comm, copy);
}

// The hosts are named by their numbers.
int MPI_Comm_split_type(MPI_Comm comm, int /*type*/, int key, MPI_Info /*info*/, MPI_Comm* node) {
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  PMPI_Get_processor_name(host, &length);
  return PMPI_Comm_split(comm, std::atoi(host), key, node);
}
