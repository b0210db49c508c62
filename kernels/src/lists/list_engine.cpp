#include "kernels/src/lists/list_engine.hpp"

#include <cstring>
#include <numeric>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/process.hpp"

namespace riffle::detail {
namespace {

/// A kernel writes a short list to the host 7 µs sooner than the copy engine of an H100 does.
constexpr Index short_download_bytes = 16384;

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
  if (to.second == Memory::host && bytes <= short_download_bytes) {
    DeviceEngine engine(*resources_, usable_stream(stream_));
    std::byte* const pinned = engine.take_pinned(bytes);
    engine.copy({{Place::at(static_cast<const std::byte*>(from)), Place::at(pinned), bytes}});
    wait();
    return void(std::memcpy(to.first, pinned, bytes));
  }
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

void ListEngine::scan(const List<Index>& list) const {
  if (memory_ == Memory::host || list.size == 0) {
    std::exclusive_scan(list.data, list.data + list.size, list.data, Index{0});
    return;
  }
  const DeviceGuard guard(device_);
  const auto scratch = make<std::byte>(static_cast<Index>(gpu::scan_scratch_bytes(list.size)));
  gpu::scan(list.data, list.size, scratch.data, usable_stream(stream_));
  if (batch_ == nullptr) wait();
}

void ListEngine::scan(const List<double>& list) const {
  const Index blocks = divide_up(list.size, steps::scan_block);
  const List<double> starts = make<double>(blocks > 1 ? blocks : 0);
  if (blocks > 1) {
    run(blocks, steps::SumBlocks{list.data, list.size, starts.data});
    scan(starts);
  }
  run(blocks, steps::ScanBlocks{list.data, list.size, starts.data});
}

ListEngine::Sorted ListEngine::sort(RowList keys, Index size, Index limit, bool with_starts) const {
  const Index starts = with_starts || memory_ == Memory::host ? limit + 2 : 0;
  if (size == 0) return {make(0), make(0), filled(starts, 0)};
  Sorted sorted{make(size), make(size), make(starts)};
  if (memory_ == Memory::host) {
    counting_sort(keys, limit, sorted);
    return sorted;
  }
  const DeviceGuard guard(device_);
  const gpu::IntegerList list{static_cast<const std::byte*>(keys.data), keys.number_bytes(),
                              keys.wide ? Scalar::int64 : Scalar::int32};
  const gpu::SortJob job{
      list, {}, size, 0, limit, size, sorted.keys.data, sorted.order.data, sorted.starts.data};
  const List<std::byte> scratch = make<std::byte>(static_cast<Index>(gpu::sort_scratch_bytes(job)));
  gpu::sort(job, scratch.data, usable_stream(stream_));
  if (batch_ == nullptr) wait();
  return sorted;
}

Buckets ListEngine::bucket(const BucketRequest& request) const {
  if (memory_ == Memory::host) return bucket_on_host(request, host_);
  const DeviceGuard guard(device_);
  return bucket_on_device(request, stream_, *resources_);
}

}  // namespace riffle::detail
