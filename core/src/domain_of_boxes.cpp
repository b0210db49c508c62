// Boxes with any real corners become boxes of a grid, whose edges are all of those corners.
#include <algorithm>
#include <iomanip>
#include <limits>

#include "core/src/arithmetic.hpp"
#include "core/src/geometry.hpp"
#include "core/src/grid/state.hpp"

namespace riffle::detail {
namespace {

/// The corners of all ranks' boxes.
struct Corners {
  Index ranks() const { return size_of(numbers) / (2 * Index{axes}); }
  double low(Index rank, int axis) const { return numbers[2 * rank * axes + axis]; }
  double high(Index rank, int axis) const { return numbers[(2 * rank + 1) * axes + axis]; }
  bool is_empty(Index rank) const {
    for (int axis = 0; axis < axes; ++axis) {
      if (low(rank, axis) == high(rank, axis)) return true;
    }
    return false;
  }
  /// As in "rank 1, from (0, 0.5) to (1, 1)".
  std::string in_words(Index rank) const {
    std::array<std::string, 2> ends;
    for (int axis = 0; axis < axes; ++axis) {
      ends[0] += text(axis > 0 ? ", " : "", std::setprecision(15), low(rank, axis));
      ends[1] += text(axis > 0 ? ", " : "", std::setprecision(15), high(rank, axis));
    }
    return text("rank ", rank, ", from (", ends[0], ") to (", ends[1], ')');
  }

  const std::vector<double>& numbers;
  int axes;
};

bool fits_a_float(double x) {
  return std::abs(x) <= std::numeric_limits<float>::max() && static_cast<float>(x) == x;
}

/// The corners on one axis, where any that lie within rounding of a lower one count as that one.
/// Rounding is a few last digits of a float, or some thousands of a double, and never a visible
/// part of a box.
std::vector<double> edges_along(int axis, const Corners& corners) {
  std::vector<double> all;
  double thinnest = HUGE_VAL;
  for (Index rank = 0; rank < corners.ranks(); ++rank) {
    if (corners.is_empty(rank)) continue;
    all.insert(all.end(), {corners.low(rank, axis), corners.high(rank, axis)});
    thinnest = std::min(thinnest, corners.high(rank, axis) - corners.low(rank, axis));
  }
  if (all.empty()) reject("the box of every rank is empty");
  std::sort(all.begin(), all.end());
  const double magnitude = std::max(std::abs(all.front()), std::abs(all.back()));
  const bool are_floats = std::all_of(all.begin(), all.end(), fits_a_float);
  const double rounding = std::min(magnitude * (are_floats ? 0x1p-21 : 0x1p-40), thinnest / 1024);
  std::vector<double> edges{all.front()};
  for (const double x : all) {
    if (x - edges.back() > rounding) edges.push_back(x);
  }
  return edges;
}

Index edge_number(const std::vector<double>& edges, double corner) {
  return std::upper_bound(edges.begin(), edges.end(), corner) - edges.begin() - 1;
}

}  // namespace

Domain domain_of_boxes(const std::vector<double>& numbers, int axes) {
  const Corners corners{numbers, axes};
  std::vector<std::vector<double>> edges(axes);
  std::vector<Index> extents(axes);
  std::vector<Box> boxes(corners.ranks());
  for (int axis = 0; axis < axes; ++axis) {
    edges[axis] = edges_along(axis, corners);
    extents[axis] = size_of(edges[axis]) - 1;
    for (Index rank = 0; rank < corners.ranks(); ++rank) {
      if (corners.is_empty(rank)) continue;
      boxes[rank].begin.push_back(edge_number(edges[axis], corners.low(rank, axis)));
      boxes[rank].end.push_back(edge_number(edges[axis], corners.high(rank, axis)));
    }
  }
  try {
    state_for_boxes(extents, boxes);
  } catch (const BoxesOverlap& overlap) {
    reject("the box of ", corners.in_words(overlap.first), ", overlaps that of ",
           corners.in_words(overlap.second), ", by more than rounding explains");
  }
  return Domain::from_edges(Grid::from_boxes(extents, boxes), edges);
}

}  // namespace riffle::detail
