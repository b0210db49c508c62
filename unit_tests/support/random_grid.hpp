#pragma once

#include <optional>

#include <riffle/grid.hpp>

#include "unit_tests/support/dense.hpp"

namespace riffle::test {

/// A random grid, and the same as plain lists, which answer every question by searching.
class RandomGrid {
 public:
  /// For a grid of 1 to 4 axes.
  static Shape random_extents(Random& random);
  /// Regular or not, with empty boxes, holes, and halos that may be wider than the grid.
  RandomGrid(Random& random, Shape whole, int ranks);

  /// What a place in a rank's tensors holds.
  struct Meaning {
    int ghost_axes;  ///< How many of its axes lie outside the rank's box.
    /// The cell that it stands for and its owner, unless it is past an open edge or over a hole.
    int owner;
    Shape cell;
  };

  int axes() const { return static_cast<int>(extents.size()); }
  /// -1 in a hole.
  int owner(const Shape& cell) const;
  Shape local_extents(int rank) const;
  /// One for each place in a rank's tensors, in row-major order.
  std::vector<Meaning> meanings(int rank) const;
  /// The row-major place of a cell in its owner's tensors, and in the whole.
  Index local_place(const Shape& cell) const;
  Index whole_place(const Shape& cell) const;

  Grid grid() const;

  Shape extents;
  Shape halo;
  Shape periodic;
  std::vector<Box> boxes;

 private:
  std::optional<Shape> ranks_per_axis_;
};

}  // namespace riffle::test
