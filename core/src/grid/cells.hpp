#pragma once

#include <algorithm>
#include <array>

#include <riffle/types.hpp>

namespace riffle::detail {

using PerAxis = std::array<Index, max_rank>;

/// A `Box` that allocates nothing.
struct Cells {
  Index extent(int axis) const { return end[axis] - begin[axis]; }

  bool empty() const {
    for (int axis = 0; axis < axes; ++axis) {
      if (extent(axis) <= 0) return true;
    }
    return false;
  }

  Cells within(const Cells& other) const {
    Cells shared = *this;
    for (int axis = 0; axis < axes; ++axis) {
      shared.begin[axis] = std::max(begin[axis], other.begin[axis]);
      shared.end[axis] = std::min(end[axis], other.end[axis]);
    }
    return shared;
  }

  Cells moved_by(const PerAxis& distance) const {
    Cells moved = *this;
    for (int axis = 0; axis < axes; ++axis) {
      moved.begin[axis] += distance[axis];
      moved.end[axis] += distance[axis];
    }
    return moved;
  }

  bool overlaps(const Cells& other) const {
    for (int axis = 0; axis < axes; ++axis) {
      if (std::max(begin[axis], other.begin[axis]) >= std::min(end[axis], other.end[axis])) {
        return false;
      }
    }
    return true;
  }

  /// Calls `visit(cell)` for each cell, with the last axis fastest.
  template <class Visitor>
  void for_each(const Visitor& visit) const {
    if (empty()) return;
    PerAxis cell = begin;
    for (int axis = 0; axis >= 0;) {
      visit(cell);
      for (axis = axes - 1; axis >= 0 && ++cell[axis] == end[axis]; --axis) {
        cell[axis] = begin[axis];
      }
    }
  }

  int axes = 0;
  PerAxis begin{};
  PerAxis end{};
};

}  // namespace riffle::detail
