#pragma once

// Loops over items of at most a cache line.
#include "kernels/src/host/line_ends.hpp"

namespace riffle::detail::host {
namespace {

// A mover copies one item.

template <int Bytes>
struct Exactly {
  static constexpr Index width(Index /*given*/) { return Bytes; }
  static void copy(std::byte* to, const std::byte* from, Index /*width*/) { move<Bytes>(to, from); }
};

/// Any width from `Bytes` to twice that, as two moves that may overlap.
template <int Bytes>
struct AtLeast {
  static constexpr Index width(Index given) { return given; }
  static void copy(std::byte* to, const std::byte* from, Index width) {
    move<Bytes>(to, from);
    move<Bytes>(to + width - Bytes, from + width - Bytes);
  }
};

/// From one to four cache lines.
struct FewLines {
  static constexpr Index width(Index given) { return given; }
  static void copy(std::byte* to, const std::byte* from, Index width) {
    for (Index at = 0; at < width - cache_line; at += cache_line) {
      AtLeast<32>::copy(to + at, from + at, cache_line);
    }
    AtLeast<32>::copy(to + width - cache_line, from + width - cache_line, cache_line);
  }
};

/// Calls `body` with the mover that suits a width.
template <class Body>
void with_mover(Index width, const Body& body) {
  if (width > 32) return body(AtLeast<32>{});
  if (width == 24) return body(Exactly<24>{});
  if (width > 16) return body(AtLeast<16>{});
  if (width == 16) return body(Exactly<16>{});
  if (width == 12) return body(Exactly<12>{});
  if (width > 8) return body(AtLeast<8>{});
  if (width == 8) return body(Exactly<8>{});
  if (width > 4) return body(AtLeast<4>{});
  if (width == 4) return body(Exactly<4>{});
  if (width > 1) return body(AtLeast<2>{});
  return body(Exactly<1>{});
}

/// How many items there are for each cache line that they touch, judged by the first and the last.
/// A list that is not sorted only makes this a poor guess.
template <class End>
Index items_per_line(const End& end, Index count) {
  const Index span = end[count - 1] - end[0];
  return span <= 0 || span > count * cache_line ? 1 : lesser(count * cache_line / span, 16);
}

/// Visits items in order, in groups of eight, and prefetches an end that is a list of rows.
template <class To, class From, class Visit>
void for_each_item(To to, From from, Index count, const Visit& visit) {
  constexpr Index group = 8;
  constexpr Index ahead = 64;
  Index i = 0;
  if constexpr (To::scattered || From::scattered) {
    const auto groups = [&](const auto& listed) {
      const bool dense = count > 2 * ahead && items_per_line(listed, count) >= 4;
      for (; i + ahead + group <= count; i += group) {
        __builtin_prefetch(listed[i + ahead]);
        __builtin_prefetch(listed[i + ahead + 4]);
        if (!dense) {
#pragma GCC unroll 8
          for (Index k = 1; k < group; ++k) {
            if (k != 4) __builtin_prefetch(listed[i + ahead + k]);
          }
        }
        if constexpr (To::scattered && From::scattered) {
          for (Index k = 0; k < group; ++k) __builtin_prefetch(from[i + ahead + k]);
        }
#pragma GCC unroll 8
        for (Index k = 0; k < group; ++k) visit(to[i + k], from[i + k]);
      }
    };
    if constexpr (To::scattered) {
      groups(to);
    } else {
      groups(from);
    }
  }
#pragma GCC unroll 4
  for (; i < count; ++i) visit(to[i], from[i]);
}

inline void copy_narrow(const Line& line) {
  with_ends(line, [width = line.width, count = line.count](auto to, auto from) {
    with_mover(width, [&](auto mover) {
      for_each_item(to, from, count, [width](std::byte* item, const std::byte* source) {
        decltype(mover)::copy(item, source, width);
      });
    });
  });
}

}  // namespace
}  // namespace riffle::detail::host
