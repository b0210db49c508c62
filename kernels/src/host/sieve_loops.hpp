#pragma once

// The loop that finds the particles outside a box. It compares whole vectors of numbers, whatever
// rows they belong to, and makes one bit for each number.
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "kernels/src/host/line_ends.hpp"

namespace riffle::detail::host {
namespace {

template <class T>
struct Numbers {
  static constexpr int count = vector_bytes / sizeof(T);
  using Values [[gnu::vector_size(vector_bytes), gnu::aligned(1), gnu::may_alias]] = T;

  static std::uint64_t bits_inside(Values x, Values low, Values high) {
    const auto inside = (x >= low) & (x < high);
#ifdef __AVX2__
    return sizeof(T) == 8 ? _mm256_movemask_pd(reinterpret_cast<__m256d>(inside))
                          : _mm256_movemask_ps(reinterpret_cast<__m256>(inside));
#else
    std::uint64_t bits = 0;
    for (int i = 0; i < count; ++i) bits |= static_cast<std::uint64_t>(inside[i]) & 1U << i;
    return bits;
#endif
  }
};

template <class T, int Width>
std::int32_t* sieve_of_width(const Sieve& job) {
  using Values = typename Numbers<T>::Values;
  constexpr int count = Numbers<T>::count;
  constexpr int vectors = Sieve::group * Width / count;
  // The bounds repeat after `Width` vectors. Only rows of one number have several runs.
  const int runs = Width == 1 ? job.runs : 1;
  Values low[Width == 1 ? max_rank : Width];
  Values high[Width == 1 ? max_rank : Width];
  for (int i = 0; i < runs * Width * count; ++i) {
    const int axis = Width == 1 ? i / count : i % Width;
    low[i / count][i % count] = static_cast<T>(job.low[axis]);
    high[i / count][i % count] = static_cast<T>(job.high[axis]);
  }
  std::uint64_t row_starts = 0;
  for (int row = 0; row < Sieve::group; ++row) row_starts |= std::uint64_t{1} << row * Width;
  const std::uint64_t coordinates = row_starts * ((1U << job.used) - 1);

  std::int32_t* outside = job.outside;
  const std::byte* first = job.first;
  const auto end = static_cast<std::int32_t>(job.first_row + job.groups * Sieve::group);
  for (std::int32_t row = job.first_row; row < end; row += Sieve::group) {
    std::uint64_t strays = 0;
    for (int run = 0; run < runs; ++run) {
      const auto* const x = reinterpret_cast<const Values*>(first + run * job.run_stride);
      std::uint64_t inside = 0;
#pragma GCC unroll 32
      for (int i = 0; i < vectors; ++i) {
        const int bound = Width == 1 ? run : i % Width;
        inside |= Numbers<T>::bits_inside(x[i], low[bound], high[bound]) << i * count;
      }
      strays |= ~inside & coordinates;
    }
    first += vectors * sizeof(Values);
    std::uint64_t rows = strays;
    for (int i = 1; i < Width; ++i) rows |= strays >> i;
    rows &= row_starts;
    // A branch on their number would be mispredicted, so the first few are written in any case.
    std::int32_t* next = outside;
    outside += __builtin_popcountll(rows);
    do {
#pragma GCC unroll 4
      for (int i = 0; i < Sieve::spare; ++i, rows &= rows - 1) {
        *next++ = row + __builtin_ctzll(rows | std::uint64_t{1} << 63) / Width;
      }
    } while (rows != 0);
  }
  return outside;
}

template <class T>
std::int32_t* sieve(const Sieve& job) {
  switch (job.width) {
    case 1: return sieve_of_width<T, 1>(job);
    case 2: return sieve_of_width<T, 2>(job);
    case 3: return sieve_of_width<T, 3>(job);
    default: return sieve_of_width<T, Sieve::widest>(job);
  }
}

}  // namespace
}  // namespace riffle::detail::host
