#include <riffle/group.hpp>

#include "comm/src/runtime/execute.hpp"
#include "core/src/gpu/cleanups.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/settings.hpp"
#include "kernels/src/lists/batch.hpp"

namespace riffle {

using namespace detail;

namespace {

Seconds valid_timeout(Seconds timeout) {
  if (timeout.count() > 0) return timeout;
  reject("a timeout must be positive, not ", timeout.count(), " s");
}

Transport transport_setting() {
  return static_cast<Transport>(
      choice_setting("RIFFLE_TRANSPORT", {"auto", "messages", "staged", "gpu-aware", "nccl"})
          .value_or(0));
}

}  // namespace

bool detail::blocks_at_once(const Group& group, const char* name) {
  if (Access::state(group, name)->recording != nullptr || is_recording) {
    reject_here("riffle::", name,
                " gives its result at once, and so cannot be recorded by prepare; call it before");
  }
  return !Access::is_async(group);
}

Group detail::at_once(const Group& group, const char* name) {
  return blocks_at_once(group, name) ? group : group.blocking();
}

Group::Group(MPI_Comm comm, const GroupOptions& options) try {
  if (is_forked_child)
    reject("this process is a child that a rank has forked, and is no rank itself");
  if (!mpi_is_running()) reject("MPI is not running; call MPI_Init first, or use riffle::launch");
  world_rank = rank_in(MPI_COMM_WORLD);
  if (comm == MPI_COMM_NULL) reject("the communicator is MPI_COMM_NULL");
  int is_inter = 0;
  RIFFLE_MPI(MPI_Comm_test_inter, comm, &is_inter);
  if (is_inter != 0) reject("the communicator is an intercommunicator");
  timeout_ = valid_timeout(options.timeout.value_or(timeout_setting()));
  watchdog_is_on();  // A setting that is nonsense is reported before anything is sent.
  checked_ = options.checked.value_or(flag_setting("RIFFLE_CHECK").value_or(false));
  state_ = make_for_this_process<GroupState>(SetupComm(comm, timeout_),
                                             options.transport.value_or(transport_setting()),
                                             options.host_only);
} catch (...) {
  rethrow_from("riffle::Group");
}

int Group::rank() const { return Access::state(*this)->nodes.rank; }
int Group::size() const { return Access::state(*this)->nodes.size; }
int Group::local_rank() const { return Access::state(*this)->nodes.local_rank(); }
MPI_Comm Group::comm() const { return Access::state(*this)->for_application.get(); }
int Group::device() const { return Access::state(*this)->device.ordinal; }
std::string Group::recent_calls() const { return Access::state(*this)->history.to_string(); }

std::string Group::backend(Memory memory) const {
  const GroupState& state = *Access::state(*this);
  if (memory == Memory::device) return state.device.name();
  if (!state.shared) return "messages";
  return state.abilities.one_node() ? "shared-memory" : "shared-memory+messages";
}

Index Group::buffer_bytes() const {
  const GroupState& state = *Access::state(*this);
  const DeviceResources& device = *state.device.resources;
  return state.host_pool.bytes() + device.device.bytes() + device.pinned.bytes() +
         (state.shared ? state.shared->queues.reserved_bytes() : 0);
}

void Group::release_buffers() const {
  require_own_process("Group::release_buffers");
  GroupState& state = *Access::state(*this);
  state.cache.clear();
  if (state.shared) state.shared->queues.release_buffers();
  state.host_pool.release();
  if (state.device.ordinal >= 0) Batch::retire_finished();
  state.device.resources->device.release();
  state.device.resources->pinned.release();
  // What could not be freed earlier may be now.
  if (state.device.ordinal >= 0) gpu::when_quiet(state.device.ordinal, [] {});
}

Group Group::split(int color, int key) const {
  // MPI's split can only block. A rank that has given up has still made the first of these calls,
  // but not the second.
  for (int round = 0; round < 2; ++round) {
    execute(at_once(*this, "Group::split"), Operation::split,
            [](Call& call) { call.use(nullptr, nullptr); });
  }
  try {
    const DeviceGuard guard(state_->device.ordinal);
    const SetupComm ranks =
        SetupComm(state_->control.get(), timeout_, state_->describe()).patient();
    const Communicator comm = ranks.split(color, key);
    if (!comm) return {};
    Group part = *this;
    part.state_ = make_for_this_process<GroupState>(ranks.of(comm.get()), state_->transport,
                                                    state_->host_only);
    return part;
  } catch (...) {
    rethrow_with(text("riffle::Group::split on rank ", rank(), " of ", size()));
  }
}

Group Group::on(const Stream& stream) const {
  Group group = *this;
  group.stream_ = stream;
  return group;
}

Group Group::async() const {
  Group group = *this;
  group.async_ = true;
  return group;
}

Group Group::blocking() const {
  Group group = *this;
  group.async_ = false;
  return group;
}

Group Group::with_timeout(Seconds timeout) const try {
  Group group = *this;
  group.timeout_ = valid_timeout(timeout);
  return group;
} catch (...) {
  rethrow_from("riffle::Group::with_timeout");
}

Group Group::checked() const {
  Group group = *this;
  group.checked_ = true;
  return group;
}

}  // namespace riffle
