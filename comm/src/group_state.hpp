#pragma once

#include <exception>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <riffle/group.hpp>
#include <riffle/route.hpp>
#include <riffle/task.hpp>

#include "comm/src/agreement/roll_call.hpp"
#include "comm/src/history.hpp"
#include "comm/src/mpi.hpp"
#include "comm/src/transport/device_path.hpp"
#include "comm/src/transport/shared_memory.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// What the handles of one group share.
struct GroupState {
  /// Collective.
  GroupState(MPI_Comm comm, Transport choice, bool host_only, Seconds timeout);
  GroupState(const GroupState&) = delete;
  GroupState& operator=(const GroupState&) = delete;
  ~GroupState();

  bool shares_memory_with(int peer) const { return shared && local_rank_of[peer] >= 0; }
  bool all_share_memory() const { return shared && node_size == size; }
  /// For a peer that shares memory: whether it has begun the collective with that number.
  bool has_begun(int peer, std::uint64_t number) const {
    return shared->board(local_rank_of[peer]).latest.load(std::memory_order_acquire) >= number;
  }

  /// Lets MPI move this and every other request along.
  void nudge_mpi() const;
  /// Looks at the verdicts of pending tasks, and ends those that the group took over. May throw.
  void poll_pending();
  /// Gives up on all that is in flight, and refuses further calls.
  void fail(std::exception_ptr error) noexcept;
  /// Throws the failure itself if nobody has seen it yet, else a `TransportError` about it.
  [[noreturn]] void refuse(Operation operation);

  int rank = 0;
  int size = 1;
  int node_size = 1;
  std::vector<int> local_rank_of;  ///< -1 for ranks on other nodes.
  Transport transport;
  bool host_only;

  // Signatures have a communicator of their own, so that they still meet when the data cannot.
  Communicator control;
  Communicator data;
  int highest_tag = 0;
  Datatype extremes_type;
  Operator keep_extremes;
  std::map<MPI_User_function*, Operator> reducers;

  std::unique_ptr<SharedMemory> shared;
  std::string host_reason;  ///< Why the host path is what it is.
  Pool host_pool{Space::host};
  DevicePath device;

  std::uint64_t sequence = 0;  ///< Collectives begun.
  std::uint64_t postings = 0;  ///< Signatures put on the board.
  History history;
  RollCall roll_call;
  std::vector<std::shared_ptr<Flight>> pending;
  std::exception_ptr failure;
  bool failure_seen = false;
};

/// Errors that a destructor had to swallow, and that no later call has thrown.
std::atomic<int>& unseen_failures();

/// The library's way into the public handles.
struct Access {
  /// Throws `InvalidArgument` for an empty group.
  static const std::shared_ptr<GroupState>& state(const Group& group);
  static bool is_async(const Group& group) { return group.async_; }
  static bool is_checked(const Group& group) { return group.checked_; }
  static Seconds timeout(const Group& group) { return group.timeout_; }
  static Group unchecked(Group group) {
    group.checked_ = false;
    return group;
  }
  static Task task(std::shared_ptr<GroupState> group, std::shared_ptr<Flight> flight);
  static Route route(std::shared_ptr<const RouteState> state) { return Route(std::move(state)); }
  static const std::shared_ptr<const RouteState>& state(const Route& route) { return route.state_; }
};

}  // namespace riffle::detail
