#pragma once

#include <mpi.h>
#include <nccl.h>

#include <atomic>
#include <list>
#include <memory>
#include <set>
#include <utility>
#include <vector>

namespace stand_in {

/// A group's work. It reads its inputs when it starts, and writes its outputs when it ends.
struct Work {
  /// Each has connections of its own.
  enum Algorithm : std::uint8_t { point_to_point, tree, ring };

  struct Send {
    const void* from;
    std::size_t bytes;
    int peer;
    Algorithm algorithm;
  };
  struct Receive {
    std::size_t bytes;
    int peer;
    Algorithm algorithm;
    std::vector<char> data;
  };

  std::vector<Send> sends;
  std::vector<Receive> receives;
  std::vector<std::function<void(const std::vector<Receive>&)>> deliveries;
};

/// Opens a group, or a group within the one that is open. The caller ends it.
Work& join_group(ncclComm_t comm, cudaStream_t stream);

struct Launch;

}  // namespace stand_in

struct StandInCommunicator {
  /// A message that has left its kernel, and that its receiver has yet to take.
  struct Sent {
    std::vector<char> data;
    int peer;
    bool holds_kernel;
    MPI_Request request;
  };

  MPI_Comm mpi = MPI_COMM_NULL;
  bool blocks = false;
  int device = 0;
  int rank = 0;
  int ranks = 0;
  enum State : std::uint8_t { starting, open, finalizing, closed, aborted };
  std::atomic<State> state{starting};
  ncclResult_t error = ncclSuccess;
  std::set<std::pair<int, int>> connections;  ///< By peer and tag.
  std::shared_ptr<stand_in::Launch> on_its_way;
  std::list<Sent> sent;
  /// Each graph that has captured one of its launches holds a copy.
  std::shared_ptr<void> in_graphs = std::make_shared<int>();
};
