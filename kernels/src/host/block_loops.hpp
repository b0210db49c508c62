#pragma once

// Loops over a block of narrow items, such as the face of a halo.
#include "kernels/src/host/add_loops.hpp"

namespace riffle::detail::host {
namespace {

/// Hardware prefetches only within a page, which holds few items when they are this far apart.
inline constexpr Index distant_stride = 512;
inline constexpr Index items_ahead = 24;

/// Where the two ends of a copy are, or how far they move for one step along an axis.
struct Step {
  Index to;
  Index from;
};
struct Cursor {
  void operator+=(Step step) { to += step.to, from += step.from; }

  std::byte* to;
  const std::byte* from;
};

inline Step step_along(const Block& block, int axis) {
  return {block.to.strides[axis], block.from.strides[axis]};
}

/// Visits the first three axes of a block with two items along the first, as in a halo of width 2.
template <class Visit>
[[gnu::noinline]] void for_each_pair(const Block& block, Cursor plane, Visit visit) {
  const Step item = step_along(block, 0), line = step_along(block, 1), next = step_along(block, 2);
  const Index lines = block.counts[1];
  const bool is_sparser_to = line.to > line.from;
  const Index sparse_item = is_sparser_to ? item.to : item.from;
  const Index sparse_line = is_sparser_to ? line.to : line.from;
  for (Index k = block.counts[2]; k > 0; --k, plane += next) {
    const std::byte* later = (is_sparser_to ? plane.to : plane.from) + items_ahead * sparse_line;
    Cursor at = plane;
    for (Index j = lines; j > 0; --j, at += line) {
      if (sparse_line >= distant_stride) {
        __builtin_prefetch(later);
        __builtin_prefetch(later + sparse_item);
        later += sparse_line;
      }
      visit(at.to, at.from);
      visit(at.to + item.to, at.from + item.from);
    }
  }
}

/// Visits the first three axes of a block. Its lines are short, so unrolling them costs more than
/// it saves. It is kept apart from its caller, so that all it needs fits in registers.
template <class Visit>
[[gnu::noinline]] void for_each_in_volume(const Block& block, Cursor plane, Visit visit) {
  const Step item = step_along(block, 0), line = step_along(block, 1), next = step_along(block, 2);
  const Index items = block.counts[0], lines = block.counts[1];
  for (Index k = block.counts[2]; k > 0; --k, plane += next) {
    Cursor first = plane;
    for (Index j = lines; j > 0; --j, first += line) {
      Cursor at = first;
      for (Index i = items; i > 0; --i, at += item) visit(at.to, at.from);
    }
  }
}

template <class Visit>
void for_each_item(const Block& block, const Visit& visit) {
  Cursor volume{block.to.first, block.from.first};
  for (Index l = block.counts[3]; l > 0; --l, volume += step_along(block, 3)) {
    block.counts[0] == 2 ? for_each_pair(block, volume, visit)
                         : for_each_in_volume(block, volume, visit);
  }
}

inline void copy_block(const Block& block) {
  const auto copy_with = [&](auto mover) {
    for_each_item(block, [width = block.width](std::byte* item, const std::byte* source) {
      decltype(mover)::copy(item, source, width);
    });
  };
  block.width > cache_line ? copy_with(FewLines{}) : with_mover(block.width, copy_with);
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
