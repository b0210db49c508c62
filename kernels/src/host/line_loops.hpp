#pragma once

// The copy loops, compiled once per instruction set. They have internal linkage and call nothing
// from the standard library, so the linker cannot hand an AVX2 copy of a function to other code.
#include "kernels/src/host/lines.hpp"

namespace riffle::detail::host {
namespace {

struct Strided {
  static constexpr bool scattered = false;
  std::byte* base;
  Index stride;
  std::byte* operator[](Index i) const { return base + i * stride; }
};

template <class Row>
struct Listed {
  static constexpr bool scattered = true;
  std::byte* base;
  Index stride;
  const Row* rows;
  std::byte* operator[](Index i) const { return base + rows[i] * stride; }
};

template <class Body>
void with_items(const Items& items, const Body& body) {
  if (items.rows32 != nullptr) {
    body(Listed<std::int32_t>{items.base, items.stride, items.rows32});
  } else if (items.rows64 != nullptr) {
    body(Listed<std::int64_t>{items.base, items.stride, items.rows64});
  } else {
    body(Strided{items.base, items.stride});
  }
}

/// Calls `body(to, from)` with each end in the type that indexes it fastest.
template <class Body>
void with_ends(const Line& line, const Body& body) {
  if (line.to.rows32 != nullptr || line.to.rows64 != nullptr) {
    with_items(line.to, [&](auto to) { body(to, Strided{line.from.base, line.from.stride}); });
  } else {
    with_items(line.from, [&](auto from) { body(Strided{line.to.base, line.to.stride}, from); });
  }
}

template <int Bytes>
void move(std::byte* to, const std::byte* from) {
  if constexpr (Bytes == 32) {
    using Vector [[gnu::vector_size(32), gnu::aligned(1), gnu::may_alias]] = char;
    *reinterpret_cast<Vector*>(to) = *reinterpret_cast<const Vector*>(from);
  } else {
    __builtin_memcpy(to, from, Bytes);
  }
}

// A mover copies one item. `later` is an item that will be read soon, for those that prefetch.

template <int Bytes>
struct Exactly {
  static constexpr bool wide = false;
  static void copy(std::byte* to, const std::byte* from, Index /*width*/,
                   const std::byte* /*later*/) {
    move<Bytes>(to, from);
  }
};

/// Any width from `Bytes` to twice that, as two moves that may overlap.
template <int Bytes>
struct AtLeast {
  static constexpr bool wide = false;
  static void copy(std::byte* to, const std::byte* from, Index width,
                   const std::byte* /*later*/ = nullptr) {
    move<Bytes>(to, from);
    move<Bytes>(to + width - Bytes, from + width - Bytes);
  }
};

/// More than a cache line. Hardware prefetching stops at each gap and page, so this asks for a line
/// of a later item with each line that it copies.
struct Wide {
  static constexpr bool wide = true;
  static void copy(std::byte* to, const std::byte* from, Index width, const std::byte* later) {
    for (Index done = 0; done < width - 64; done += 64) {
      __builtin_prefetch(later + done);
      move<32>(to + done, from + done);
      move<32>(to + done + 32, from + done + 32);
    }
    __builtin_prefetch(later + width - 1);
    AtLeast<32>::copy(to + width - 64, from + width - 64, 64);
  }
};

/// Within items longer than this, hardware prefetches better.
inline constexpr Index page = 4096;
/// How far ahead to read, in bytes: enough to cover the latency of memory.
inline constexpr Index lead = 2048;

/// Hardware cannot predict a list of rows.
template <class End>
void prefetch(const End& end, Index i) {
  if constexpr (End::scattered) __builtin_prefetch(end[i]);
}

template <class Mover, class To, class From>
void move_items(To to, From from, Index width, Index count) {
  Index i = 0;
  if (Mover::wide && width > page) {
    for (; i + 1 < count; ++i) {
      // Only the end of an item prefetches, for the start of the next.
      const Index body = (width - lead) / 64 * 64;
      Mover::copy(to[i], from[i], body, from[i]);
      Mover::copy(to[i] + body, from[i] + body, width - body, from[i + 1]);
    }
  } else if (Mover::wide || To::scattered || From::scattered) {
    const Index ahead = Mover::wide ? (lead + width - 1) / width : 32;
#pragma GCC unroll 2
    for (; i + ahead < count; ++i) {
      prefetch(to, i + ahead);
      if constexpr (!Mover::wide) prefetch(from, i + ahead);
      Mover::copy(to[i], from[i], width, from[i + ahead]);
    }
  }
#pragma GCC unroll 2
  for (; i < count; ++i) Mover::copy(to[i], from[i], width, from[i]);
}

/// Calls `body` with the mover that suits a width.
template <class Body>
void with_mover(Index width, const Body& body) {
  if (width > 64) return body(Wide{});
  if (width > 32) return body(AtLeast<32>{});
  if (width > 16) return body(AtLeast<16>{});
  if (width == 16) return body(Exactly<16>{});
  if (width > 8) return body(AtLeast<8>{});
  if (width == 8) return body(Exactly<8>{});
  if (width > 4) return body(AtLeast<4>{});
  if (width == 4) return body(Exactly<4>{});
  if (width > 1) return body(AtLeast<2>{});
  return body(Exactly<1>{});
}

inline void copy_line(const Line& line) {
  with_ends(line, [&](auto to, auto from) {
    with_mover(line.width,
               [&](auto mover) { move_items<decltype(mover)>(to, from, line.width, line.count); });
  });
}

}  // namespace
}  // namespace riffle::detail::host
