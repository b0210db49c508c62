#include "comm/src/group_state.hpp"

#include <cstdio>
#include <mutex>

#include "comm/src/executor/flight.hpp"
#include "comm/src/placement/topology.hpp"
#include "core/src/settings.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  }
}

/// Duplicating a communicator cannot time out, so first see that everybody is there.
void meet(MPI_Comm comm, Seconds timeout) {
  MPI_Request request = MPI_REQUEST_NULL;
  RIFFLE_MPI(MPI_Ibarrier, comm, &request);
  await([&] { return test(request); }, timeout, "every rank to make the group");
}

void require_same_options(MPI_Comm comm, Transport transport, bool host_only) {
  const int mine = 2 * static_cast<int>(transport) + (host_only ? 1 : 0);
  const int lowest = smallest(comm, mine);
  const int size = size_of_comm(comm);
  const int other = smallest(comm, mine != lowest ? rank_in(comm) : size);
  if (other == size) return;
  const int first = smallest(comm, mine == lowest ? rank_in(comm) : size);
  const std::string options = text(name_of(transport), host_only ? " and host_only" : "");
  const std::string first_has = broadcast_text(comm, options, first);
  throw Mismatch(text("ranks disagree on the transport: rank ", first, " has ", first_has,
                      ", rank ", other, " has ", broadcast_text(comm, options, other)));
}

/// The first group of a process is taken to show how many ranks share the machine.
void learn_machine(int node_size) {
  static std::once_flag once;
  std::call_once(once, [&] {
    const Topology& machine = Topology::of_this_machine();
    if (const Index share = machine.cache_share(node_size); share > 0) tuning().cache_bytes = share;
    Pacer::set_crowded(node_size > machine.cpu_count());
  });
}

}  // namespace

GroupState::GroupState(MPI_Comm comm, Transport choice, bool host_only_, Seconds timeout)
    : rank(rank_in(comm)), size(size_of_comm(comm)), transport(choice), host_only(host_only_) {
  const std::optional<bool> single_copy = flag_setting("RIFFLE_SINGLE_COPY");
  meet(comm, timeout);
  control = duplicate(comm);
  require_same_options(control.get(), transport, host_only);
  data = duplicate(comm);
  int* limit = nullptr;
  int found = 0;
  RIFFLE_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&limit), &found);
  highest_tag = found != 0 ? *limit : 32767;

  const Communicator node = split_by_node(control.get());
  node_size = size_of_comm(node.get());
  std::vector<int> members(node_size);
  RIFFLE_MPI(MPI_Allgather, &rank, 1, MPI_INT, members.data(), 1, MPI_INT, node.get());
  local_rank_of.assign(size, -1);
  for (int local = 0; local < node_size; ++local) local_rank_of[members[local]] = local;
  learn_machine(node_size);

  if (transport == Transport::messages) {
    host_reason = "the transport is set to messages";
  } else {
    // A rank that is alone on its node has no use for it, unless it is the whole group.
    const bool wanted = node_size > 1 || size == 1;
    if (wanted) shared = SharedMemory::create(node.get(), single_copy, host_reason);
    if (!all_of(control.get(), shared || !wanted)) {
      shared.reset();
      if (host_reason.empty()) host_reason = "another node has no shared memory";
    } else {
      host_reason = text(
          node_size, " of ", size, " ranks are on this node",
          shared && shared->peer_memory() ? ", and read long runs from each other directly" : "");
    }
  }
  device = DevicePath::choose(*this, node.get(), members, timeout);
}

GroupState::~GroupState() {
  // Only tasks that the group took over can be left.
  try {
    if (!pending.empty() && (std::uncaught_exceptions() > 0 || !mpi_is_running())) {
      fail(std::make_exception_ptr(TransportError("a group ended with tasks pending")));
    }
    while (!pending.empty()) std::shared_ptr(pending.front())->wait();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    ++unseen_failures();
  }
  if (!failure) return;
  for (Communicator* comm : {&control, &data}) comm->abandon();
  extremes_type.abandon();
  keep_extremes.abandon();
  for (auto& [function, reducer] : reducers) reducer.abandon();
}

// A probe that can match, or one on MPI_COMM_SELF, may return without driving anything.
void GroupState::nudge_mpi() const {
  int found = 0;
  RIFFLE_MPI(MPI_Iprobe, MPI_ANY_SOURCE, unused_tag, control.get(), &found, MPI_STATUS_IGNORE);
}

void GroupState::poll_pending() {
  // Bounded, so that starting many tasks does not take quadratic time.
  int budget = 8;
  for (std::size_t i = 0; i < pending.size() && budget > 0;) {
    const std::shared_ptr<Flight> flight = pending[i];
    if (!flight->poll_in_passing()) --budget;
    if (i < pending.size() && pending[i] == flight) ++i;
  }
}

void GroupState::fail(std::exception_ptr error) noexcept {
  if (!failure) failure = std::move(error);
  if (device.network) device.network->abort();
  for (std::shared_ptr<Flight>& flight : pending) Flight::abandon(std::move(flight));
  pending.clear();
}

void GroupState::refuse(Operation operation) {
  if (!std::exchange(failure_seen, true) && unseen_failures() > 0) {
    --unseen_failures();
    std::rethrow_exception(failure);
  }
  throw TransportError(text(
      "riffle::", name_of(operation), " on rank ", rank, " of ", size,
      ": the group has failed, and takes no more calls. It failed with: ", message_of(failure)));
}

std::atomic<int>& unseen_failures() {
  static std::atomic<int> count{0};
  return count;
}

}  // namespace riffle::detail
