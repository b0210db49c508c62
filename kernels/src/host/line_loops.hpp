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

template <int Bytes>
struct Exactly {
  static constexpr bool wide = false;
  static void copy(std::byte* to, const std::byte* from, Index /*width*/) { move<Bytes>(to, from); }
};

/// Any width from `Bytes` to twice that, as two moves that may overlap.
template <int Bytes>
struct AtLeast {
  static constexpr bool wide = false;
  static void copy(std::byte* to, const std::byte* from, Index width) {
    move<Bytes>(to, from);
    move<Bytes>(to + width - Bytes, from + width - Bytes);
  }
};

struct Wide {
  static constexpr bool wide = true;
  static void copy(std::byte* to, const std::byte* from, Index width) {
    for (Index done = 0; done < width - 64; done += 64) {
      move<32>(to + done, from + done);
      move<32>(to + done + 32, from + done + 32);
    }
    AtLeast<32>::copy(to + width - 64, from + width - 64, 64);
  }
};

struct Huge {
  static constexpr bool wide = true;
  static void copy(std::byte* to, const std::byte* from, Index width) {
    __builtin_memcpy(to, from, static_cast<std::size_t>(width));
  }
};

/// Hardware cannot predict a list of rows, so ask for the start of each some way ahead.
template <class Mover, class End>
void prefetch(const End& end, Index i, Index width) {
  if constexpr (End::scattered) {
    const std::byte* item = end[i];
    __builtin_prefetch(item);
    if constexpr (Mover::wide) {
      for (Index at = 64; at < width && at < 256; at += 64) __builtin_prefetch(item + at);
    }
  }
}

template <class Mover, class To, class From>
void move_items(To to, From from, Index width, Index count) {
  constexpr Index ahead = Mover::wide ? 12 : 32;
  Index i = 0;
  if constexpr (To::scattered || From::scattered) {
#pragma GCC unroll 2
    for (; i + ahead < count; ++i) {
      prefetch<Mover>(to, i + ahead, width);
      prefetch<Mover>(from, i + ahead, width);
      Mover::copy(to[i], from[i], width);
    }
  }
#pragma GCC unroll 2
  for (; i < count; ++i) Mover::copy(to[i], from[i], width);
}

/// Calls `body` with the mover that suits a width.
template <class Body>
void with_mover(Index width, const Body& body) {
  if (width > 2048) return body(Huge{});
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
