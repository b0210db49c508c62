#pragma once

// What the copy loops are made of. All of it is compiled once per instruction set, so it has
// internal linkage and uses no template of the standard library: the linker must not hand an AVX2
// copy of a function to other code.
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

/// For a copy between two lists, which is too rare to get loops for each pair of their widths.
struct AnyListed {
  static constexpr bool scattered = true;
  Items items;
  std::byte* operator[](Index i) const {
    return items.base +
           (items.rows32 != nullptr ? items.rows32[i] : items.rows64[i]) * items.stride;
  }
};

inline bool is_listed(const Items& items) {
  return items.rows32 != nullptr || items.rows64 != nullptr;
}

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
  if (is_listed(line.to) && is_listed(line.from)) {
    body(AnyListed{line.to}, AnyListed{line.from});
  } else if (is_listed(line.to)) {
    with_items(line.to, [&](auto to) { body(to, Strided{line.from.base, line.from.stride}); });
  } else {
    with_items(line.from, [&](auto from) { body(Strided{line.to.base, line.to.stride}, from); });
  }
}

// As wide as a register. GCC would split a wider vector into scalars, and pass them through the
// stack.
#ifdef __AVX2__
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif
using Vector [[gnu::vector_size(vector_bytes), gnu::aligned(1), gnu::may_alias]] = long long;

template <int Bytes>
void move(std::byte* to, const std::byte* from) {
  if constexpr (Bytes == sizeof(Vector)) {
    *reinterpret_cast<Vector*>(to) = *reinterpret_cast<const Vector*>(from);
  } else {
    __builtin_memcpy(to, from, Bytes);
  }
}

inline constexpr Index cache_line = 64;
inline constexpr Index page = 4096;
/// One core gets more from memory by reading several distant places in turn than by reading one,
/// since hardware prefetches only so far into each page.
inline constexpr int lanes = 4;
/// How far ahead each lane reads, in bytes. Together they cover the latency of memory.
inline constexpr Index lead = 512;

constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }

}  // namespace
}  // namespace riffle::detail::host
