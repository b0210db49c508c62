#include <riffle/detail/for_bindings.hpp>

#include "comm/src/runtime/execute.hpp"
#include "comm/src/runtime/group/group_state.hpp"
#include "comm/src/runtime/run/opening.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/settings.hpp"

namespace riffle::detail {

void set_interruption(bool (*is_interrupted)()) { interruption = is_interrupted; }

int& first_index_of_caller() { return first_index; }

std::string rank_of_caller() { return on_this_rank(); }

bool is_recording_calls() { return is_recording; }

bool is_being_written(const ConstTensor& tensor) try {
  const Tensors list{tensor};
  require_unclaimed({&list, nullptr});
  return false;
} catch (const InvalidArgument&) {
  return true;
}

bool has_box_axis(const Grid& grid) { return grid.state().has_box_axis; }

Memory memory_of(const void* address) {
  return gpu::home_of(address).is_bound ? Memory::device : Memory::host;
}

Group subgroup(const Group& group, const std::vector<int>& ranks) {
  GroupState& whole = *Access::state(at_once(group, "Group"));
  whole.admit("Group");
  const DeviceGuard guard(whole.device.ordinal);
  // MPI's own messages for this must not meet the receives that are pending on Riffle's.
  const SetupComm all(whole.for_application.get(), Access::timeout(group), whole.describe());
  const Communicator comm = all.patient().among(ranks);
  return Access::with_state(group, make_for_this_process<GroupState>(
                                       all.of(comm.get()), whole.transport, whole.host_only));
}

void share_refusal(const Group& group, const RefusedCall& refused, const std::string& reason) try {
  const bool is_building = refused.kind == RefusedCall::building;
  if (!group || is_recording || !(is_building || Access::is_checked(group))) return;
  if (Access::state(group)->failure) return;
  const bool is_message = refused.kind == RefusedCall::message;
  const auto is_rank = [&](int peer) { return peer >= 0 && peer < group.size(); };
  Opening opening(group.rank());
  execute(is_building ? group.blocking() : group,
          is_message ? Operation::refused_message : Operation::refused, [&](Call& call) {
            if (is_building) call.opening = &opening;
            if (is_rank(refused.to)) call.identity.to.push_back(refused.to);
            if (is_rank(refused.from)) call.identity.from.push_back(refused.from);
            throw InvalidArgument(reason);
          });
} catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch)
  // The binding has its own error to throw.
}

std::uint64_t last_call(const Group& group) { return Access::state(group)->sequence; }

std::pair<std::uint64_t, std::uint64_t> last_messages(const Group& group, int to, int from) {
  GroupState& state = *Access::state(group);
  return {state.sends[to], state.receives[from]};
}

Group for_derivative(const Group& group, const Origin& outgoing, const Origin& incoming,
                     bool of_message, bool is_tangent) {
  const auto packed = [&](const Origin& origin) {
    std::uint64_t hash = 0;
    for (const int place : origin.tensors) hash = mix(hash + 1, place);
    return same_bits<std::uint64_t>(PackedDerivative{origin.number % (std::uint64_t{1} << 42),
                                                     (hash >> 32) % (1U << 20), of_message,
                                                     is_tangent});
  };
  return Access::as_derivative(group, {packed(outgoing), packed(incoming)});
}

int world_size() { return mpi_is_running() ? size_of_comm(MPI_COMM_WORLD) : 0; }

double default_timeout() { return timeout_setting().count(); }

const char* gpu_vendor() { return gpu::vendor(); }

void use_gpu(int device) { gpu::set_device(device); }

bool is_capturing(const Stream& stream, int device) {
  const DeviceGuard guard(device);
  return gpu::capture_id(stream.fields().native) != 0;
}

void set_memory_reclaimer(void (*free_cached_memory)()) {
  gpu::free_cached_memory = free_cached_memory;
}

// A checked call blocks, since only then does its group outlive a `Mismatch` for certain.
bool can_queue(const Group& group) {
  const GroupState& state = *Access::state(group);
  return (state.device.network || state.nodes.size == 1) && !Access::is_checked(group);
}

}  // namespace riffle::detail
