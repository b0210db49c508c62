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
void stream_whole_lines(std::byte* to, const std::byte* from, Index bytes) {
  for (Index at = 0; at < bytes; at += cache_line) {
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at + 32));
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), low);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at + 32), high);
  }
}

// Streaming part of a cache line is slow, so ragged ends get ordinary stores.
void stream_bytes(std::byte* to, const std::byte* from, Index bytes) {
  const Index head = to_next_line(to) < bytes ? to_next_line(to) : bytes;
  const Index body = (bytes - head) / cache_line * cache_line;
  if (head > 0) Huge::copy(to, from, head);
  stream_whole_lines(to + head, from + head, body);
  if (head + body < bytes) Huge::copy(to + head + body, from + head + body, bytes - head - body);
}

struct Streamed {
  static constexpr bool wide = true;
  static void copy(std::byte* to, const std::byte* from, Index width) {
    stream_bytes(to, from, width);
  }
};

/// Gathers narrow items into a buffer that stays in the first-level cache, and streams its lines.
template <class Mover, class From>
void gather_and_stream(std::byte* to, From from, Index width, Index count) {
  constexpr Index batch_bytes = 512;
  alignas(cache_line) std::byte buffer[batch_bytes + 3 * cache_line];  // NOLINT(*-c-arrays)
  const Index batch = batch_bytes / width;
  const Index ahead = 2048 / width;
  Index held = 0;
  for (Index i = 0; i < count;) {
    const Index end = i + batch < count ? i + batch : count;
    const Index look = end + ahead < count ? ahead : 0;
#pragma GCC unroll 4
    for (; i < end; ++i, held += width) {
      prefetch<Mover>(from, i + look, width);
      Mover::copy(buffer + held, from[i], width);
    }
    const Index ragged = i == count ? 0 : (cache_line - to_next_line(to + held)) % cache_line;
    stream_bytes(to, buffer, held - ragged);
    to += held - ragged;
    AtLeast<32>::copy(buffer, buffer + held - ragged, ragged > 0 ? cache_line : 32);
    held = ragged;
  }
}

void stream_line(const Line& line) {
  const Index width = line.width;
  const Index count = line.count;
  const bool listed = line.to.rows32 != nullptr || line.to.rows64 != nullptr;
  const bool aligned = (to_next_line(line.to.base) | width | line.to.stride) % cache_line == 0;
  if (aligned || width > 256) {
    return with_ends(line, [&](auto to, auto from) { move_items<Streamed>(to, from, width, count); });
  }
  if (listed || line.to.stride != width || width * count < 1024) return copy_line(line);
  with_items(line.from, [&](auto from) {
    with_mover(width, [&](auto mover) {
      gather_and_stream<decltype(mover)>(line.to.base, from, width, count);
    });
  });
}

}  // namespace

extern const LineKernels avx2_table;
const LineKernels avx2_table{"avx2", copy_line, stream_line, [] { _mm_sfence(); }};

}  // namespace riffle::detail::host
