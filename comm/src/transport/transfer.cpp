#include "comm/src/transport/transfer.hpp"

#include "comm/src/group_state.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

Context::Context(GroupState& state, Plan& planned, const Stream& stream, Memory memory,
                 bool is_async, Seconds limit)
    : group(state), plan(planned), async(is_async), timeout(limit), host(stream) {
  if (memory == Memory::host) {
    for (const Copy& copy : plan.own) own_total_ += copy.bytes;
    return;
  }
  if (stream.fields().threads) stream.fields().threads->fence();
  void* const callers = device_stream(stream);
  device.emplace(*group.device.resources, async ? group.device.stream.get() : callers);
  if (async) device->follow(callers);
}

bool Context::mpi_reads_tensors() const {
  return !device || group.device.kind == DevicePath::gpu_aware;
}

Pool& Context::staging_pool() const {
  if (!device) return group.host_pool;
  DeviceResources& resources = *group.device.resources;
  return group.device.kind == DevicePath::staged ? resources.pinned : resources.device;
}

bool Context::copy_own(Index bytes) {
  if (own_copied_ == own_total_) return false;
  while (bytes > 0 && own_index_ < plan.own.size()) {
    Copy part = plan.own[own_index_];
    const Index left = part.bytes - own_offset_;
    // Stopping only at multiples of a cache line keeps elements and streamed lines whole.
    part.bytes = bytes >= left ? left : std::min(left, (bytes + 63) / 64 * 64);
    part.from.offset = part.to.offset = own_offset_;
    host.copy(part);
    bytes -= part.bytes;
    own_copied_ += part.bytes;
    own_offset_ = part.bytes == left ? 0 : own_offset_ + part.bytes;
    if (own_offset_ == 0) ++own_index_;
  }
  return true;
}

std::vector<const Leg*> staggered(const Plan& plan, bool sending) {
  const std::vector<Leg>& legs = sending ? plan.sends : plan.receives;
  std::vector<const Leg*> order(legs.size());
  std::transform(legs.begin(), legs.end(), order.begin(), [](const Leg& leg) { return &leg; });
  if (plan.ordered) return order;
  // Sends go to me, me + 1, ...; receives come from me, me - 1, ...
  const auto wrap = std::partition_point(order.begin(), order.end(), [&](const Leg* leg) {
    return sending ? leg->peer < plan.me : leg->peer <= plan.me;
  });
  std::rotate(order.begin(), wrap, order.end());
  if (!sending) std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace riffle::detail
