#include "kernels/src/lists/list_engine.hpp"

#include <cstring>
#include <numeric>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/process.hpp"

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

// A route that is built again has lists of nearly the same sizes, which then find their buffers.
std::shared_ptr<const LeaseOwner> ListEngine::lease(Index bytes) const {
  if (memory_ == Memory::host) return make_recycled<LeaseOwner>(host_.lease(size_class(bytes)));
  const DeviceGuard guard(device_);
  if (batch_ != nullptr) return batch_->lease(resources_->device, bytes);
  return make_recycled<LeaseOwner>(resources_->device.lease(bytes));
}

void ListEngine::wait() const {
  const DeviceGuard guard(device_);
  gpu::synchronize(usable_stream(stream_));
  if (batch_ != nullptr) batch_->forget_unused();
}

void ListEngine::follow(const std::shared_ptr<const Owner>& list) const {
  const auto& owner = static_cast<const LeaseOwner&>(*list);
  const bool is_written = !owner.written_by || owner.written_by->is_reached;
  if (is_written && batch_ == nullptr) return;
  const DeviceGuard guard(device_);
  if (batch_ != nullptr) batch_->keep(list);
  if (is_written || (batch_ != nullptr && batch_->has_written(owner))) return;
  gpu::wait(usable_stream(stream_), owner.written_by->event.get());
  // A prepared call may run on any stream.
  if (is_recording) wait();
}

// A copy from the host has taken its bytes by the time that it is queued.
void ListEngine::copy(std::pair<void*, Memory> to, const void* from, Memory source,
                      Index bytes) const {
  if (bytes == 0) return;
  if (to.second == Memory::host && source == Memory::host)
    return void(std::memcpy(to.first, from, bytes));
  const DeviceGuard guard(device_);
  gpu::copy(to.first, from, bytes, usable_stream(stream_));
  if (to.second == Memory::host || batch_ == nullptr) wait();
}

void ListEngine::launch(std::size_t number, const void* step, Index size) const {
  const DeviceGuard guard(device_);
  gpu::launch_step(number, step, size, usable_stream(stream_));
  if (batch_ == nullptr) wait();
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
  if (size == 0) return {make(0), make(0), filled(limit + 2, 0)};
  Sorted sorted{make(size), make(size), make(limit + 2)};
  if (memory_ == Memory::host) {
    counting_sort(keys, limit, sorted);
    return sorted;
  }
  sort_on_device(keys, limit, sorted);
  return sorted;
}

ListEngine::Sorted ListEngine::sort_sparse(const List<Index>& keys, Index limit) const {
  Sorted sorted{make(keys.size), make(keys.size), {}};
  sort_on_device({keys.data, true}, limit, sorted);
  return sorted;
}

void ListEngine::sort_on_device(RowList keys, Index limit, const Sorted& sorted) const {
  const DeviceGuard guard(device_);
  const Index size = sorted.keys.size;
  const gpu::IntegerList list{static_cast<const std::byte*>(keys.data), keys.number_bytes(),
                              keys.wide ? Scalar::int64 : Scalar::int32};
  const gpu::SortJob job{
      list, {}, size, 0, limit, size, sorted.keys.data, sorted.order.data, sorted.starts.data};
  const List<std::byte> scratch = make<std::byte>(static_cast<Index>(gpu::sort_scratch_bytes(job)));
  gpu::sort(job, scratch.data, usable_stream(stream_));
  if (batch_ == nullptr) wait();
}

Buckets ListEngine::bucket(const BucketRequest& request) const {
  if (memory_ == Memory::host) return bucket_on_host(request, host_);
  const DeviceGuard guard(device_);
  return bucket_on_device(request, stream_, *resources_);
}

}  // namespace riffle::detail
