#pragma once

// Loops over a block of narrow items, such as the face of a halo.
#include "kernels/src/host/add_loops.hpp"

namespace riffle::detail::host {
namespace {

/// Hardware prefetches only within a page, which holds few items when they are this far apart.
inline constexpr Index distant_stride = 512;
inline constexpr Index items_ahead = 24;

/// Any width from one cache line to two.
struct TwoLines {
  static void copy(std::byte* to, const std::byte* from, Index width) {
    AtLeast<32>::copy(to, from, cache_line);
    AtLeast<32>::copy(to + width - cache_line, from + width - cache_line, cache_line);
  }
};

/// Visits `count` pairs of items, which start at the ends' `first`.
template <class Visit>
void for_each_pair(Block::End to, Block::End from, Index count, const Visit& visit) {
  const Block::End sparse = to.strides[1] > from.strides[1] ? to : from;
  const bool prefetches = sparse.strides[1] >= distant_stride;
  const std::byte* later = sparse.first + items_ahead * sparse.strides[1];
  for (Index i = 0; i < count; ++i) {
    if (prefetches) {
      __builtin_prefetch(later);
      __builtin_prefetch(later + sparse.strides[0]);
      later += sparse.strides[1];
    }
    visit(to.first, from.first);
    visit(to.first + to.strides[0], from.first + from.strides[0]);
    to.first += to.strides[1];
    from.first += from.strides[1];
  }
}

/// Visits `counts[0]` by `counts[1]` items, which start at the ends' `first`.
template <class Visit>
void for_each_in_plane(const Block::End& to, const Block::End& from, const Index* counts,
                       const Visit& visit) {
  if (counts[0] == 2) return for_each_pair(to, from, counts[1], visit);
  for (Index j = 0; j < counts[1]; ++j) {
    std::byte* const target = to.first + j * to.strides[1];
    const std::byte* const source = from.first + j * from.strides[1];
#pragma GCC unroll 4
    for (Index i = 0; i < counts[0]; ++i) {
      visit(target + i * to.strides[0], source + i * from.strides[0]);
    }
  }
}

/// Takes the block by value, so that the compiler knows that no item is stored over it.
template <class Visit>
void for_each_item(Block block, const Visit& visit) {
  auto& [to, from, width, counts] = block;
  std::byte* const to_first = to.first;
  std::byte* const from_first = from.first;
  for (Index l = 0; l < counts[3]; ++l) {
    for (Index k = 0; k < counts[2]; ++k) {
      to.first = to_first + l * to.strides[3] + k * to.strides[2];
      from.first = from_first + l * from.strides[3] + k * from.strides[2];
      for_each_in_plane(to, from, counts, visit);
    }
  }
}

inline void copy_block(const Block& block) {
  const auto copy_with = [&](auto mover) {
    for_each_item(block, [width = block.width](std::byte* item, const std::byte* source) {
      decltype(mover)::copy(item, source, width);
    });
  };
  block.width > cache_line ? copy_with(TwoLines{}) : with_mover(block.width, copy_with);
}

template <class T, int Numbers>
void add_numbers(const Block& block) {
  for_each_item(block, [](std::byte* sums, const std::byte* terms) {
    add_bytes<T, Numbers * sizeof(T)>(sums, terms);
  });
}

template <class T>
void add_block(const Block& block) {
  if (block.width == sizeof(T)) return add_numbers<T, 1>(block);
  if (block.width == 2 * sizeof(T)) return add_numbers<T, 2>(block);
  if (block.width == 3 * sizeof(T)) return add_numbers<T, 3>(block);
  if (block.width == 4 * sizeof(T)) return add_numbers<T, 4>(block);
  for_each_item(block, [width = block.width](std::byte* sums, const std::byte* terms) {
    Index at = 0;
    for (; at + 16 <= width; at += 16) add_bytes<T, 16>(sums + at, terms + at);
    for (; at < width; at += sizeof(T)) add_bytes<T, sizeof(T)>(sums + at, terms + at);
  });
}

}  // namespace
}  // namespace riffle::detail::host
