// The loops for AVX2, with streaming stores. The only file built with that instruction set.
#include <immintrin.h>

#include "kernels/src/host/line_loops.hpp"

namespace riffle::detail::host {
namespace {

constexpr Index cache_line = 64;

Index to_next_line(const std::byte* address) {
  return static_cast<Index>(-reinterpret_cast<std::uintptr_t>(address) % cache_line);
}

/// `to` and `bytes` are multiples of a cache line.
void stream_whole_lines(std::byte* to, const std::byte* from, Index bytes, const std::byte* later) {
  for (Index at = 0; at < bytes; at += cache_line) {
    __builtin_prefetch(later + at);
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at + 32));
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), low);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at + 32), high);
  }
}

// Streaming part of a cache line is slow, so ragged ends get ordinary stores.
void stream_bytes(std::byte* to, const std::byte* from, Index bytes, const std::byte* later) {
  const Index head = to_next_line(to) < bytes ? to_next_line(to) : bytes;
  const Index body = (bytes - head) / cache_line * cache_line;
  if (head > 0) __builtin_memcpy(to, from, head);
  stream_whole_lines(to + head, from + head, body, later + head);
  if (head + body < bytes)
    __builtin_memcpy(to + head + body, from + head + body, bytes - head - body);
}

struct Streamed {
  static constexpr bool wide = true;
  static void copy(std::byte* to, const std::byte* from, Index width, const std::byte* later) {
    stream_bytes(to, from, width, later);
  }
};

struct StreamedLines {
  static constexpr bool wide = true;
  static void copy(std::byte* to, const std::byte* from, Index width, const std::byte* later) {
    stream_whole_lines(to, from, width, later);
  }
};

/// Gathers narrow items into a buffer that stays in the first-level cache, and streams its lines.
template <class Mover, class From>
void gather_and_stream(std::byte* to, From from, Index width, Index count) {
  constexpr Index batch_bytes = 512;
  alignas(cache_line) std::byte buffer[batch_bytes + 3 * cache_line];
  const Index batch = batch_bytes / width;
  const Index ahead = lead / width;
  Index held = 0;
  for (Index i = 0; i < count;) {
    const Index end = i + batch < count ? i + batch : count;
    const Index look = end + ahead < count ? ahead : 0;
#pragma GCC unroll 4
    for (; i < end; ++i, held += width) {
      if constexpr (!Mover::wide) prefetch(from, i + look);
      Mover::copy(buffer + held, from[i], width, from[i + look]);
    }
    const Index ragged = i == count ? 0 : (cache_line - to_next_line(to + held)) % cache_line;
    stream_bytes(to, buffer, held - ragged, buffer);
    to += held - ragged;
    AtLeast<32>::copy(buffer, buffer + held - ragged, ragged > 0 ? cache_line : 32);
    held = ragged;
  }
}

/// Items of a few whole words need no buffer: the processor combines the stores into lines.
template <class Word, int Words, class From>
void stream_words(std::byte* to, From from, Index count) {
  constexpr Index width = Words * sizeof(Word);
  constexpr Index group = width <= 8 ? 4 : 2;
  constexpr Index ahead = width <= 8 ? 128 : 64;
  const auto stream_item = [&](Index i) {
    const std::byte* const item = from[i];
    for (int w = 0; w < Words; ++w) {
      Word word;
      __builtin_memcpy(&word, item + w * sizeof word, sizeof word);
      Word* const place = reinterpret_cast<Word*>(to + i * width) + w;
      if constexpr (sizeof word == 8) {
        _mm_stream_si64(place, word);
      } else {
        _mm_stream_si32(place, word);
      }
    }
  };
  Index i = 0;
  for (; i + ahead + group < count; i += group) {
    __builtin_prefetch(from[i + ahead]);
    if (width > 8) __builtin_prefetch(from[i + ahead + 1]);
    for (Index k = 0; k < group; ++k) stream_item(i + k);
  }
  for (; i < count; ++i) stream_item(i);
}

void stream_line(const Line& line) {
  const Index width = line.width;
  const Index count = line.count;
  const bool listed = line.to.rows32 != nullptr || line.to.rows64 != nullptr;
  const bool aligned = (to_next_line(line.to.base) | width | line.to.stride) % cache_line == 0;
  if (aligned) {
    return with_ends(
        line, [&](auto to, auto from) { move_items<StreamedLines>(to, from, width, count); });
  }
  if (width > 256) {
    return with_ends(line,
                     [&](auto to, auto from) { move_items<Streamed>(to, from, width, count); });
  }
  if (listed || line.to.stride != width || width * count < 1024) return copy_line(line);
  with_items(line.from, [&](auto from) {
    std::byte* const to = line.to.base;
    if (to_next_line(to) % (width % 8 == 0 ? 8 : 4) == 0) {
      if (width == 4) return stream_words<int, 1>(to, from, count);
      if (width == 8) return stream_words<long long, 1>(to, from, count);
      if (width == 12) return stream_words<int, 3>(to, from, count);
      if (width == 16) return stream_words<long long, 2>(to, from, count);
      if (width == 24) return stream_words<long long, 3>(to, from, count);
    }
    with_mover(width, [&](auto mover) {
      gather_and_stream<decltype(mover)>(line.to.base, from, width, count);
    });
  });
}

}  // namespace

extern const LineKernels avx2_table;
const LineKernels avx2_table{"avx2", copy_line, stream_line, [] { _mm_sfence(); }};

}  // namespace riffle::detail::host
