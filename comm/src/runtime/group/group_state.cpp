#include "comm/src/runtime/group/group_state.hpp"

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

std::string lost_message(int sender, int receiver) {
  return text("rank ", sender, " sent a message that rank ", receiver, " never received");
}

/// The key of an attribute that marks a communicator on which making a group has failed.
int spoilt_key() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    RIFFLE_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &made,
               nullptr);
    return made;
  }();
  return key;
}

/// Collective: a duplicate of the caller's communicator, once all its ranks have come.
Communicator join(const SetupComm& ranks) {
  if (ranks.size() > most_ranks_in_group)
    reject("a group can have at most ", most_ranks_in_group, " ranks");
  void* mark = nullptr;
  int is_spoilt = 0;
  RIFFLE_MPI(MPI_Comm_get_attr, ranks.comm(), spoilt_key(), static_cast<void*>(&mark), &is_spoilt);
  if (is_spoilt != 0) {
    throw TransportError(
        "an earlier attempt to make a group on this communicator timed out. MPI cannot withdraw "
        "the "
        "collective that it was waiting in, so no later one on that communicator can be trusted");
  }
  try {
    // A rank that has given up has still entered the first barrier, but not the second.
    for (int round = 0; round < 2; ++round) ranks.barrier("every rank to make the group");
    return ranks.patient().duplicate();
  } catch (const Timeout&) {
    RIFFLE_MPI(MPI_Comm_set_attr, ranks.comm(), spoilt_key(), nullptr);
    throw;
  }
}

void require_same_options(const SetupComm& ranks, Transport transport, bool host_only) {
  const int mine = 2 * static_cast<int>(transport) + (host_only ? 1 : 0);
  const bool is_lowest = mine == ranks.smallest(mine);
  const auto first_where = [&](bool condition) {
    return static_cast<int>(ranks.smallest(condition ? ranks.rank() : ranks.size()));
  };
  const int other = first_where(!is_lowest);
  if (other == ranks.size()) return;
  const int first = first_where(is_lowest);
  const std::string options = text(name_of(transport), host_only ? " and host_only" : "");
  const std::string first_has = ranks.broadcast(options, first);
  throw Mismatch(text("ranks disagree on the transport: rank ", first, " has ", first_has,
                      ", rank ", other, " has ", ranks.broadcast(options, other)));
}

/// The first group of a process is taken to show how many ranks share the machine.
void learn_machine(int node_size) {
  static std::once_flag once;
  std::call_once(once, [&] {
    const Topology& machine = Topology::of_this_machine();
    if (const Index share = machine.cache_share(node_size); share > 0) tuning().cache_bytes = share;
    Backoff::set_crowded(node_size > machine.cpu_count());
  });
}

std::uint64_t agree_on_id(const SetupComm& ranks) {
  std::random_device random;
  return ranks.broadcast(std::uint64_t{random()} << 32 | random(), 0);
}

/// Room for the payloads of two 512 MiB calls between two ranks. A longer leg goes as MPI messages,
/// which move only while both ends are inside MPI. Pages are taken only as they are used.
constexpr Index default_shared_bytes = Index{1} << 30;
/// A larger setting could only exhaust the address space.
constexpr Index most_shared_bytes = Index{1} << 36;

}  // namespace

GroupState::GroupState(const SetupComm& ranks, Transport choice, bool only_host)
    : GroupState(ranks.patient(), join(ranks), choice, only_host) {}

// The node's communicator is needed only for setting up, and makes way for the user's.
GroupState::GroupState(const SetupComm& ranks, Communicator own, Transport choice, bool only_host)
    : GroupState(ranks.of(own.get()), std::move(own), ranks.of(own.get()).split_by_node(), choice,
                 only_host) {
  for_application = ranks.of(control.get()).duplicate();
  // An application that checks no return codes counts on MPI's default.
  RIFFLE_MPI(MPI_Comm_set_errhandler, for_application.get(), MPI_ERRORS_ARE_FATAL);
}

GroupState::GroupState(const SetupComm& members, Communicator&& own, const Communicator& node,
                       Transport choice, bool only_host)
    : transport(choice),
      host_only(only_host),
      control(std::move(own)),
      data(members.duplicate()),
      id(agree_on_id(members)),
      nodes(members, members.of(node.get())),
      connections(nodes, control.get(), data.get(), id),
      mpi(data.get()) {
  require_same_options(members, transport, host_only);
  watch_for_finalize();
  learn_machine(nodes.node_size());
  share_memory(members, members.of(node.get()));
  device =
      DevicePath::choose(members, members.of(node.get()), nodes, transport, host_only, describe());
  abilities = {nodes.size, nodes.all.widest(), shared ? nodes.node_size() : 0,
               shared ? shared->queues.large_store_limit() : 0, device.kind};
}

void GroupState::share_memory(const SetupComm& ranks, const SetupComm& node) {
  const Index store_bytes = size_setting("RIFFLE_SHARED_BYTES").value_or(default_shared_bytes);
  const std::optional<bool> single_copy = flag_setting("RIFFLE_SINGLE_COPY");
  if (transport == Transport::messages) {
    host_reason = "the transport is set to messages";
    return;
  }
  // A rank that is alone on its node has no use for it, unless it is the whole group.
  const bool wanted = nodes.node_size() > 1 || nodes.size == 1;
  std::unique_ptr<SharedSegment> segment;
  if (wanted) {
    segment = SharedSegment::create(node, NodeMemory::first_bytes(nodes.node_size()),
                                    Ring::optional_bytes, std::min(store_bytes, most_shared_bytes),
                                    host_reason);
  }
  if (!ranks.all(segment || !wanted)) {
    if (host_reason.empty()) host_reason = "another node has no shared memory";
    return;
  }
  host_reason = text(nodes.node_size(), " of ", nodes.size, " ranks are on this node");
  if (!segment) return;
  shared = std::make_unique<NodeMemory>(std::move(segment), nodes, data.get(), host_pool);
  shared_transport = std::make_unique<SharedMemory>(nodes, *shared, single_copy);
  connections.queues = &shared->queues;
  connections.statuses = &shared->statuses;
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
  if (!failure && mpi_is_running()) report_lost_messages();
  cache.clear();
  device.network.reset();
  shared_transport.reset();
  shared.reset();
  retire(std::move(for_application));
  if (!failure) {
    retire(std::move(control));
    retire(std::move(data));
    return;
  }
  control.abandon();
  data.abandon();
  connections.uniform.abandon();
}

std::string GroupState::unreceived_message() {
  std::optional<int> sender = find_sender(control.get(), static_cast<int>(Channel::point_to_point));
  for (int local = 0; shared && !sender && local < nodes.node_size(); ++local) {
    if (shared->queues.queue_from(Channel::point_to_point, local).has_unexpected()) {
      sender = nodes.members[local];
    }
  }
  return sender ? lost_message(*sender, nodes.rank) : std::string();
}

// On a node, whichever end of a message drops the group last is sure to see that it was lost.
void GroupState::report_lost_messages() noexcept try {
  if (shared) shared->statuses.leave();
  connections.inquiries.collect();  // So that the communicator can be used again.
  std::string lost = unreceived_message();
  for (int local = 0; shared && lost.empty() && local < nodes.node_size(); ++local) {
    const QueueWriter& queue_to = shared->queues.queue_to(Channel::point_to_point, local);
    if (shared->statuses.has_left(local) && !queue_to.is_expected(queue_to.posted())) {
      lost = lost_message(nodes.rank, nodes.members[local]);
    }
  }
  if (lost.empty()) return;
  std::fprintf(stderr, "riffle: warning: a group of %d has been dropped, but %s\n", nodes.size,
               lost.c_str());
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell.
}

Pool& GroupState::pool(Space space) {
  return space == Space::host     ? host_pool
         : space == Space::pinned ? device.resources->pinned
                                  : device.resources->device;
}

void GroupState::fail(std::exception_ptr error) noexcept {
  if (failure) return;
  failure.record(std::move(error));
  pending.abandon_all();
  post_notice();
  if (device.network) device.network->abort();
}

void GroupState::post_notice() noexcept {
  Notice notice{id, nodes.rank, false, {}};
  try {
    try {
      std::rethrow_exception(failure.error());
    } catch (const std::exception& error) {
      const std::string_view message = error.what();
      message.copy(notice.reason.data(), std::min(message.find('\n'), notice.reason.size() - 1));
      notice.is_mismatch = dynamic_cast<const Mismatch*>(&error) != nullptr;
    }
    connections.notices.post(connections, notice);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Peers then have their timeouts.
  }
}

void GroupState::refuse(const char* name) {
  require_own_process(name);
  if (!failure) reject_here("riffle::", name, ": MPI has been finalized");
  if (failure.is_unseen()) failure.rethrow();
  throw TransportError(text("riffle::", name, " on rank ", nodes.rank, " of ", nodes.size,
                            ": the group has failed, and takes no more calls. It failed with: ",
                            message_of(failure.error())));
}

}  // namespace riffle::detail
