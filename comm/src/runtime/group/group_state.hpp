#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <riffle/box_route.hpp>
#include <riffle/group.hpp>
#include <riffle/prepared.hpp>
#include <riffle/route.hpp>
#include <riffle/task.hpp>

#include "comm/src/agreement/channels/connections.hpp"
#include "comm/src/node/node_memory.hpp"
#include "comm/src/runtime/cache/call_cache.hpp"
#include "comm/src/runtime/group/device_path.hpp"
#include "comm/src/runtime/group/failure.hpp"
#include "comm/src/runtime/group/history.hpp"
#include "comm/src/runtime/group/pending_runs.hpp"
#include "comm/src/transport/mpi/mpi_transport.hpp"
#include "comm/src/transport/shared_memory/shared_memory.hpp"
#include "core/src/process.hpp"

namespace riffle::detail {

struct Recording;

/// What the handles of one group share.
struct GroupState {
  /// Collective.
  GroupState(const SetupComm& ranks, Transport choice, bool only_host);
  GroupState(const GroupState&) = delete;
  GroupState& operator=(const GroupState&) = delete;
  ~GroupState();

  /// What every call does first. Throws if the group can take none.
  void admit(const char* name) {
    if (failure || !mpi_is_running()) refuse(name);
  }
  /// Moves along what no call is waiting for, and throws if that has failed.
  void poll() {
    if (shared) shared->queues.poll();
    pending.poll();
  }
  /// Gives the next collective its number.
  std::uint64_t begin_collective() { return ++sequence; }
  /// For each rank, its local rank if it shares memory with this one, or -1. Empty if none does.
  Span<int> sharing_ranks() const { return shared ? Span<int>(nodes.local_rank_of) : Span<int>(); }
  /// Gives up on all that is in flight, and refuses further calls.
  void fail(std::exception_ptr error) noexcept;
  Pool& pool(Space space);
  /// Describes a message that has come to this rank, and for which no `recv` has been made. Empty
  /// if there is none.
  std::string unreceived_message();
  /// For the watchdog, while this rank is blocked.
  Describe describe() const {
    return [this] { return history.of_rank(nodes.rank, nodes.size); };
  }

  History history;
  Transport transport;
  bool host_only;
  // A group has three communicators: for headers, for long data, and for its user.
  Communicator control;
  Communicator data;
  Communicator for_application;
  std::uint64_t id;  ///< The same on all its ranks, and different from any other group's.
  NodeMap nodes;
  Connections connections;
  Pool host_pool{Space::host};

  MpiTransport mpi;
  // Both are null without shared memory.
  std::unique_ptr<NodeMemory> shared;
  std::unique_ptr<SharedMemory> shared_transport;
  std::string host_reason;  ///< Why the host path is what it is.
  DevicePath device;
  Abilities abilities;

  std::uint64_t sequence = 0;  ///< Collectives begun.
  int collectives_left = 0;    ///< Checks that this rank has left, and that are not over yet.
  Index unreceived = 0;  ///< Messages that this rank has sent, less those that it has received.
  /// By peer, how many plain point-to-point calls have been made. Both ends number a message alike.
  std::map<int, std::uint64_t> sends;
  std::map<int, std::uint64_t> receives;
  /// By peer, how many point-to-point calls have been prepared.
  std::map<int, std::uint64_t> prepared_sends;
  std::map<int, std::uint64_t> prepared_receives;
  Recording* recording = nullptr;  ///< Set while the body of a `prepare` runs.
  CallCache cache;
  PendingRuns pending;
  Failure failure;

 private:
  GroupState(const SetupComm& ranks, Communicator own, Transport choice, bool only_host);
  GroupState(const SetupComm& members, Communicator&& own, const Communicator& node,
             Transport choice, bool only_host);
  void share_memory(const SetupComm& ranks, const SetupComm& node);
  void post_notice() noexcept;
  void report_lost_messages() noexcept;
  [[noreturn]] void refuse(const char* name);
};

/// The library's way into the public handles.
struct Access {
  /// Throws `InvalidArgument` for an empty group.
  static const std::shared_ptr<GroupState>& state(const Group& group, const char* call = "Group") {
    if (!group) {
      reject_here("riffle::", call,
                  ": this group is empty, as one from split() with a negative color is");
    }
    return group.state_;
  }
  static bool is_async(const Group& group) { return group.async_; }
  static bool is_checked(const Group& group) { return group.checked_; }
  static Seconds timeout(const Group& group) { return group.timeout_; }
  static const std::array<std::uint64_t, 2>& derivative(const Group& group) {
    return group.derivative_;
  }
  static bool is_derivative(const Group& group) {
    return (group.derivative_[0] | group.derivative_[1]) != 0;
  }
  static Group as_derivative(Group group, const std::array<std::uint64_t, 2>& sides) {
    group.derivative_ = sides;
    return group;
  }
  static Group with_state(Group group, std::shared_ptr<GroupState> state) {
    group.state_ = std::move(state);
    return group;
  }
  static Group unchecked(Group group) {
    group.checked_ = false;
    return group;
  }
  static Task task(std::shared_ptr<GroupState> group, std::shared_ptr<Completion> completion);
  static Prepared prepared(std::shared_ptr<PreparedCalls> calls) {
    return Prepared(std::move(calls));
  }
  static const std::shared_ptr<PreparedCalls>& calls(const Prepared& prepared) {
    return prepared.calls_;
  }
  static Route route(std::shared_ptr<const RouteState> state) { return Route(std::move(state)); }
  static const std::shared_ptr<const RouteState>& state(const Route& route) { return route.state_; }
  static const std::shared_ptr<const BoxRouteState>& state(const BoxRoute& route) {
    return route.state_;
  }
  static const Domain* domain(const Route& route) { return route.domain_.get(); }
};

}  // namespace riffle::detail
