#pragma once

#include <riffle/domain.hpp>

#include "unit_tests/support/random_grid.hpp"

namespace riffle::test {

/// A random domain, which answers every question by searching. All its numbers are multiples of
/// 1/8, so that particles often lie exactly on a face, and `float` holds them.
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
  /// The images in a rank's grown box, in ascending order.
  std::vector<Point> images_near(int rank, const Point& point, double cutoff) const;

  Domain domain() const;

 private:
  static double edge(Index cell) { return -1.5 + 0.5 * static_cast<double>(cell); }
  double period(int axis) const { return edge(grid_.extents[axis]) - edge(0); }

  RandomGrid grid_;
  bool lists_edges_;
};

}  // namespace riffle::test
