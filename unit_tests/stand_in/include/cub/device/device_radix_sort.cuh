#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace cub {

/// A stable sort on the given bits of the keys, when the stream gets to it.
struct DeviceRadixSort {
  template <class Key, class Value>
  // NOLINTNEXTLINE(readability-identifier-naming)
  static cudaError_t SortPairs(void* scratch, std::size_t& bytes, const Key* keys, Key* sorted_keys,
                               const Value* values, Value* sorted_values, std::int64_t size,
                               int first_bit, int end_bit, cudaStream_t stream) {
    if (scratch == nullptr) return bytes = 1000, cudaSuccess;
    // As in CUB, a list that fits one block has a kernel of its own.
    static const std::array<char, 2> kernels{};
    stand_in::load(&kernels.at(size > 4864 ? 1 : 0));
    stand_in::enqueue(stream, [=] {
      const auto all = [&](auto* list) {
        return stand_in::access(list, size * sizeof *list, sizeof *list);
      };
      const auto digit = [&, key = all(keys)](std::size_t i) {
        return key[i] % (Key{1} << end_bit) >> first_bit;
      };
      stand_in::resolve(scratch, 1000, 256);
      std::vector<std::size_t> order(size);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](auto a, auto b) { return digit(a) < digit(b); });
      std::transform(order.begin(), order.end(), all(sorted_keys),
                     [key = all(keys)](auto i) { return key[i]; });
      std::transform(order.begin(), order.end(), all(sorted_values),
                     [value = all(values)](auto i) { return value[i]; });
      return true;
    });
    return cudaSuccess;
  }
};

}  // namespace cub
