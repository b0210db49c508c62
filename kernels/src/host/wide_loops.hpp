#pragma once

// Loops over items of at least a cache line.
#include "kernels/src/host/narrow_loops.hpp"

namespace riffle::detail::host {
namespace {

/// Bytes to copy, and as many that will be read soon.
struct Stretch {
  std::byte* to;
  const std::byte* from;
  const std::byte* later;

  Stretch after(Index bytes) const { return {to + bytes, from + bytes, later + bytes}; }
};

/// Copies `Lines` cache lines from offset `at` of each stretch, and prefetches as many from
/// `later_at`. It loads all before it stores any: a load waits for an earlier store whose address
/// looks alike within a page, and arrays that were allocated alike have just such addresses.
template <class Stores, int Lines, int Lanes>
[[gnu::always_inline]] inline void copy_step(const Stretch (&stretches)[Lanes], Index at,
                                             Index later_at) {
  constexpr int vectors = Lines * cache_line / sizeof(Vector);
  Vector held[Lanes * vectors];
#pragma GCC unroll 16
  for (int i = 0; i < Lanes * vectors; ++i) {
    const Index offset = i % vectors * Index{sizeof(Vector)};
    if (offset % cache_line == 0)
      __builtin_prefetch(stretches[i / vectors].later + later_at + offset);
    held[i] = *reinterpret_cast<const Vector*>(stretches[i / vectors].from + at + offset);
  }
#pragma GCC unroll 16
  for (int i = 0; i < Lanes * vectors; ++i) {
    Stores::store(stretches[i / vectors].to + at + i % vectors * Index{sizeof(Vector)}, held[i]);
  }
}

/// From offset `begin` to `end`, which are multiples of a cache line.
template <class Stores, int Lanes>
[[gnu::always_inline]] inline void copy_lines(const Stretch (&stretches)[Lanes], Index begin,
                                              Index end) {
  constexpr int lines = Stores::lines_per_step;
  Index at = begin;
  for (; at + lines * cache_line <= end; at += lines * cache_line) {
    copy_step<Stores, lines>(stretches, at, at);
  }
  for (; lines > 1 && at < end; at += cache_line) copy_step<Stores, 1>(stretches, at, at);
}

/// Ordinary stores, at any address. The last line overlaps the one before it.
struct Cached {
  static constexpr int lines_per_step = 1;
  static void store(std::byte* to, const Vector& value) { *reinterpret_cast<Vector*>(to) = value; }

  template <int Lanes>
  static void copy(const Stretch (&stretches)[Lanes], Index bytes) {
    copy_lines<Cached>(stretches, 0, (bytes - 1) / cache_line * cache_line);
    copy_step<Cached, 1>(stretches, bytes - cache_line, bytes - cache_line);
  }
};

/// Copies one item, in lanes if it is long enough to give each its own pages.
template <class Stores>
void copy_item(Stretch item, Index width) {
  if (width >= lanes * page) {
    const Index share = width / (lanes * cache_line) * cache_line;
    Stretch parts[lanes];
    for (int lane = 0; lane < lanes; ++lane) parts[lane] = item.after(lane * share);
    Stores::copy(parts, width - (lanes - 1) * share);
  } else {
    const Stretch whole[1]{item};
    Stores::copy(whole, width);
  }
}

/// With `InOrder`, a row that is written twice keeps the later item.
template <class Stores, bool InOrder, class To, class From>
void copy_wide(To to, From from, Index width, Index count) {
  const Index ahead = ((InOrder ? lanes : 1) * lead + width - 1) / width;
  const auto item = [&](Index i) -> Stretch {
    return {to[i], from[i], width > page ? from[i] + lead : from[lesser(i + ahead, count - 1)]};
  };
  const Index share = InOrder ? 0 : count / lanes;
  for (Index i = 0; i < share; ++i) {
    Stretch items[lanes];
#pragma GCC unroll 4
    for (int lane = 0; lane < lanes; ++lane) items[lane] = item(lane * share + i);
    Stores::copy(items, width);
  }
  for (Index i = lanes * share; i < count; ++i) {
    if (To::scattered && i + ahead < count) __builtin_prefetch(to[i + ahead]);
    copy_item<Stores>(item(i), width);
  }
}

inline void copy_line_by_loops(const Line& line) {
  if (line.width <= cache_line) return copy_narrow(line);
  with_ends(line, [width = line.width, count = line.count](auto to, auto from) {
    copy_wide<Cached, decltype(to)::scattered>(to, from, width, count);
  });
}

inline void copy_line(const Line& line) {
  if (line.width < page) return copy_line_by_loops(line);
  // The C library can overwrite whole lines without first reading them.
  with_ends(line, [width = line.width, count = line.count](auto to, auto from) {
    for (Index i = 0; i < count; ++i) __builtin_memcpy(to[i], from[i], width);
  });
}

}  // namespace
}  // namespace riffle::detail::host
