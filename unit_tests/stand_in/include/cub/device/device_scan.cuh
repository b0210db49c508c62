#pragma once

#include <cuda_runtime.h>

#include <numeric>

namespace cub {

struct DeviceScan {
  template <class T>
  // NOLINTNEXTLINE(readability-identifier-naming)
  static cudaError_t ExclusiveSum(void* scratch, std::size_t& bytes, T* values, T* sums,
                                  std::int64_t size, cudaStream_t stream) {
    if (scratch == nullptr) return bytes = 1000, cudaSuccess;
    static const char kernel = 0;
    stand_in::load(&kernel);
    stand_in::enqueue(stream, [=] {
      stand_in::resolve(scratch, 1000, 256);
      const T* const first = stand_in::access(values, size * sizeof(T), sizeof(T));
      std::exclusive_scan(first, first + size, stand_in::access(sums, size * sizeof(T), sizeof(T)),
                          T{0});
      return true;
    });
    return cudaSuccess;
  }
};

}  // namespace cub
