// NCCL's communicators and groups, over MPI, and as awkward as the real ones:
// - Transfers match by order alone, and hold their stream until they are matched.
// - A group reaches its stream from another thread, which first connects to any new peers, and
//   which gets the processor only when the caller gives it up.
// - The kernel of a short send ends before its data has arrived, and an abort then drops the data.
// - Aborting and destroying wait for every communicator's kernels.
// - An abort stops a communicator's kernels at once, but returns only once no graph holds it.
// - With NCCL_LAUNCH_ORDER_IMPLICIT=1, kernels run in the order in which they reached their
// streams.
// - In version 2.26, a communicator that does not block may never launch.
// There is no ncclCommRevoke, after which later replays hang, nor is it safe beside a launch.
#include "unit_tests/stand_in/nccl_group.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace stand_in {
namespace {

enum Tag : std::uint8_t { data_tag, closed_tag, aborted_tag, first_connection_tag };

constexpr std::size_t longest_queued_send = 1024;
/// How often a caller that never yields may poll before NCCL's thread gets its turn.
constexpr int polls_per_time_slice = 1000;

std::atomic<int> yields{0};
int connection_count = 0;
bool network_is_broken = false;
thread_local int depth = 0;
thread_local bool group_aborts = false;
thread_local std::vector<ncclComm_t> aborting_in_background;
std::atomic<int> background_aborts{0};
/// A launch for each communicator, in the order in which they were first used.
std::vector<std::shared_ptr<Launch>> open_group;
std::set<ncclComm_t> launching;

/// The tag on which one end of a connection announces itself. The other end's differs in one bit.
int connection_tag(Work::Algorithm algorithm, bool sending) {
  return 2 * (first_connection_tag + algorithm) + (sending ? 1 : 0);
}

void notify(const StandInCommunicator& comm, int peer, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Isend(nullptr, 0, MPI_BYTE, peer, tag, comm.mpi, &request);
  PMPI_Request_free(&request);
}

bool has_said(const StandInCommunicator& comm, int peer, int tag) {
  int found = 0;
  PMPI_Iprobe(peer, tag, comm.mpi, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

void notify_all(const StandInCommunicator& comm, int tag) {
  for (int peer = 0; peer < comm.ranks; ++peer) notify(comm, peer, tag);
}

void forget_what_has_arrived(StandInCommunicator& comm) {
  comm.sent.remove_if([](StandInCommunicator::Sent& sent) {
    int done = 0;
    PMPI_Test(&sent.request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
}

bool is_set(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && std::atoi(value) != 0;
}

bool shares_a_gpu(const StandInCommunicator& comm) {
  int version = 0;
  ncclGetVersion(&version);
  const char* const host = std::getenv("NCCL_HOSTID");
  const std::uint64_t mine = std::hash<std::string>()(host != nullptr ? host : "") + use_context();
  std::vector<std::uint64_t> all(comm.ranks);
  PMPI_Allgather(&mine, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, comm.mpi);
  const bool may =
      version >= NCCL_VERSION(2, 30, 0) && getenv("NCCL_MULTI_RANK_GPU_ENABLE") != nullptr;
  return !may && std::count(all.begin(), all.end(), mine) > 1;
}

}  // namespace

struct Launch {
  bool give_up(const char* why, ncclResult_t error) const {
    std::fprintf(stderr, "NCCL stand-in: %s\n", why);
    comm->error = error;
    return false;
  }

  /// A sender that also sees its peer sending, for long, and receives nothing itself.
  bool report_if_opposed(int peer, int tag) const {
    return work.receives.empty() && PMPI_Wtime() - since > 2 && has_said(*comm, peer, tag) &&
           give_up("deadlock: two ranks send to each other outside a group", ncclInvalidUsage);
  }

  void begin_connecting() {
    const auto need = [&](int peer, int tag) {
      if (peer == comm->rank || !comm->connections.emplace(peer, tag).second) return;
      notify(*comm, peer, tag);
      unanswered.emplace_back(peer, tag);
      ++connection_count;
    };
    for (const auto& send : work.sends) need(send.peer, connection_tag(send.algorithm, true));
    for (const auto& in : work.receives) need(in.peer, connection_tag(in.algorithm, false));
    since = PMPI_Wtime();
  }

  bool connect() {
    for (; !unanswered.empty(); unanswered.pop_back()) {
      const auto [peer, tag] = unanswered.back();
      if (!has_said(*comm, peer, tag ^ 1)) return report_if_opposed(peer, tag);
      PMPI_Recv(nullptr, 0, MPI_BYTE, peer, tag ^ 1, comm->mpi, MPI_STATUS_IGNORE);
    }
    return true;
  }

  void send_all() {
    for (const Work::Send& send : work.sends) {
      const char* const data = access(static_cast<const char*>(send.from), send.bytes, 1);
      const bool holds = send.algorithm != Work::point_to_point || send.bytes > longest_queued_send;
      comm->sent.push_back({{data, data + send.bytes}, send.peer, holds, MPI_REQUEST_NULL});
      PMPI_Issend(comm->sent.back().data.data(), static_cast<int>(send.bytes), MPI_BYTE, send.peer,
                  data_tag, comm->mpi, &comm->sent.back().request);
    }
    since = PMPI_Wtime();
  }

  bool receive(Work::Receive& in) const {
    int found = 0;
    int bytes = 0;
    MPI_Status status;
    PMPI_Iprobe(in.peer, data_tag, comm->mpi, &found, &status);
    if (found == 0 || has_said(*comm, in.peer, aborted_tag)) return false;
    PMPI_Get_count(&status, MPI_BYTE, &bytes);
    if (static_cast<std::size_t>(bytes) != in.bytes)
      return give_up("unequal counts", ncclInvalidUsage);
    in.data.resize(bytes);
    PMPI_Recv(in.data.data(), bytes, MPI_BYTE, in.peer, data_tag, comm->mpi, MPI_STATUS_IGNORE);
    return true;
  }

  /// The kernel, which is tried until it returns true.
  bool step() {
    if (comm->state == StandInCommunicator::aborted) return true;
    if (comm->error != ncclSuccess) return false;
    if (std::exchange(network_is_broken, false))
      return give_up("the network broke", ncclSystemError);
    if (!std::exchange(started, true)) send_all();
    for (Work::Receive& in : work.receives) {
      if (in.data.empty() && !receive(in)) return false;
    }
    forget_what_has_arrived(*comm);
    for (const StandInCommunicator::Sent& sent : comm->sent) {
      if (sent.holds_kernel) return report_if_opposed(sent.peer, data_tag);
    }
    for (const auto& deliver : work.deliveries) deliver(work.receives);
    return true;
  }

  Work work;
  std::weak_ptr<Launch> before;  ///< In the same group.
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::vector<std::pair<int, int>> unanswered;
  int yields_before = 0;
  int polls = 0;
  bool started = false;
  double since = 0;
};

namespace {

void run_launch_thread(ncclComm_t comm) {
  const std::shared_ptr<Launch> launch = comm->on_its_way;
  if (const auto before = launch->before.lock(); before && before->comm->on_its_way == before)
    return;
  const bool is_aborted = comm->state == StandInCommunicator::aborted;
  if (!is_aborted && !comm->blocks && asked_for("nccl-2.26")) return;
  if (!is_aborted && !launch->connect() && comm->error == ncclSuccess) return;
  comm->on_its_way = nullptr;
  launching.erase(comm);
  if (is_aborted || comm->error != ncclSuccess) return;
  cudaStream_t stream = on_another_thread(launch->stream);
  const bool is_ordered =
      !add_to_graph(stream, comm->in_graphs) && is_set("NCCL_LAUNCH_ORDER_IMPLICIT");
  static cudaEvent_t last_launch = nullptr;
  if (is_ordered && last_launch == nullptr) cudaEventCreateWithFlags(&last_launch, 0);
  if (is_ordered) cudaStreamWaitEvent(stream, last_launch, 0);
  // Each replay of a graph gets a copy of the step, and so starts afresh.
  enqueue(stream, [kernel = *launch]() mutable { return kernel.step(); }, true);
  if (is_ordered) cudaEventRecord(last_launch, stream);
}

void run_launch_threads() {
  for (std::size_t before = 0; before != launching.size();) {
    before = launching.size();
    for (ncclComm_t comm : std::set(launching)) run_launch_thread(comm);
  }
}

/// A peer that has closed its end will take nothing more.
bool has_flushed(StandInCommunicator& comm) {
  forget_what_has_arrived(comm);
  return std::all_of(
      comm.sent.begin(), comm.sent.end(), [&](const StandInCommunicator::Sent& sent) {
        return has_said(comm, sent.peer, closed_tag) || has_said(comm, sent.peer, aborted_tag);
      });
}

void require_no_graph(const StandInCommunicator& comm, const char* function) {
  if (comm.in_graphs.use_count() == 1) return;
  fail((std::string(function) + " waits for ever for a graph to be destroyed").c_str());
}

void stop_kernels(ncclComm_t comm) {
  comm->on_its_way = nullptr;
  launching.erase(comm);
  notify_all(*comm, aborted_tag);
}

}  // namespace

Work& join_group(ncclComm_t comm, cudaStream_t stream) {
  if (comm->state != StandInCommunicator::open || comm->on_its_way) {
    fail("NCCL was called while closed or in progress");
  }
  if (use_context() != comm->device) fail("NCCL was called on another GPU than its own");
  ncclGroupStart();
  for (const auto& launch : open_group) {
    if (launch->comm == comm) return launch->work;
  }
  const auto launch = std::make_shared<Launch>();
  launch->comm = comm;
  launch->stream = stream;
  if (!open_group.empty()) launch->before = open_group.back();
  return open_group.emplace_back(launch)->work;
}

void break_network() { network_is_broken = true; }
int connections() { return connection_count; }
int aborts_in_background() { return background_aborts; }

}  // namespace stand_in

using namespace stand_in;

extern "C" int sched_yield() noexcept {
  return ++yields, static_cast<int>(syscall(SYS_sched_yield));
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "system error" : "invalid usage";
}

ncclResult_t ncclGetVersion(int* version) {
  STAND_IN_CALL;
  const int minor = asked_for("nccl-2.30") ? 30 : asked_for("nccl-2.26") ? 26 : NCCL_MINOR;
  return *version = NCCL_VERSION(2, minor, 0), ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  STAND_IN_CALL;
  static int made = 0;
  id->internal[1] = ++made % 30000;
  return PMPI_Comm_rank(MPI_COMM_WORLD, id->internal.data()), ncclSuccess;
}

// Each rank tells the maker of the id who it is, and learns who the others are.
ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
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
  *comm = new StandInCommunicator;
  (*comm)->device = use_context();
  (*comm)->blocks = config == nullptr || config->blocking != 0 || is_set("NCCL_COMM_BLOCKING");
  (*comm)->rank = rank;
  (*comm)->ranks = ranks;
  PMPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &(*comm)->mpi);
  if (shares_a_gpu(**comm)) (*comm)->error = ncclInvalidUsage;
  return ncclInProgress;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  STAND_IN_CALL;
  ncclCommInitRankConfig(comm, ranks, id, rank, nullptr);

  (*comm)->state = StandInCommunicator::open;
  return (*comm)->error;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  STAND_IN_CALL;
  if (comm->state == StandInCommunicator::aborted) fail("an aborted communicator was used");
  if (Launch* const launch = comm->on_its_way.get()) {
    const bool has_turn = yields != launch->yields_before || ++launch->polls > polls_per_time_slice;
    if (has_turn) run_launch_threads();
  }
  if (comm->state == StandInCommunicator::finalizing && has_flushed(*comm)) {
    comm->state = StandInCommunicator::closed;
  }
  const bool is_at_work = comm->on_its_way || comm->state == StandInCommunicator::starting ||
                          comm->state == StandInCommunicator::finalizing;
  if (comm->state == StandInCommunicator::starting) comm->state = StandInCommunicator::open;
  return *state = is_at_work ? ncclInProgress : comm->error, ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  STAND_IN_CALL;
  require_no_graph(*comm, "ncclCommFinalize");
  comm->state = StandInCommunicator::finalizing;
  notify_all(*comm, closed_tag);
  return ncclInProgress;
}

// A communicator is never deleted, since MPI may still read what it has sent.
ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  STAND_IN_CALL;
  require_no_graph(*comm, "ncclCommDestroy");
  if (comm->state != StandInCommunicator::closed && !comm->blocks)
    fail("ncclCommDestroy could wait for ever");
  wait_for_talk("ncclCommDestroy");
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  // The stand-in has no locks, so a thread that aborts beside the others only sets the flag.
  if (Call::is_in_background()) {
    comm->state = StandInCommunicator::aborted;
    aborting_in_background.push_back(comm);
    return ncclSuccess;
  }
  STAND_IN_CALL;
  require_no_graph(*comm, "ncclCommAbort");
  ncclGroupStart();
  comm->state = StandInCommunicator::aborted;
  stop_kernels(comm);
  group_aborts = true;
  return ncclGroupEnd();
}

ncclResult_t ncclGroupStart() {
  STAND_IN_CALL;
  ++depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  STAND_IN_CALL;
  if (--depth > 0) return ncclSuccess;
  for (ncclComm_t comm : std::exchange(aborting_in_background, {})) {
    while (comm->in_graphs.use_count() > 1)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ++background_aborts;
  }
  if (Call::is_in_background()) return ncclSuccess;
  if (std::exchange(group_aborts, false)) wait_for_talk("ncclCommAbort");
  if (open_group.empty()) return ncclSuccess;
  const bool blocks = open_group.front()->comm->blocks;
  for (const auto& launch : std::exchange(open_group, {})) {
    launch->begin_connecting();
    launch->yields_before = yields;
    launch->comm->on_its_way = launch;
    launching.insert(launch->comm);
    // The caller launches a blocking communicator's work itself, and so overtakes NCCL's threads.
    if (blocks) run_launch_thread(launch->comm);
  }
  background = run_launch_threads;
  if (!blocks) return ncclInProgress;
  const auto is_blocking = [](ncclComm_t comm) { return comm->blocks; };
  while (std::any_of(launching.begin(), launching.end(), is_blocking))
    keep_talking(), std::this_thread::yield();
  return ncclSuccess;
}
