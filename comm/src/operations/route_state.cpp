#include "comm/src/operations/route_state.hpp"

#include "comm/src/runtime/group_state.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

RowList RouteState::rows(const Call& call) const {
  if (!buckets.rows || rows_sent == 0 || call.memory == memory) return buckets.rows;
  const std::lock_guard lock(mutex_);
  if (mirror_.data() == nullptr) {
    const DeviceGuard guard(call.group.device.ordinal);
    const Index bytes = rows_sent * buckets.rows.number_bytes();
    const bool upload = call.memory == Memory::device;
    Pool::Lease copy =
        (upload ? call.group.device.resources->device : call.group.host_pool).lease(bytes);
    void* const stream = device_stream(call.stream);
    gpu::copy(copy.data(), buckets.rows.data, bytes, stream);
    gpu::synchronize(stream);
    mirror_ = std::move(copy);
  }
  return {mirror_.data(), buckets.rows.wide};
}

RowList RouteState::inverse(const Call& call) const {
  const RowList list = rows(call);
  const std::lock_guard lock(mutex_);
  if (inverse_.data() == nullptr) {
    const DeviceGuard guard(call.group.device.ordinal);
    inverse_ = invert_on_device(list, rows_sent, rows_in, device_stream(call.stream),
                                call.group.device.resources->device);
  }
  return {inverse_.data(), true};
}

}  // namespace riffle::detail
