#include "comm/src/runtime/group_state.hpp"

#include <cstdio>
#include <mutex>
#include <random>

#include "comm/src/system/topology.hpp"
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

/// Collective: a duplicate of `comm`, once all its ranks have come with the same options.
Communicator join(MPI_Comm comm, Transport transport, bool host_only, Seconds timeout) {
  meet(comm, timeout);
  Communicator control = duplicate(comm);
  require_same_options(control.get(), transport, host_only);
  return control;
}

std::uint64_t agree_on_id(MPI_Comm comm) {
  std::random_device random;
  std::uint64_t id = std::uint64_t{random()} << 32 | random();
  RIFFLE_MPI(MPI_Bcast, &id, 1, MPI_UINT64_T, 0, comm);
  return id;
}

/// Room for the parcels of two 32 MiB calls between two ranks. Pages are taken only as they are
/// used.
constexpr Index default_shared_bytes = Index{64} << 20;
/// A larger setting could only exhaust the address space.
constexpr Index most_shared_bytes = Index{1} << 36;

}  // namespace

GroupState::GroupState(MPI_Comm comm, Transport choice, bool only_host, Seconds timeout)
    : transport(choice),
      host_only(only_host),
      control(join(comm, choice, only_host, timeout)),
      id(agree_on_id(control.get())),
      nodes(control.get()),
      links(nodes, control.get()),
      mpi(control.get()) {
  watch_for_finalize();
  learn_machine(nodes.node_size());
  share_memory();
  device = DevicePath::choose(control.get(), nodes, transport, host_only, timeout);
  abilities = {nodes.size, shared ? nodes.node_size() : 0,
               shared ? shared->mailbox.large_store_limit() : 0, device.kind};
}

void GroupState::share_memory() {
  const std::optional<bool> single_copy = flag_setting("RIFFLE_SINGLE_COPY");
  const Index store_bytes = size_setting("RIFFLE_SHARED_BYTES").value_or(default_shared_bytes);
  if (transport == Transport::messages) {
    host_reason = "the transport is set to messages";
    return;
  }
  // A rank that is alone on its node has no use for it, unless it is the whole group.
  const bool wanted = nodes.node_size() > 1 || nodes.size == 1;
  std::unique_ptr<SharedSegment> segment;
  if (wanted) {
    segment = SharedSegment::create(nodes.comm.get(), NodeMemory::fixed_bytes(nodes.node_size()),
                                    std::min(store_bytes, most_shared_bytes), host_reason);
  }
  if (!all_of(control.get(), segment || !wanted)) {
    if (host_reason.empty()) host_reason = "another node has no shared memory";
    return;
  }
  host_reason = text(nodes.node_size(), " of ", nodes.size, " ranks are on this node");
  if (!segment) return;
  shared = std::make_unique<NodeMemory>(std::move(segment), nodes, host_pool, single_copy);
  links.mailbox = &shared->mailbox;
  links.board = &shared->board;
  if (shared->transport.reads_peer_memory()) {
    host_reason += ", and read long runs from each other directly";
  }
}

GroupState::~GroupState() {
  // Only tasks that the group took over can be left.
  try {
    if (!pending.empty() && (std::uncaught_exceptions() > 0 || !mpi_is_running())) {
      fail(std::make_exception_ptr(TransportError("a group ended with tasks pending")));
    }
    pending.wait_for_all();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    failure.mark_swallowed();
  }
  if (!failure) return;
  control.abandon();
  nodes.comm.abandon();
  mpi.abandon();
  links.extremes_type.abandon();
  links.keep_extremes.abandon();
}

Pool& GroupState::pool(Space space) {
  return space == Space::host     ? host_pool
         : space == Space::pinned ? device.resources->pinned
                                  : device.resources->device;
}

void GroupState::fail(std::exception_ptr error) noexcept {
  failure.record(std::move(error));
  if (device.network) device.network->abort();
  pending.abandon_all();
}

void GroupState::refuse(const char* name) {
  if (!failure) reject("riffle::", name, ": MPI has been finalized");
  if (failure.is_unseen()) failure.rethrow();
  throw TransportError(text("riffle::", name, " on rank ", nodes.rank, " of ", nodes.size,
                            ": the group has failed, and takes no more calls. It failed with: ",
                            message_of(failure.error())));
}

}  // namespace riffle::detail
