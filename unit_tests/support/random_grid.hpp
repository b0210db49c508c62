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
  /// Regular or not, with empty boxes, holes, and halos that may be wider than the grid. With
  /// `plain`, each rank has one box, and fields have a point for each cell and an even halo.
  RandomGrid(Random& random, Shape whole, int ranks, bool plain = false);

  /// The same boxes, with any other kind of field on them.
  RandomGrid with_other_fields(Random& random) const;
  /// Gives it the whole array that another grid has.
  void match(const RandomGrid& other);

  /// A point of a box, counted as the cells of the whole grid are. It may lie past the edges.
  struct Point {
    int box;
    Shape at;
  };

  int axes() const { return static_cast<int>(extents.size()); }
  /// -1 in a hole.
  int box_of(const Shape& cell) const;
  std::vector<int> boxes_of(int rank) const;
  /// On the grid's axes.
  Shape local_extents(int rank) const;
  Shape whole_extents() const;
  /// All that a rank's fields hold.
  std::vector<Point> points(int rank) const;
  std::vector<Point> points_of_box(int number) const;
  /// The box of the first cell that a point touches, and where that box has the point.
  std::optional<Point> owner_of(const Shape& at, unsigned prefers_below = 0,
                                bool wraps = true) const;
  bool is_own(const Point& point) const;
  /// The point that a halo call links a ghost with, if it does.
  std::optional<Point> original_of(const Point& ghost, Stencil stencil) const;
  /// The point from which an own point of another grid's box gets its value, if any.
  std::optional<Point> source_of(const Shape& at, const Box& box) const;
  /// Its index on the axis of the boxes, if there is one, and on the grid's axes.
  Shape index_of(const Point& point) const;

  Grid grid() const;

  Shape extents;
  Shape below;
  Shape above;
  std::optional<std::array<Shape, 2>> depth;  ///< Below and above.
  Shape periodic;
  Shape staggered;
  bool kept = false;
  int leading = 0;
  int along = -1;
  std::optional<Shape> after;
  std::vector<Box> boxes;
  std::vector<int> owners;
  bool has_box_axis = false;

 private:
  void choose_fields(Random& random, bool plain);

  std::optional<Shape> ranks_per_axis_;
  bool lines_up_ = false;
};

}  // namespace riffle::test
