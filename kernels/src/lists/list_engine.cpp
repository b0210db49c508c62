#include "kernels/src/lists/list_engine.hpp"

#include <cstring>
#include <numeric>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

void counting_sort(RowList keys, Index limit, const ListEngine::Sorted& sorted) {
  const Index size = sorted.keys.size;
  // Each key's cursor starts one place on, and so ends where the next key starts.
  Index* const cursors = sorted.starts.data + 1;
  std::fill_n(sorted.starts.data, limit + 2, 0);
  for (Index i = 0; i < size; ++i) ++cursors[keys[i] + 1];
  std::partial_sum(cursors, cursors + limit + 1, cursors);
  for (Index i = 0; i < size; ++i) {
    const Index place = cursors[keys[i]]++;
    sorted.keys.data[place] = keys[i];
    sorted.order.data[place] = i;
  }
}

}  // namespace

Pool::Lease ListEngine::lease(Index bytes) const {
  if (memory_ == Memory::host) return host_.lease(bytes);
  const DeviceGuard guard(device_);
  return resources_->device.lease(bytes);
}

void ListEngine::copy(void* to, const void* from, Index bytes, bool involves_device) const {
  if (bytes == 0) return;
  if (!involves_device) return void(std::memcpy(to, from, bytes));
  const DeviceGuard guard(device_);
  void* const native = usable_stream(stream_);
  gpu::copy(to, from, bytes, native);
  gpu::synchronize(native);
}

void ListEngine::launch(std::size_t number, const void* step, Index size) const {
  const DeviceGuard guard(device_);
  void* const native = usable_stream(stream_);
  gpu::launch_step(number, step, size, native);
  gpu::synchronize(native);
}

List<Index> ListEngine::integers(const IndexList& list) const {
  const ListEngine there = in(list.tensor().memory());
  const List<Index> values = there.make(list.size());
  there.run(values.size, steps::ReadIntegers{describe_integers(list), values.data});
  return bring(values);
}

std::optional<Index> ListEngine::find_out_of_range(const List<Index>& list, Index limit) const {
  return find([&](steps::Finding found) {
    run(list.size, steps::FindOutOfRange{list.data, limit, found});
  });
}

ListEngine::Sorted ListEngine::sort(RowList keys, Index size, Index limit) const {
  if (size == 0) return {make(0), make(0), upload(std::vector<Index>(limit + 2))};
  Sorted sorted{make(size), make(size), make(limit + 2)};
  if (memory_ == Memory::host) {
    counting_sort(keys, limit, sorted);
    return sorted;
  }
  const DeviceGuard guard(device_);
  const gpu::IntegerList list{static_cast<const std::byte*>(keys.data), keys.number_bytes(),
                              keys.wide ? Scalar::int64 : Scalar::int32};
  sort_and_wait(
      {list, {}, size, 0, limit, size, sorted.keys.data, sorted.order.data, sorted.starts.data},
      resources_->device, usable_stream(stream_));
  return sorted;
}

Buckets ListEngine::bucket(const BucketRequest& request) const {
  if (memory_ == Memory::host) return bucket_on_host(request, host_);
  const DeviceGuard guard(device_);
  return bucket_on_device(request, stream_, *resources_);
}

}  // namespace riffle::detail
