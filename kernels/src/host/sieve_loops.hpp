#pragma once

// The loop that finds the particles outside a box. It compares whole vectors of numbers, whatever
// rows they belong to, and makes one bit for each number.
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <type_traits>

#include "kernels/src/host/line_ends.hpp"

namespace riffle::detail::host {
namespace {

template <class T>
struct Numbers {
  static constexpr int count = vector_bytes / sizeof(T);
  using Values [[gnu::vector_size(vector_bytes), gnu::aligned(1), gnu::may_alias]] = T;
  /// The result of a comparison. In its own signed type, and without AVX2, GCC would combine two
  /// results one lane at a time.
  using Flags [[gnu::vector_size(vector_bytes)]] =
      std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

  /// A bit for each number of so many vectors. `compare(i)` gives the flags of the i-th.
  template <int Vectors, class Compare>
  static std::uint64_t bits_of(const Compare& compare) {
    std::uint64_t bits = 0;
#ifdef __AVX2__
    constexpr int step = sizeof(T) == 8 ? 2 : 1;
#pragma GCC unroll 8
    for (int i = 0; i < Vectors; i += step) {
      auto flags = reinterpret_cast<__m256>(compare(i));
      if (step == 2)
        flags = _mm256_shuffle_ps(flags, reinterpret_cast<__m256>(compare(i + 1)), 0x88);
      bits |= std::uint64_t{static_cast<unsigned>(_mm256_movemask_ps(flags))} << i * count;
    }
    // That shuffle leaves the two middle pairs of each eight swapped.
    const std::uint64_t swapped = step == 2 ? (bits ^ bits >> 2) & 0x0c0c0c0c0c0c0c0c : 0;
    bits ^= swapped | swapped << 2;
#else
    // A flag is all ones or 0. Each lane collects those of its numbers, for 16 numbers at a time.
    constexpr int step = 16 / count;
#pragma GCC unroll 4
    for (int first = 0; first < Vectors; first += step) {
      auto collected = -compare(first + step - 1);
#pragma GCC unroll 8
      for (int i = step - 2; i >= 0; --i) collected = (collected << count) - compare(first + i);
      for (int lane = 0; lane < count; ++lane)
        bits |= static_cast<std::uint64_t>(collected[lane]) << (first * count + lane);
    }
#endif
    return bits;
  }
};

/// A group has `width` bits for each row. This cuts it into blocks of `length` rows, and sets the
/// first `length` bits of each block.
constexpr std::uint64_t leading_bits(int length, int width) {
  std::uint64_t bits = 0;
  for (int row = 0; row < Sieve::group; row += length)
    bits |= ((std::uint64_t{1} << length) - 1) << row * width;
  return bits;
}

/// For each byte, the places of the bits that are set.
struct BitPlaces {
  constexpr BitPlaces() {
    for (int byte = 0; byte < 256; ++byte) {
      for (int bit = 0; bit < 8; ++bit) {
        if ((byte >> bit & 1) != 0) of[byte][count[byte]++] = static_cast<std::uint8_t>(bit);
      }
    }
  }

  std::uint8_t of[256][8] = {};  // NOLINT(modernize-avoid-c-arrays)
  std::uint8_t count[256] = {};  // NOLINT(modernize-avoid-c-arrays)
};
inline constexpr BitPlaces bit_places;

/// Lists the rows of a group that have a bit set. A branch on their number would be mispredicted,
/// so it writes eight at a time in any case.
template <int Width>
[[gnu::always_inline]] inline std::int32_t* list_rows(std::uint64_t numbers, std::int32_t first,
                                                      std::int32_t* __restrict list) {
  std::uint64_t rows = numbers;
  for (int i = 1; i < Width; ++i) rows |= numbers >> i;
  rows &= leading_bits(1, Width);
  // Each step doubles the blocks whose rows have consecutive bits, until those fill a byte.
#pragma GCC unroll 3
  for (int length = 1; length < 8; length *= 2)
    rows = (rows | rows >> length * (Width - 1)) & leading_bits(2 * length, Width);
  for (int row = 0; row < Sieve::group; row += 8) {
    const std::uint64_t byte = rows >> row * Width & 0xff;
#ifdef __AVX2__
    const __m256i places = _mm256_cvtepu8_epi32(
        _mm_loadl_epi64(reinterpret_cast<const __m128i*>(bit_places.of[byte])));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(list),
                        _mm256_add_epi32(places, _mm256_set1_epi32(first + row)));
#else
    for (int i = 0; i < 8; ++i) list[i] = first + row + bit_places.of[byte][i];
#endif
    list += bit_places.count[byte];
  }
  return list;
}

template <class T, int Width>
std::int32_t* sieve_of_width(const Sieve& job) {
  using Values = typename Numbers<T>::Values;
  using Flags = typename Numbers<T>::Flags;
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
  const std::uint64_t coordinates = leading_bits(1, Width) * ((1U << job.used) - 1);

  // Most groups have no number outside, so the rows are listed in a loop of their own.
  std::uint64_t strays[Sieve::most_groups];
  std::uint64_t groups_with_strays = 0;
  for (int group = 0; group < job.groups; ++group) {
    std::uint64_t inside = coordinates;
    for (int run = 0; run < runs; ++run) {
      const auto* const x =
          reinterpret_cast<const Values*>(job.first + run * job.run_stride) + group * vectors;
      for (Index at = 0; at < vectors * vector_bytes; at += cache_line)
        __builtin_prefetch(reinterpret_cast<const std::byte*>(x) + 2 * lead + at);
      inside &= Numbers<T>::template bits_of<vectors>([&](int i) {
        const int bound = Width == 1 ? run : i % Width;
        return Flags(x[i] >= low[bound]) & Flags(x[i] < high[bound]);
      });
    }
    strays[group] = inside ^ coordinates;
    groups_with_strays |= std::uint64_t{inside != coordinates} << group;
  }
  std::int32_t* outside = job.outside;
  const std::int32_t first_row = job.first_row;
  for (; groups_with_strays != 0; groups_with_strays &= groups_with_strays - 1) {
    const int group = __builtin_ctzll(groups_with_strays);
    outside = list_rows<Width>(strays[group], first_row + group * Sieve::group, outside);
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
