#pragma once

// The transpose. It turns a tile at a time into a buffer that stays in the L1 cache, and then
// writes the buffer's rows out. Both ends are so read and written in runs of several cache lines,
// and strides that are powers of two, which FFTs always have, cannot crowd one set of the cache.
#include "kernels/src/host/wide_loops.hpp"

namespace riffle::detail::host {
namespace {

/// The width that SSE2 and NEON share. Wider registers gain nothing, since memory sets the pace.
inline constexpr int register_bytes = 16;

template <class Word>
struct Register {
  using Type [[gnu::vector_size(register_bytes), gnu::aligned(1), gnu::may_alias]] = Word;
};

template <int... Values>
struct Indices {};
template <int Count, int... Values>
constexpr auto count_up() {
  if constexpr (Count == 0) {
    return Indices<Values...>();
  } else {
    return count_up<Count - 1, Count - 1, Values...>();
  }
}

/// The elements of two registers in turn, from element `First` of each.
template <int First, class Words, int... I>
Words interleave(Words a, Words b, Indices<I...> /*positions*/) {
  constexpr int count = sizeof...(I);
#ifdef __clang__
  return __builtin_shufflevector(a, b, (First + I / 2 + I % 2 * count)...);
#else
  return __builtin_shuffle(a, b, Words{(First + I / 2 + I % 2 * count)...});
#endif
}

/// Turns a square that has one register for each row. Each round interleaves the upper half of the
/// rows with the lower, which moves one bit of the row number into the column number.
template <class Word>
struct InRegisters {
  static constexpr int side = register_bytes / sizeof(Word);
  static constexpr Index width(Index /*given*/) { return sizeof(Word); }

  [[gnu::always_inline]] static void turn(std::byte* to, Index pitch, const std::byte* const* rows,
                                          Index at, Index /*width*/) {
    using Words = typename Register<Word>::Type;
    Words held[side];
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) held[i] = *reinterpret_cast<const Words*>(rows[i] + at);
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
      Words mixed[side];
#pragma GCC unroll 8
      for (int i = 0; i < side / 2; ++i) {
        mixed[2 * i] = interleave<0>(held[i], held[i + side / 2], count_up<side>());
        mixed[2 * i + 1] = interleave<side / 2>(held[i], held[i + side / 2], count_up<side>());
      }
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i) held[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) *reinterpret_cast<Words*>(to + i * pitch) = held[i];
  }
};

/// For elements that fill a register, or that do not divide one.
template <class Mover>
struct OneByOne {
  static constexpr int side = 4;
  static constexpr Index width(Index given) { return Mover::width(given); }

  [[gnu::always_inline]] static void turn(std::byte* to, Index pitch, const std::byte* const* rows,
                                          Index at, Index width) {
    const std::byte* const from[side]{rows[0] + at, rows[1] + at, rows[2] + at, rows[3] + at};
#pragma GCC unroll 4
    for (int j = 0; j < side; ++j) {
#pragma GCC unroll 4
      for (int i = 0; i < side; ++i) {
        Mover::copy(to + j * pitch + i * width, from[i] + j * width, width);
      }
    }
  }
};

/// The bytes of a tile's row that are written in one go.
inline constexpr Index tile_run = 512;
/// The rows of the buffer. With the run, they make a tile of 16 KiB: half of the smallest L1 cache.
inline constexpr Index tile_rows = 32;

template <class Turner, class Stores>
void transpose_by(const Transpose& job) {
  constexpr Index side = Turner::side;
  constexpr Index pitch = tile_run + cache_line;
  const Index width = Turner::width(job.width);
  const Index tile_sources = tile_run / width / side * side;
  alignas(cache_line) std::byte buffer[tile_rows * pitch];
  for (Index first_source = 0; first_source < job.sources; first_source += tile_sources) {
    const Index sources = lesser(tile_sources, job.sources - first_source);
    const std::byte* const* const from = job.from + first_source;
    for (Index first = 0; first < job.targets; first += tile_rows) {
      const Index targets = lesser(tile_rows, job.targets - first);
      // The sources are too many for the processor to follow, so ask for the next tile's lines.
      const bool last = first + tile_rows >= job.targets;
      const std::byte* const* const next = last ? from + sources : from;
      const Index next_sources = last ? job.sources - first_source - sources : sources;
      const Index next_at = last ? 0 : (first + tile_rows) * width;
      const Index whole_targets = targets / side * side;
      Index i = 0;
      for (; i + side <= sources; i += side) {
        for (Index k = i; k < lesser(i + side, next_sources); ++k) {
          for (Index at = 0; at < tile_rows * width; at += cache_line) {
            __builtin_prefetch(next[k] + next_at + at, 0, 2);
          }
        }
        for (Index j = 0; j < whole_targets; j += side) {
          Turner::turn(buffer + j * pitch + i * width, pitch, from + i, (first + j) * width, width);
        }
      }
      for (Index j = i < sources ? 0 : whole_targets; j < targets; ++j) {
        for (Index k = j < whole_targets ? i : 0; k < sources; ++k) {
          __builtin_memcpy(buffer + j * pitch + k * width, from[k] + (first + j) * width, width);
        }
      }
      for (Index j = 0; j < targets; ++j) {
        std::byte* const to = job.to[first + j] + first_source * width;
        const Stretch row[1]{{to, buffer + j * pitch, buffer}};
        if (sources * width >= cache_line) {
          Stores::copy(row, sources * width);
        } else {
          __builtin_memcpy(to, row[0].from, sources * width);
        }
      }
    }
  }
}

template <class Stores>
void transpose(const Transpose& job) {
  switch (job.width) {
    case 1: return transpose_by<InRegisters<std::uint8_t>, Stores>(job);
    case 2: return transpose_by<InRegisters<std::uint16_t>, Stores>(job);
    case 3: return transpose_by<OneByOne<AtLeast<2>>, Stores>(job);
    case 4: return transpose_by<InRegisters<std::uint32_t>, Stores>(job);
    case 8: return transpose_by<InRegisters<std::uint64_t>, Stores>(job);
    case 16: return transpose_by<OneByOne<Exactly<16>>, Stores>(job);
    default:
      return job.width < 8 ? transpose_by<OneByOne<AtLeast<4>>, Stores>(job)
                           : transpose_by<OneByOne<AtLeast<8>>, Stores>(job);
  }
}

}  // namespace
}  // namespace riffle::detail::host
