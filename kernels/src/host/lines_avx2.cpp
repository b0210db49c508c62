// The loops for AVX2, with streaming stores. The only file built with that instruction set.
#include <immintrin.h>

#include "kernels/src/host/block_loops.hpp"
#include "kernels/src/host/sieve_loops.hpp"
#include "kernels/src/host/transpose_loops.hpp"
#include "kernels/src/host/wide_loops.hpp"

namespace riffle::detail::host {
namespace {

Index to_next_line(const std::byte* address) {
  return static_cast<Index>(-reinterpret_cast<std::uintptr_t>(address) % cache_line);
}

Index offset_in_page(const std::byte* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % page);
}

/// Streaming stores, for items that are whole cache lines.
struct StreamedLines {
  static constexpr int lines_per_step = 2;
  static void store(std::byte* to, const Vector& value) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to), value);
  }

  /// A load waits for an earlier store whose address looks alike within a page, and a streaming
  /// store lingers. So where the destination is just ahead of the source, a forward copy takes four
  /// times as long on a Zen 3. Such a copy goes backwards through each `lead` bytes, while its
  /// prefetches, which the processor's own follow, still go forwards.
  template <int Lanes>
  static void copy(const Stretch (&stretches)[Lanes], Index bytes) {
    constexpr Index step = lines_per_step * cache_line;
    const Index ahead = offset_in_page(stretches[0].to) - offset_in_page(stretches[0].from);
    Index done = 0;
    if (ahead != 0 && (ahead + page) % page < lead) {
      for (; done + lead <= bytes; done += lead) {
        for (Index at = 0; at < lead; at += step) {
          copy_step<StreamedLines, lines_per_step>(stretches, done + lead - step - at, done + at);
        }
      }
    }
    copy_lines<StreamedLines>(stretches, done, bytes);
  }
};

/// Streaming part of a cache line is slow, so ragged ends get ordinary stores.
struct Streamed {
  template <int Lanes>
  static void copy(const Stretch (&stretches)[Lanes], Index bytes) {
    const Index shared = (bytes - cache_line + 1) / cache_line * cache_line;
    Stretch bodies[Lanes];
    for (int lane = 0; lane < Lanes; ++lane) {
      const Stretch& whole = stretches[lane];
      const Index head = to_next_line(whole.to);
      if (head > 0) __builtin_memcpy(whole.to, whole.from, head);
      bodies[lane] = whole.after(head);
    }
    StreamedLines::copy(bodies, shared);
    for (int lane = 0; lane < Lanes; ++lane) {
      const Stretch rest[1]{bodies[lane].after(shared)};
      const Index left = stretches[lane].to + bytes - rest[0].to;
      const Index lines = left / cache_line * cache_line;
      copy_lines<StreamedLines>(rest, 0, lines);
      if (lines < left) __builtin_memcpy(rest[0].to + lines, rest[0].from + lines, left - lines);
    }
  }
};

/// The widest item that is worth gathering into whole lines first.
constexpr Index widest_gathered = 256;

/// Turns consecutive bytes, which come a few at a time, into streamed lines.
class LineBuffer {
 public:
  void start(std::byte* to) {
    held_ = skip_ = (cache_line - to_next_line(to)) % cache_line;
    to_ = to - skip_;
  }

  /// Room for at least a cache line, and at most `widest_gathered` bytes.
  std::byte* append(Index bytes) {
    // Streaming only now gives the last bytes' stores time to land.
    const Index whole = held_ / cache_line * cache_line;
    if (whole > 0) {
      Index at = 0;
      if (skip_ > 0) {
        __builtin_memcpy(to_ + skip_, bytes_ + skip_, cache_line - skip_);
        at = cache_line;
        skip_ = 0;
      }
      for (; at < whole; at += cache_line) stream(at);
      to_ += whole;
      held_ -= whole;
      if (held_ > 0) AtLeast<32>::copy(bytes_, bytes_ + whole, cache_line);
    }
    held_ += bytes;
    return bytes_ + held_ - bytes;
  }

  void finish() {
    append(0);
    __builtin_memcpy(to_ + skip_, bytes_ + skip_, held_ - skip_);
  }

 private:
  void stream(Index at) {
    const auto* const line = reinterpret_cast<const Vector*>(bytes_ + at);
    StreamedLines::store(to_ + at, line[0]);
    StreamedLines::store(to_ + at + sizeof(Vector), line[1]);
  }

  alignas(cache_line) std::byte bytes_[widest_gathered + 2 * cache_line];
  std::byte* to_;
  Index held_;
  Index skip_;  ///< Bytes of the first line that are not ours to write.
};

/// Gathers items into consecutive bytes. Each lane takes about three cache lines at a turn.
template <class Mover, class From>
void gather_and_stream(std::byte* to, From from, Index given_width, Index count) {
  const Index width = Mover::width(given_width);
  const Index batch = width > 192 ? 1 : 192 / width;
  const Index ahead = (lead + width - 1) / width;
  const Index every = items_per_line(from, count);
  const Index share = count / (lanes * batch) * batch;
  LineBuffer buffers[lanes];
  for (int lane = 0; lane < lanes; ++lane) buffers[lane].start(to + lane * share * width);
  for (Index turn = 0; turn < share; turn += batch) {
    for (int lane = 0; lane < lanes; ++lane) {
      const Index first = lane * share + turn;
      const Index later = lesser(first + ahead, count - batch);
      for (Index i = 0; i < batch; i += every) {
        const std::byte* const item = from[later + i];
        __builtin_prefetch(item);
        for (Index at = cache_line; at < width; at += cache_line) __builtin_prefetch(item + at);
      }
      std::byte* const items = buffers[lane].append(batch * width);
#pragma GCC unroll 16
      for (Index i = 0; i < batch; ++i) Mover::copy(items + i * width, from[first + i], width);
    }
  }
  for (Index i = lanes * share; i < count; ++i) {
    Mover::copy(buffers[lanes - 1].append(width), from[i], width);
  }
  for (LineBuffer& buffer : buffers) buffer.finish();
}

void stream_line(const Line& line) {
  const Index width = line.width;
  const Index count = line.count;
  if ((to_next_line(line.to.base) | width | line.to.stride) % cache_line == 0) {
    return with_ends(
        line, [&](auto to, auto from) { copy_wide<StreamedLines, false>(to, from, width, count); });
  }
  if (width > widest_gathered) {
    return with_ends(
        line, [&](auto to, auto from) { copy_wide<Streamed, false>(to, from, width, count); });
  }
  if (is_listed(line.to) || line.to.stride != width || width * count < 2048) return copy_line(line);
  with_items(line.from, [&](auto from) {
    if (width > cache_line) return gather_and_stream<FewLines>(line.to.base, from, width, count);
    with_mover(width, [&](auto mover) {
      gather_and_stream<decltype(mover)>(line.to.base, from, width, count);
    });
  });
}

}  // namespace

extern const LineKernels avx2_table;
const LineKernels avx2_table{"avx2",
                             copy_line,
                             copy_line_by_loops,
                             stream_line,
                             [] { _mm_sfence(); },
                             add_reals<float>,
                             add_reals<double>,
                             transpose<Cached>,
                             transpose<Streamed>,
                             copy_block,
                             add_block<float>,
                             add_block<double>,
                             sieve<float>,
                             sieve<double>,
                             shift<float>,
                             shift<double>};

}  // namespace riffle::detail::host
