#include <riffle/for_bindings.hpp>

#include "comm/src/runtime/group_state.hpp"
#include "core/src/gpu/device_guard.hpp"

namespace riffle::detail {

void set_interruption(bool (*is_interrupted)()) { interruption = is_interrupted; }

int& first_index_of_caller() { return first_index; }

bool has_box_axis(const Grid& grid) { return grid.state().has_box_axis; }

Memory memory_of(const void* address) {
  return gpu::home_of(address).is_bound ? Memory::device : Memory::host;
}

Group subgroup(const Group& group, const std::vector<int>& ranks) {
  GroupState& whole = *Access::state(at_once(group, "Group"));
  whole.admit("Group");
  const DeviceGuard guard(whole.device.ordinal);
  // MPI's own messages for this must not meet the receives that are pending on Riffle's.
  const Meeting all(whole.for_application.get(), Access::timeout(group), whole.describe());
  const Communicator comm = all.patient().among(ranks);
  return Access::with_state(group, make_for_this_process<GroupState>(
                                       all.of(comm.get()), whole.transport, whole.host_only));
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

// A checked call blocks, since only then does its group outlive a `Mismatch` for certain.
bool can_queue(const Group& group) {
  const GroupState& state = *Access::state(group);
  return (state.device.network || state.nodes.size == 1) && !Access::is_checked(group);
}

}  // namespace riffle::detail
