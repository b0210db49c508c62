// Hooks in MPI's profiling interface. With RIFFLE_STAND_IN=gpu-aware, point-to-point calls take
// device addresses; otherwise MPI faults on them, as the host does. While a rank idles in MPI, its
// streams go on talking to peers, as a GPU's would.
#include <cuda_runtime.h>
#include <mpi.h>

#include <thread>

namespace {

void* for_mpi(const void* data, int count) {
  static const bool aware = stand_in::asked_for("gpu-aware");
  return aware && stand_in::is_device(data) ? stand_in::resolve(data, count, 1)
                                            : const_cast<void*>(data);
}

}  // namespace

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  stand_in::note_mpi_init();
  return PMPI_Init_thread(argc, argv, required, provided);
}

// As in Open MPI 4, the answer need not be true.
extern "C" int MPIX_Query_cuda_support() { return stand_in::asked_for("claims-cuda") ? 1 : 0; }

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++stand_in::mpi_calls;
  return PMPI_Isend(for_mpi(data, count), count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++stand_in::mpi_calls;
  return PMPI_Irecv(for_mpi(data, count), count, type, from, tag, comm, request);
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* found, MPI_Status* status) {
  ++stand_in::mpi_calls;
  stand_in::keep_talking();
  return PMPI_Iprobe(from, tag, comm, found, status);
}

int MPI_Barrier(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  int result = PMPI_Ibarrier(comm, &request);
  for (int done = 0; result == MPI_SUCCESS && done == 0; std::this_thread::yield()) {
    stand_in::keep_talking();
    result = PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return result;
}
