#pragma once

// Device code that every kernel shares.
#include <algorithm>

#include "core/src/gpu/vendor.hpp"
#include "kernels/src/gpu/jobs.hpp"

// Every access to global memory goes through `at`, so that a checking runtime can hook it.
#ifndef RIFFLE_GPU_ACCESS
#define RIFFLE_GPU_ACCESS(address, bytes, alignment) (address)
#endif

// Unrolling a loop that already has several loads in flight would only cost registers.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define RIFFLE_GPU_KEEP_LOOP _Pragma("unroll 1")
#define RIFFLE_GPU_UNROLL _Pragma("unroll")
#else
#define RIFFLE_GPU_KEEP_LOOP
#define RIFFLE_GPU_UNROLL
#endif

// Caps a kernel's registers. AMD's GPUs have more of them, and read the number in another way.
// Of NVIDIA's, only those for data centres, with no minor version, hold more than four blocks for
// sure.
#ifdef RIFFLE_GPU_IS_HIP
#define RIFFLE_GPU_RESIDENT_BLOCKS(blocks) __launch_bounds__(block_threads)
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ % 100 == 0 && __CUDA_ARCH__ <= 1000
#define RIFFLE_GPU_RESIDENT_BLOCKS(blocks) __launch_bounds__(block_threads, blocks)
#else
#define RIFFLE_GPU_RESIDENT_BLOCKS(blocks) \
  __launch_bounds__(block_threads, (blocks) < 4 ? (blocks) : 4)
#endif

namespace riffle::detail::gpu {

template <class T>
__device__ T& at(T* address) {
  return *static_cast<T*>(RIFFLE_GPU_ACCESS(address, sizeof(T), alignof(T)));
}

/// The same, for code that is written once for host and device.
struct DeviceAccess {
  template <class T>
  RIFFLE_DETAIL_ANYWHERE T& operator()(T* address) const {
    return *static_cast<T*>(RIFFLE_GPU_ACCESS(address, sizeof(T), alignof(T)));
  }
  /// Atomic.
  __device__ void add(Index* address, Index term) const {
    using Counter = unsigned long long;
    atomicAdd(&(*this)(reinterpret_cast<Counter*>(address)), static_cast<Counter>(term));
  }
  /// Adds one. Atomics on one cache line take turns, so a warp makes one for each address.
  __device__ void count(Index* address) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    const unsigned alike =
        __match_any_sync(__activemask(), reinterpret_cast<unsigned long long>(address));
    if (threadIdx.x % warpSize == __ffs(alike) - 1) add(address, __popc(alike));
#else
    add(address, 1);
#endif
  }
};

__device__ inline Index quotient(Index n, const Divisor& divisor) {
  const auto value = static_cast<std::uint64_t>(n);
  return static_cast<Index>((__umul64hi(value, divisor.magic) + value) >> divisor.shift);
}

/// Without a list, entry i is i.
__device__ inline Index row_at(RowNumbers rows, Index i) {
  if (rows.data == nullptr) return i;
  return rows.wide ? at(static_cast<const std::int64_t*>(rows.data) + i)
                   : at(static_cast<const std::int32_t*>(rows.data) + i);
}

/// The last of `count` entries whose `field` is at most `value`.
template <class Entry>
__device__ const Entry& last_up_to(const Entry* entries, Index count, Index Entry::* field,
                                   Index value) {
  while (count > 1) {
    const Index half = count / 2;
    if (at(entries + half).*field <= value) entries += half;
    count -= half;
  }
  return at(entries);
}

/// The addresses of several words at once, so that each axis is read once for all of them.
template <int N, class Job>
__device__ void locate(const Table<Job>& table, const Side& side, const Index (&words)[N],
                       std::byte* (&addresses)[N]) {
  Index rest[N];
  for (int k = 0; k < N; ++k) {
    rest[k] = side.skip + words[k];
    addresses[k] = side.base;
  }
  for (int i = 0; i < side.axes; ++i) {
    const Axis axis = at(table.axes + side.first_axis + i);
    for (int k = 0; k < N; ++k) {
      Index position = rest[k];
      if (i + 1 < side.axes) {
        rest[k] = quotient(position, axis.extent);
        position -= rest[k] * axis.extent.value;
      }
      if (axis.rows.data != nullptr) {
        position = row_at(axis.rows, position);
      } else if (axis.spans > 0) {
        const Span& span =
            last_up_to(table.spans + axis.first_span, axis.spans, &Span::first, position);
        const Index within = position - span.first;
        position =
            span.begin + within + quotient(within, span.block) * (span.step - span.block.value);
      }
      addresses[k] += position * axis.stride;
    }
  }
}

// HIP's `uint4` is a class around a union, whose arrays its compiler keeps in scratch memory.
#ifdef RIFFLE_GPU_IS_HIP
using WidestWord [[gnu::vector_size(16)]] = std::uint32_t;
#else
using WidestWord = uint4;
#endif

/// Calls `body` with a value of the type that moves that many bytes in one access.
template <class Body>
__device__ void with_word(int bytes, const Body& body) {
  switch (bytes) {
    case 16: body(WidestWord{}); break;
    case 8: body(std::uint64_t{}); break;
    case 4: body(std::uint32_t{}); break;
    case 2: body(std::uint16_t{}); break;
    default: body(std::uint8_t{}); break;
  }
}

/// For a kernel of `blocks_for(size)` blocks, whose threads take an index each.
template <class Body>
__device__ void for_each_index(Index size, const Body& body) {
  const Index step = Index{gridDim.x} * block_threads;
  for (Index i = Index{blockIdx.x} * block_threads + threadIdx.x; i < size; i += step) body(i);
}

inline Index blocks_for(Index size) { return (size + block_threads - 1) / block_threads; }

/// Launches at most 2^20 blocks, which keeps within every vendor's limits; kernels loop over more.
template <class Argument>
void launch_kernel(void (*kernel)(Argument), Index blocks, Argument argument, void* stream) {
  static_assert(sizeof(Argument) <= 4096, "no vendor promises more room for parameters");
  if (blocks == 0) return;
  const dim3 grid(static_cast<unsigned>(std::min<Index>(blocks, Index{1} << 20)));
  void* arguments[] = {&argument};
#ifdef RIFFLE_GPU_IS_HIP
  const void* const entry = reinterpret_cast<const void*>(kernel);
#else
  const auto entry = kernel;
#endif
  check(RIFFLE_GPU(LaunchKernel)(entry, grid, dim3(block_threads), arguments, 0, as_stream(stream)),
        "launching a kernel");
}

template <class Argument>
void preload(void (*kernel)(Argument)) {
  RIFFLE_GPU(FuncAttributes) attributes;
  check(RIFFLE_GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(kernel)),
        "loading Riffle's kernels (were they built for this GPU?)");
}

}  // namespace riffle::detail::gpu
