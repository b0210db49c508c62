// NCCL over MPI. Transfers match by order alone and hold their stream until matched. Every group
// answers ncclInProgress, and reaches its stream only after some polling.
#include <mpi.h>
#include <nccl.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "core/src/scalars.hpp"

using Bytes = std::vector<char>;

namespace {

/// A group's work. It reads its inputs when it starts, and writes its outputs when it ends.
struct Work {
  struct Send {
    const void* from;
    std::size_t bytes;
    int peer;
    Bytes copy;
    MPI_Request request;
  };
  struct Receive {
    std::size_t bytes;
    int peer;
    Bytes data;
  };

  bool step();

  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::vector<Send> sends;
  std::vector<Receive> receives;
  std::vector<std::function<void(const std::vector<Receive>&)>> deliveries;
  bool started = false;
  double start_time = 0;
};

int depth = 0;
std::shared_ptr<Work> open_group;
bool network_is_broken = false;

}  // namespace

struct StandInCommunicator {
  MPI_Comm mpi = MPI_COMM_NULL;
  int rank = 0;
  int ranks = 0;
  int polls_left = 0;
  std::shared_ptr<Work> on_its_way;
  ncclResult_t error = ncclSuccess;
  bool aborted = false;
};

namespace {

bool Work::step() {
  if (comm->aborted) {
    static auto& kept = *new std::vector<std::vector<Send>>;  // MPI may still read them.
    return kept.push_back(std::move(sends)), true;
  }
  const auto give_up = [&](const char* why, ncclResult_t error) {
    std::fprintf(stderr, "NCCL stand-in: %s\n", why);
    comm->error = error;
    return false;
  };
  if (comm->error != ncclSuccess) return false;
  if (std::exchange(network_is_broken, false)) return give_up("the network broke", ncclSystemError);
  if (!std::exchange(started, true)) {
    start_time = PMPI_Wtime();
    for (Send& send : sends) {
      const char* const data = stand_in::access(static_cast<const char*>(send.from), send.bytes, 1);
      send.copy.assign(data, data + send.bytes);
      PMPI_Issend(send.copy.data(), static_cast<int>(send.bytes), MPI_BYTE, send.peer, 0, comm->mpi,
                  &send.request);
    }
  }
  for (Receive& receive : receives) {
    int found = 1;
    int bytes = 0;
    MPI_Status status;
    if (!receive.data.empty()) continue;
    PMPI_Iprobe(receive.peer, 0, comm->mpi, &found, &status);
    if (found == 0) return false;
    PMPI_Get_count(&status, MPI_BYTE, &bytes);
    if (static_cast<std::size_t>(bytes) != receive.bytes)
      return give_up("unequal counts", ncclInvalidUsage);
    receive.data.resize(bytes);
    PMPI_Recv(receive.data.data(), bytes, MPI_BYTE, receive.peer, 0, comm->mpi, MPI_STATUS_IGNORE);
  }
  for (Send& send : sends) {
    int done = 0;
    int opposed = 0;
    PMPI_Test(&send.request, &done, MPI_STATUS_IGNORE);
    if (done != 0) continue;
    PMPI_Iprobe(send.peer, 0, comm->mpi, &opposed, MPI_STATUS_IGNORE);
    const bool stuck = opposed != 0 && receives.empty() && PMPI_Wtime() - start_time > 2;
    return stuck &&
           give_up("deadlock: two ranks send to each other outside a group", ncclInvalidUsage);
  }
  for (const auto& deliver : deliveries) deliver(receives);
  return true;
}

riffle::ElementType type_of(ncclDataType_t type) {
  using S = riffle::Scalar;
  constexpr std::array<riffle::ElementType, 10> types{{{S::int8, 1},
                                                       {S::uint8, 1},
                                                       {S::int32, 4},
                                                       {S::uint32, 4},
                                                       {S::int64, 8},
                                                       {S::uint64, 8},
                                                       {S::half, 2},
                                                       {S::float32, 4},
                                                       {S::float64, 8},
                                                       {S::bfloat16, 2}}};
  return types.at(type);
}

template <class T>
T combine(T a, T b, ncclRedOp_t op) {
  if constexpr (std::is_class_v<T>) {
    return T(combine(static_cast<float>(a), static_cast<float>(b), op));
  } else {
    if (op == ncclMin || op == ncclMax)
      return std::isnan(static_cast<double>(a)) || (op == ncclMin ? b < a : b > a) ? b : a;
    return op == ncclProd ? static_cast<T>(a * b) : riffle::detail::plus(a, b);
  }
}

/// One call, as what goes to and comes from each peer. It is a group of its own if none is open.
class Exchange {
 public:
  Exchange(ncclComm_t comm, cudaStream_t stream, std::size_t count, ncclDataType_t type)
      : bytes(count * type_of(type).size), ranks(comm->ranks), type_(type_of(type)) {
    if (comm->aborted || comm->polls_left > 0)
      stand_in::fail("NCCL was called while aborted or in progress");
    if (count == 0) stand_in::fail("NCCL was called with a count of 0");
    ncclGroupStart();
    open_group->comm = comm;
    open_group->stream = stream;
  }

  void send(const void* from, int peer, int part = 0) const {
    if (!stand_in::is_device(from)) stand_in::fail("NCCL was given host memory");
    open_group->sends.push_back(
        {static_cast<const char*>(from) + part * bytes, bytes, peer, {}, MPI_REQUEST_NULL});
  }

  /// Reduces what `count` peers from `first` on send, and writes that.
  void receive(void* to, int first, int count = 1, ncclRedOp_t op = ncclSum) const {
    const std::size_t at = open_group->receives.size();
    for (int peer = first; peer < first + count; ++peer)
      open_group->receives.push_back({bytes, peer, {}});
    open_group->deliveries.emplace_back([=, size = bytes, scalar = type_.scalar](
                                            const std::vector<Work::Receive>& all) {
      riffle::detail::visit_real(scalar, [&](auto value) {
        using T = decltype(value);
        T* const out = stand_in::access(static_cast<T*>(to), size, sizeof value);
        std::memcpy(out, all[at].data.data(), size);
        for (std::size_t i = 0; i < size / sizeof value && count > 1; ++i) {
          for (int k = 1; k < count; ++k)
            out[i] = combine(out[i], reinterpret_cast<const T*>(all[at + k].data.data())[i], op);
          using Real = std::conditional_t<std::is_class_v<T>, float, T>;
          if (op == ncclAvg)
            out[i] = static_cast<T>(static_cast<Real>(out[i]) / static_cast<Real>(count));
        }
      });
    });
  }

  std::size_t bytes;
  int ranks;

 private:
  riffle::ElementType type_;
};

}  // namespace

void stand_in::break_network() { network_is_broken = true; }

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "system error" : "invalid usage";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  STAND_IN_CALL;
  static int made = 0;
  id->internal[1] = ++made % 30000;
  return PMPI_Comm_rank(MPI_COMM_WORLD, id->internal.data()), ncclSuccess;
}

// Each rank tells the maker of the id who it is, and learns who the others are.
ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* /*config*/) {
  STAND_IN_CALL;
  const int maker = id.internal[0];
  const int tag = 1000 + id.internal[1];
  std::vector<int> members(ranks, maker);
  if (rank != 0) {
    PMPI_Sendrecv(&rank, 1, MPI_INT, maker, tag, members.data(), ranks, MPI_INT, maker, tag,
                  MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (int i = 1, theirs = 0; rank == 0 && i < ranks; ++i) {
    MPI_Status status;
    PMPI_Recv(&theirs, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
    members[theirs] = status.MPI_SOURCE;
  }
  for (int i = 1; rank == 0 && i < ranks; ++i)
    PMPI_Send(members.data(), ranks, MPI_INT, members[i], tag, MPI_COMM_WORLD);
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_incl(world, ranks, members.data(), &group);
  *comm = new StandInCommunicator{MPI_COMM_NULL, rank, ranks, 2, nullptr, ncclSuccess, false};
  PMPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &(*comm)->mpi);
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  STAND_IN_CALL;
  if (comm->aborted) stand_in::fail("an aborted communicator was used");
  if (comm->polls_left > 0) --comm->polls_left;
  if (comm->polls_left == 0 && comm->on_its_way) {
    const std::shared_ptr<Work> work = std::exchange(comm->on_its_way, nullptr);
    stand_in::enqueue(work->stream, [work] { return work->step(); }, true);
  }
  return *state = comm->polls_left > 0 ? ncclInProgress : comm->error, ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  STAND_IN_CALL;
  return comm->aborted = true, ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  STAND_IN_CALL;
  if (depth++ == 0) open_group = std::make_shared<Work>();
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  STAND_IN_CALL;
  if (--depth > 0 || open_group->comm == nullptr) return ncclSuccess;
  open_group->comm->polls_left = 2;
  open_group->comm->on_its_way = open_group;
  return ncclInProgress;
}

ncclResult_t ncclSend(const void* data, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  return Exchange(comm, stream, count, type).send(data, peer), ncclGroupEnd();
}

ncclResult_t ncclRecv(void* data, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  STAND_IN_CALL;
  return Exchange(comm, stream, count, type).receive(data, peer), ncclGroupEnd();
}

ncclResult_t ncclAllGather(const void* in, void* out, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks; ++peer)
    call.send(in, peer), call.receive(static_cast<char*>(out) + peer * call.bytes, peer);
  return ncclGroupEnd();
}

ncclResult_t ncclBroadcast(const void* in, void* out, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks && comm->rank == root; ++peer) call.send(in, peer);
  return call.receive(out, root), ncclGroupEnd();
}

ncclResult_t ncclReduce(const void* in, void* out, std::size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  if (comm->rank == root) call.receive(out, 0, call.ranks, op);
  return call.send(in, root), ncclGroupEnd();
}

ncclResult_t ncclAllReduce(const void* in, void* out, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks; ++peer) call.send(in, peer);
  return call.receive(out, 0, call.ranks, op), ncclGroupEnd();
}

ncclResult_t ncclReduceScatter(const void* in, void* out, std::size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  STAND_IN_CALL;
  const Exchange call(comm, stream, count, type);
  for (int peer = 0; peer < call.ranks; ++peer) call.send(in, peer, peer);
  return call.receive(out, 0, call.ranks, op), ncclGroupEnd();
}
