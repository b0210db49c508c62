#include "unit_tests/support/random_domain.hpp"

#include <algorithm>
#include <cmath>

namespace riffle::test {
namespace {

bool holds_cells(const RandomGrid& grid, int rank) { return product(grid.local_extents(rank)) > 0; }

RandomGrid grid_with_cells(Random& random, int ranks) {
  for (;;) {
    RandomGrid grid(random, RandomGrid::random_extents(random), ranks, true);
    for (int rank = 0; rank < ranks; ++rank) {
      if (holds_cells(grid, rank)) return grid;
    }
  }
}

}  // namespace

RandomDomain::RandomDomain(Random& random, int ranks)
    : grid_(grid_with_cells(random, ranks)), lists_edges_(random.one_in(3)) {}

RandomDomain::Point RandomDomain::random_point(Random& random, int rank) const {
  const bool strays = random.one_in(3) || !holds_cells(grid_, rank);
  const Index margin = strays && random.one_in(2) ? 2 : 0;
  Point point(axes());
  for (int a = 0; a < axes(); ++a) {
    const Index begin = strays ? -margin * grid_.extents[a] : grid_.boxes[rank].begin[a];
    const Index end = strays ? (margin + 1) * grid_.extents[a] : grid_.boxes[rank].end[a];
    point[a] = edge(0) + static_cast<double>(random.between(4 * begin, 4 * end)) / 8;
  }
  return point;
}

double RandomDomain::random_cutoff(Random& random) const {
  return static_cast<double>(random.between(0, axes() > 2 ? 3 : axes() > 1 ? 10 : 40)) / 8;
}

RandomDomain::Point RandomDomain::wrapped(Point point) const {
  for (int a = 0; a < axes(); ++a) {
    if (grid_.periodic[a] != 0)
      point[a] -= std::floor((point[a] - edge(0)) / period(a)) * period(a);
  }
  return point;
}

bool RandomDomain::is_inside(int rank, const Point& point, double margin) const {
  for (int a = 0; a < axes() && holds_cells(grid_, rank); ++a) {
    const Box& box = grid_.boxes[rank];
    if (point[a] < edge(box.begin[a]) - margin || point[a] >= edge(box.end[a]) + margin)
      return false;
  }
  return holds_cells(grid_, rank);
}

int RandomDomain::owner(Point point) const {
  point = wrapped(point);
  Shape cell(axes());
  for (int a = 0; a < axes(); ++a) {
    while (cell[a] + 1 < grid_.extents[a] && edge(cell[a] + 1) <= point[a]) ++cell[a];
  }
  int nearest = grid_.box_of(cell);
  if (nearest >= 0) return nearest;
  double least = HUGE_VAL;
  for (int rank = 0; rank < static_cast<int>(grid_.boxes.size()); ++rank) {
    if (!holds_cells(grid_, rank)) continue;
    double squares = 0;
    for (int a = 0; a < axes(); ++a) {
      double gap = HUGE_VAL;
      for (Index k = -grid_.periodic[a]; k <= grid_.periodic[a]; ++k) {
        const double x = point[a] + static_cast<double>(k) * period(a);
        const Box& box = grid_.boxes[rank];
        gap = std::min(gap, std::abs(x - std::clamp(x, edge(box.begin[a]), edge(box.end[a]))));
      }
      squares += gap * gap;
    }
    if (squares < least) std::tie(least, nearest) = std::pair(squares, rank);
  }
  return nearest;
}

std::vector<RandomDomain::Point> RandomDomain::images_near(int rank, const Point& point,
                                                           double cutoff) const {
  if (!holds_cells(grid_, rank)) return {};
  const Box& box = grid_.boxes[rank];
  std::vector<Point> images(1);
  for (int a = 0; a < axes(); ++a) {
    std::vector<Point> longer;
    for (const Point& image : images) {
      for (Index k = -20 * grid_.periodic[a]; k <= 20 * grid_.periodic[a]; ++k) {
        const double x = point[a] + static_cast<double>(k) * period(a);
        const bool is_open = grid_.periodic[a] == 0;
        if (x < edge(box.begin[a]) - cutoff && !(is_open && box.begin[a] == 0)) continue;
        if (x >= edge(box.end[a]) + cutoff && !(is_open && box.end[a] == grid_.extents[a]))
          continue;
        longer.emplace_back(image).push_back(x);
      }
    }
    images = longer;
  }
  return images;
}

Domain RandomDomain::domain() const {
  Point high(axes());
  for (int a = 0; a < axes(); ++a) high[a] = edge(grid_.extents[a]);
  if (!lists_edges_) return {grid_.grid(), Point(axes(), edge(0)), high};
  std::vector<Point> edges(axes());
  for (int a = 0; a < axes(); ++a) {
    for (Index cell = 0; cell <= grid_.extents[a]; ++cell) edges[a].push_back(edge(cell));
  }
  return Domain::from_edges(grid_.grid(), edges);
}

}  // namespace riffle::test
