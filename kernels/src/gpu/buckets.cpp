#include "kernels/src/buckets.hpp"

#include <numeric>

#include "core/src/kokkos_bridge.hpp"
#include "kernels/src/gpu/jobs.hpp"

namespace riffle::detail {
namespace {

constexpr Index index_bytes = sizeof(Index);

Index* as_indices(std::byte* data) { return reinterpret_cast<Index*>(data); }

/// Returns the sort's scratch, which must be kept until the stream has run it.
Pool::Lease queue_sort(const gpu::SortJob& job, Pool& pool, void* stream) {
  Pool::Lease scratch = pool.lease(static_cast<Index>(gpu::sort_scratch_bytes(job)));
  gpu::sort(job, scratch.data(), stream);
  return scratch;
}

/// Halves the bytes that kernels read for a list whose numbers fit 32 bits. GPUs are little-endian.
void queue_narrowing(const RowList& wide, Index size, std::byte* narrow, DeviceEngine& engine) {
  const auto* const halves = static_cast<const std::int32_t*>(wide.data);
  const Region low_halves(ConstTensor::wrap(halves, {size}, {2}, Memory::device), Order::row);
  engine.copy({{Place::in(low_halves), Place::at(narrow), low_halves.bytes}});
}

}  // namespace

Buckets bucket_on_device(const BucketRequest& request, const Stream& stream,
                         DeviceResources& resources) {
  const Index size = request.destinations.size();
  Buckets result;
  result.counts.resize(request.ranks);
  if (size == 0) return result;
  result.storage = resources.device.lease(size * index_bytes);
  result.rows = {result.storage.data(), true};
  const Pool::Lease keys = resources.device.lease(size * index_bytes);
  const Pool::Lease pinned = resources.pinned.lease((request.ranks + 2) * index_bytes);
  Index* const starts = as_indices(pinned.data());
  void* const native = usable_stream(stream);
  const bool narrows = !needs_wide_rows(request.rows_in);
  Pool::Lease narrow = resources.device.lease(narrows ? size * index_bytes / 2 : 0);
  const Pool::Lease scratch =
      queue_sort({describe_integers(request.destinations),
                  request.rows != nullptr ? describe_integers(*request.rows) : gpu::IntegerList(),
                  size, -1, request.ranks, request.rows_in, as_indices(keys.data()),
                  as_indices(result.storage.data()), starts},
                 resources.device, native);
  DeviceEngine engine(resources, native);
  if (narrows) queue_narrowing(result.rows, size, narrow.data(), engine);
  gpu::synchronize(native);
  if (const Index invalid = starts[request.ranks + 1]; invalid < size) {
    Index entry = 0;
    gpu::copy(&entry, result.rows.from(invalid).data, sizeof entry, native);
    gpu::synchronize(native);
    reject_entry(request, entry, stream);
  }
  std::adjacent_difference(starts + 1, starts + request.ranks + 1, result.counts.begin());
  if (narrows) {
    result.rows = {narrow.data(), false};
    result.storage = std::move(narrow);
  }
  return result;
}

gpu::IntegerList describe_integers(const IndexList& list) {
  const ConstTensor& tensor = list.tensor();
  return {static_cast<const std::byte*>(tensor.data()), tensor.stride(0) * tensor.type().size,
          tensor.type().scalar};
}

// The vendor's kernels have no names by which to ask for them, so this sorts and scans two lists:
// one that fits a block, and one that takes several passes.
void preload_sort(void* stream) {
  constexpr Index longest = Index{1} << 16;
  Pool pool(Space::device);
  const Pool::Lease lists = pool.lease((3 * longest + 2) * index_bytes);
  Index* const first = as_indices(lists.data());
  for (const Index size : {longest, Index{2}}) {
    const Pool::Lease scratch = queue_sort(
        {{}, {}, size, 0, size, size, first, first + longest, first + 2 * longest}, pool, stream);
    const Pool::Lease sums = pool.lease(static_cast<Index>(gpu::scan_scratch_bytes(size)));
    gpu::scan(first, size, sums.data(), stream);
    gpu::synchronize(stream);
  }
}

}  // namespace riffle::detail
