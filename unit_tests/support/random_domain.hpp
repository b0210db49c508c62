#pragma once

#include <array>

#include <riffle/domain.hpp>

#include "unit_tests/support/random_grid.hpp"

namespace riffle::test {

/// A random domain, which answers every question by searching. It may be tilted, and may give a
/// rank several boxes. All its numbers are multiples of 1/32, so that particles often lie exactly
/// on a face, and `float` holds them.
class RandomDomain {
 public:
  using Point = std::vector<double>;

  RandomDomain(Random& random, int ranks);

  int axes() const { return grid_.axes(); }
  /// Most often in that rank's box, and now and then well outside the domain.
  Point random_point(Random& random, int rank) const;
  /// It may pass the period.
  double random_cutoff(Random& random) const;

  Point wrapped(Point point) const;
  bool is_inside(int rank, const Point& point, double margin) const;
  int owner(Point point) const;
  /// The images in a rank's grown boxes, in ascending order of their periods.
  std::vector<Point> images_near(int rank, const Point& point, double cutoff) const;

  Domain domain() const;
  /// By how many of each edge of the cell two images of one point differ.
  Point periods_between(const Point& from, const Point& to) const;

 private:
  static double edge(Index cell) { return -1.5 + 0.5 * static_cast<double>(cell); }
  double period(int axis) const { return edge(grid_.extents[axis]) - edge(0); }

  /// From the cell without its tilt to the one with it, and back.
  Point tilted(Point point) const;
  Point untilted(Point point) const;
  /// How far along an axis it is to a plane that lies at that distance from a face.
  double along(int axis, double distance) const;
  // These two take untilted points.
  Point in_first_period(Point point) const;
  std::vector<Point> images_near_box(int number, const Point& point, double cutoff) const;

  bool has_box_axis_;
  RandomGrid grid_;
  std::vector<int> owners_;
  std::array<std::array<double, 3>, 3>
      leans_{};  ///< What a step along the second axis adds to the first.
  bool lists_edges_;
};

}  // namespace riffle::test
