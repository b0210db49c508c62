#include "unit_tests/support/fake_nodes.hpp"

#include <mpi.h>

std::string& riffle::test::fake_nodes() {
  static std::string letters;
  return letters;
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* node) {
  const std::string& letters = riffle::test::fake_nodes();
  const int result = PMPI_Comm_split_type(comm, type, key, info, node);
  if (letters.empty() || result != MPI_SUCCESS) return result;
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm real = *node;
  const int split = PMPI_Comm_split(real, letters.at(rank), key, node);
  PMPI_Comm_free(&real);
  return split;
}
