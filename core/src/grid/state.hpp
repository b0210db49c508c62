#pragma once

#include <riffle/grid.hpp>

#include "core/src/grid/partition.hpp"

namespace riffle::detail {

/// What a `Grid` knows.
struct GridState {
  int axes() const { return whole.axes; }
  Cells box(int rank) const { return partition->box(rank); }
  /// The cells that a rank's tensors hold, ghosts included. They may pass the grid's edges.
  Cells stored(int rank) const;
  /// The ranks that hold some of `cells`, which lie in the grid, in ascending order.
  RecycledVector<int> holders(const Cells& cells) const;
  /// As `Grid::neighbours`. For a star, only those across a face.
  RecycledVector<int> neighbours(int rank, Stencil stencil) const;

  Cells whole;
  std::shared_ptr<const Partition> partition;
  PerAxis halo{};
  std::array<bool, max_rank> periodic{};
};

// Each of these checks what a user passed, and throws `InvalidArgument`.
Cells whole_of(const IndexList& extents);
Cells cells_of(const Box& box, int rank, const Cells& whole);

GridState state_for_boxes(const IndexList& extents, const std::vector<Box>& boxes);

}  // namespace riffle::detail
