#include "unit_tests/support/random_domain.hpp"

#include <algorithm>
#include <cmath>
#include <set>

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
    : has_box_axis_(random.one_in(4)),
      grid_(grid_with_cells(random, has_box_axis_ ? ranks + 3 : ranks)),
      lists_edges_(random.one_in(3)) {
  for (int box = 0; box < static_cast<int>(grid_.boxes.size()); ++box)
    owners_.push_back(has_box_axis_ ? random.below(ranks) : box);
  const bool is_tilted = axes() <= 3 && random.one_in(2);
  for (int b = 1; is_tilted && b < axes(); ++b) {
    for (int a = 0; a < b; ++a) leans_.at(a).at(b) = static_cast<double>(random.between(-5, 5)) / 4;
  }
}

RandomDomain::Point RandomDomain::tilted(Point point) const {
  for (int a = 0; a < axes() && axes() <= 3; ++a) {
    for (int b = a + 1; b < axes(); ++b) point[a] += leans_.at(a).at(b) * (point[b] - edge(0));
  }
  return point;
}

RandomDomain::Point RandomDomain::untilted(Point point) const {
  for (int a = axes() - 1; a >= 0 && axes() <= 3; --a) {
    for (int b = a + 1; b < axes(); ++b) point[a] -= leans_.at(a).at(b) * (point[b] - edge(0));
  }
  return point;
}

// A cell of unit sides has a volume of 1, so the area of a face is one over its distance from the
// opposite one.
double RandomDomain::along(int axis, double distance) const {
  if (axes() > 3) return distance;
  const auto edge_of = [&](int b, int a) {
    return a % 3 == b % 3 ? 1 : leans_.at(a % 3).at(b % 3);
  };
  double squares = 0;
  for (int a = 0; a < 3; ++a) {
    squares += std::pow(edge_of(axis + 1, a + 1) * edge_of(axis + 2, a + 2) -
                            edge_of(axis + 1, a + 2) * edge_of(axis + 2, a + 1),
                        2);
  }
  return distance * std::sqrt(squares);
}

RandomDomain::Point RandomDomain::periods_between(const Point& from, const Point& to) const {
  Point periods = untilted(to);
  for (int a = 0; a < axes(); ++a) periods[a] = (periods[a] - untilted(from)[a]) / period(a);
  return periods;
}

RandomDomain::Point RandomDomain::random_point(Random& random, int rank) const {
  std::vector<Box> own;
  for (int box = 0; box < static_cast<int>(owners_.size()); ++box) {
    if (owners_[box] == rank && holds_cells(grid_, box)) own.push_back(grid_.boxes[box]);
  }
  const bool strays = random.one_in(3) || own.empty();
  const Index margin = strays && random.one_in(2) ? 2 : 0;
  const int box = strays ? 0 : random.below(static_cast<int>(own.size()));
  Point point(axes());
  for (int a = 0; a < axes(); ++a) {
    const Index begin = strays ? -margin * grid_.extents[a] : own[box].begin[a];
    const Index end = strays ? (margin + 1) * grid_.extents[a] : own[box].end[a];
    point[a] = edge(0) + static_cast<double>(random.between(4 * begin, 4 * end)) / 8;
  }
  return tilted(point);
}

double RandomDomain::random_cutoff(Random& random) const {
  return static_cast<double>(random.between(0, axes() > 2 ? 3 : axes() > 1 ? 10 : 40)) / 8;
}

RandomDomain::Point RandomDomain::in_first_period(Point point) const {
  for (int a = 0; a < axes(); ++a) {
    if (grid_.periodic[a] != 0)
      point[a] -= std::floor((point[a] - edge(0)) / period(a)) * period(a);
  }
  return point;
}

RandomDomain::Point RandomDomain::wrapped(Point point) const {
  return tilted(in_first_period(untilted(std::move(point))));
}

bool RandomDomain::is_inside(int rank, const Point& point, double margin) const {
  const Point x = untilted(point);
  for (int number = 0; number < static_cast<int>(owners_.size()); ++number) {
    const Box& box = grid_.boxes[number];
    bool is_in = owners_[number] == rank && holds_cells(grid_, number);
    for (int a = 0; a < axes() && is_in; ++a) {
      is_in = x[a] >= edge(box.begin[a]) - along(a, margin) &&
              x[a] < edge(box.end[a]) + along(a, margin);
    }
    if (is_in) return true;
  }
  return false;
}

int RandomDomain::owner(Point point) const {
  point = in_first_period(untilted(point));
  Shape cell(axes());
  for (int a = 0; a < axes(); ++a) {
    while (cell[a] + 1 < grid_.extents[a] && edge(cell[a] + 1) <= point[a]) ++cell[a];
  }
  int nearest = grid_.box_of(cell);
  if (nearest >= 0) return owners_[nearest];
  double least = HUGE_VAL;
  for (int number = 0; number < static_cast<int>(grid_.boxes.size()); ++number) {
    if (!holds_cells(grid_, number)) continue;
    double squares = 0;
    for (int a = 0; a < axes(); ++a) {
      double gap = HUGE_VAL;
      for (Index k = -grid_.periodic[a]; k <= grid_.periodic[a]; ++k) {
        const double x = point[a] + static_cast<double>(k) * period(a);
        const Box& box = grid_.boxes[number];
        gap = std::min(gap, std::abs(x - std::clamp(x, edge(box.begin[a]), edge(box.end[a]))));
      }
      squares += gap * gap;
    }
    std::tie(least, nearest) =
        std::min(std::pair(least, nearest), std::pair(squares, owners_[number]));
  }
  return nearest;
}

std::vector<RandomDomain::Point> RandomDomain::images_near_box(int number, const Point& point,
                                                               double cutoff) const {
  if (!holds_cells(grid_, number)) return {};
  const Box& box = grid_.boxes[number];
  std::vector<Point> images(1);
  for (int a = 0; a < axes(); ++a) {
    std::vector<Point> longer;
    for (const Point& image : images) {
      for (Index k = -20 * grid_.periodic[a]; k <= 20 * grid_.periodic[a]; ++k) {
        const double x = point[a] + static_cast<double>(k) * period(a);
        const bool is_open = grid_.periodic[a] == 0;
        if (x < edge(box.begin[a]) - along(a, cutoff) && !(is_open && box.begin[a] == 0)) continue;
        if (x >= edge(box.end[a]) + along(a, cutoff) &&
            !(is_open && box.end[a] == grid_.extents[a]))
          continue;
        longer.emplace_back(image).push_back(x);
      }
    }
    images = longer;
  }
  return images;
}

std::vector<RandomDomain::Point> RandomDomain::images_near(int rank, const Point& point,
                                                           double cutoff) const {
  std::set<Point> found;
  for (int number = 0; number < static_cast<int>(owners_.size()); ++number) {
    if (owners_[number] != rank) continue;
    for (const Point& image : images_near_box(number, untilted(point), cutoff)) found.insert(image);
  }
  std::vector<Point> images;
  images.reserve(found.size());
  for (const Point& image : found) images.push_back(tilted(image));
  return images;
}

Domain RandomDomain::domain() const {
  const Grid grid =
      has_box_axis_ ? Grid::from_boxes(grid_.extents, grid_.boxes, owners_).periodic(grid_.periodic)
                    : grid_.grid();
  Point high(axes());
  std::vector<Point> edges(axes());
  Point tilt;
  for (int a = 0; a < axes(); ++a) {
    high[a] = edge(grid_.extents[a]);
    for (Index cell = 0; cell <= grid_.extents[a]; ++cell) edges[a].push_back(edge(cell));
    for (int b = a + 1; b < axes() && axes() <= 3; ++b)
      tilt.push_back(leans_.at(a).at(b) * period(b));
  }
  const Domain upright =
      lists_edges_ ? Domain::from_edges(grid, edges) : Domain(grid, Point(axes(), edge(0)), high);
  return tilt.empty() ? upright : upright.tilted(tilt);
}

}  // namespace riffle::test
