// A stable sort by destination, and a scan, around those of the vendor's library.
#include <cstdint>
#include <type_traits>

#include "core/src/scalars.hpp"
#include "kernels/src/gpu/addressing.hpp"

#ifdef RIFFLE_GPU_IS_HIP
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#endif

namespace riffle::detail::gpu {
namespace {

struct Unsorted {
  SortJob job;
  Index* keys;
  Index* values;
};

__device__ Index entry(const IntegerList& list, Index i) {
  Index result = i;
  if (list.data == nullptr) return result;
  visit_integer(list.scalar, [&](auto value) {
    using T = decltype(value);
    result = static_cast<Index>(+at(reinterpret_cast<const T*>(list.data + i * list.stride)));
    if (std::is_unsigned_v<T> && result < 0) result = INT64_MAX;  // It must not pass for -1.
  });
  return result;
}

__global__ void read_entries_kernel(Unsorted unsorted) {
  const SortJob& job = unsorted.job;
  for_each_index(job.size, [&](Index i) {
    const Index key = entry(job.keys, i);
    const Index value = entry(job.values, i);
    const bool valid =
        key >= job.lowest_key && key < job.key_limit && value >= 0 && value < job.value_limit;
    at(unsorted.keys + i) = !valid ? job.key_limit + 1 : key < 0 ? job.key_limit : key;
    at(unsorted.values + i) = valid ? value : i;
  });
}

__global__ void find_starts_kernel(SortJob job) {
  for_each_index(job.key_limit + 2, [&](Index key) {
    Index low = 0;
    for (Index high = job.size; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (at(job.sorted_keys + middle) < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    at(job.starts + key) = low;
  });
}

/// The bytes of one unsorted array, keeping what follows it aligned.
std::size_t array_bytes(const SortJob& job) {
  return static_cast<std::size_t>(blocks_for(job.size)) * block_threads * sizeof(Index);
}

/// With null scratch, only sets `bytes`.
void radix_sort(const Unsorted& unsorted, void* scratch, std::size_t& bytes, void* stream) {
  const SortJob& job = unsorted.job;
  int bits = 1;
  while ((job.key_limit + 1) >> bits != 0) ++bits;
  const auto* keys = reinterpret_cast<const std::uint64_t*>(unsorted.keys);
  auto* sorted_keys = reinterpret_cast<std::uint64_t*>(job.sorted_keys);
  const Index* values = unsorted.values;
#ifdef RIFFLE_GPU_IS_HIP
  check(rocprim::radix_sort_pairs(scratch, bytes, keys, sorted_keys, values, job.sorted_values,
                                  static_cast<std::size_t>(job.size), 0, bits, as_stream(stream)),
        "sorting");
#else
  check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values,
                                        job.sorted_values, job.size, 0, bits, as_stream(stream)),
        "sorting");
#endif
}

/// Likewise.
void exclusive_sum(Index* values, Index size, void* scratch, std::size_t& bytes, void* stream) {
#ifdef RIFFLE_GPU_IS_HIP
  check(rocprim::exclusive_scan(scratch, bytes, values, values, Index{0},
                                static_cast<std::size_t>(size), rocprim::plus<Index>(),
                                as_stream(stream)),
        "summing");
#else
  check(cub::DeviceScan::ExclusiveSum(scratch, bytes, values, values, size, as_stream(stream)),
        "summing");
#endif
}

}  // namespace

std::size_t scan_scratch_bytes(Index size) {
  std::size_t bytes = 0;
  exclusive_sum(nullptr, size, nullptr, bytes, nullptr);
  return bytes;
}

void scan(Index* values, Index size, std::byte* scratch, void* stream) {
  std::size_t bytes = scan_scratch_bytes(size);
  exclusive_sum(values, size, scratch, bytes, stream);
}

std::size_t sort_scratch_bytes(const SortJob& job) {
  std::size_t bytes = 0;
  radix_sort({job, nullptr, nullptr}, nullptr, bytes, nullptr);
  return 2 * array_bytes(job) + bytes;
}

void sort(const SortJob& job, std::byte* scratch, void* stream) {
  const Unsorted unsorted{job, reinterpret_cast<Index*>(scratch),
                          reinterpret_cast<Index*>(scratch + array_bytes(job))};
  launch_kernel(read_entries_kernel, blocks_for(job.size), unsorted, stream);
  std::size_t bytes = sort_scratch_bytes(job) - 2 * array_bytes(job);
  radix_sort(unsorted, scratch + 2 * array_bytes(job), bytes, stream);
  if (job.starts != nullptr) {
    launch_kernel(find_starts_kernel, blocks_for(job.key_limit + 2), job, stream);
  }
}

}  // namespace riffle::detail::gpu
