#include "unit_tests/support/mpi_log.hpp"

#include <mpi.h>

#include <map>

#include "comm/src/agreement/channels/connections.hpp"

using riffle::test::mpi_log;
using riffle::test::MpiLog;

namespace {

std::map<MPI_Request, MpiLog::Message>& persistent_sends() {
  static auto& sends = *new std::map<MPI_Request, MpiLog::Message>;
  return sends;
}

}  // namespace

MpiLog& riffle::test::mpi_log() {
  thread_local MpiLog log;
  return log;
}

// Riffle sends all as bytes.
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  // On a busy machine, ranks may ask why a peer is late. A data tag is that one only by rare
  // chance.
  const bool counts = mpi_log().is_on && tag != riffle::detail::inquiry_tag;
  if (counts) mpi_log().messages.push_back({to, count});
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Send_init(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  const int result = PMPI_Send_init(data, count, type, to, tag, comm, request);
  persistent_sends()[*request] = {to, count};
  return result;
}

int MPI_Request_free(MPI_Request* request) {
  persistent_sends().erase(*request);
  return PMPI_Request_free(request);
}

int MPI_Start(MPI_Request* request) {
  ++mpi_log().requests_started;
  const auto send = persistent_sends().find(*request);
  if (mpi_log().is_on && send != persistent_sends().end())
    mpi_log().messages.push_back(send->second);
  return PMPI_Start(request);
}

int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  ++mpi_log().collectives;
  return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* copy, MPI_Request* request) {
  ++mpi_log().duplicates;
  return PMPI_Comm_idup(comm, copy, request);
}
