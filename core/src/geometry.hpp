#pragma once

#include <cmath>
#include <vector>

#include <riffle/domain.hpp>

#include "core/src/even_cut.hpp"

// What a `Domain` knows, in a form that kernels can take as a parameter.
namespace riffle::detail {

/// One axis of a domain.
struct Ruler {
  RIFFLE_DETAIL_ANYWHERE double period() const { return high - low; }

  /// The image of a finite number in [low, high), as one that its type can hold.
  RIFFLE_DETAIL_ANYWHERE double wrapped(double x, bool is_float) const {
    if (!is_periodic || (x >= low && x < high)) return x;
    double rest = x - low;
    // Within a period of the domain, a subtraction gives exactly what `fmod` would.
    if (rest >= period()) rest -= period();
    if (fabs(rest) >= period()) rest = fmod(x - low, period());
    double image = low + (rest < 0 ? rest + period() : rest);
    if (is_float) image = static_cast<float>(image);
    // Rounding can land on `high`, which is the same place as `low`, or just below that.
    if (image >= low && image < high) return image;
    return is_float ? lowest_float : low;
  }

  /// About what rounding can change a position by.
  RIFFLE_DETAIL_ANYWHERE double last_digit(bool is_float) const {
    return fmax(fabs(low), fabs(high)) * (is_float ? 0x1p-25 : 0x1p-52);
  }

  /// A negative zero for none, since adding that changes no bit of any number.
  RIFFLE_DETAIL_ANYWHERE double shift_by(Index periods) const {
    return periods == 0 ? -0.0 : static_cast<double>(periods) * period();
  }

  /// What to add to `x` for its image that many periods on. Rounding could leave the image of a
  /// number in [low, high) just inside that range, where it would pass for a particle of its own.
  RIFFLE_DETAIL_ANYWHERE double shift_of(double x, Index periods, bool is_float) const {
    const auto is_inside = [&](double y) {
      if (is_float) y = static_cast<float>(y);
      return y >= low && y < high;
    };
    double shift = shift_by(periods);
    if (periods == 0 || x < low || x >= high) return shift;
    while (is_inside(x + shift)) shift += (periods > 0 ? 2 : -2) * last_digit(is_float);
    return shift;
  }

  double low;
  double high;
  Index cells;
  Index first_edge;    ///< Where its edges start in `Geometry::edges`.
  float lowest_float;  ///< The least that is not below `low`.
  bool is_periodic;
};

/// A kernel's own number for each axis. HIP's compiler puts an array in scratch memory if its index
/// is not a constant, but keeps a vector in registers.
#ifdef __HIP_DEVICE_COMPILE__
template <class T>
using AxisNumbers __attribute__((ext_vector_type(max_rank))) = T;
#else
template <class T>
using AxisNumbers = T[max_rank];
#endif

/// A box of cells, from the first up to and including the last on each axis.
struct CellRange {
  AxisNumbers<Index> first;
  AxisNumbers<Index> last;
};

/// The points from `low` up to `high` on every axis.
struct Bounds {
  double low[max_rank];
  double high[max_rank];
};

struct Geometry {
  /// Where a cell begins. This is the definition, and all else is made to agree with it.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE double edge(int axis, Index cell, At at) const {
    const Ruler& ruler = rulers[axis];
    if (edges != nullptr) return at(edges + ruler.first_edge + cell);
    if (cell == ruler.cells) return ruler.high;
    return ruler.low +
           ruler.period() * static_cast<double>(cell) / static_cast<double>(ruler.cells);
  }

  /// The nearest cell to any number.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index cell_of(int axis, double x, At at) const {
    const Ruler& ruler = rulers[axis];
    if (x <= ruler.low || ruler.cells == 1) return 0;
    if (x >= ruler.high) return ruler.cells - 1;
    Index cell = 0;
    if (edges != nullptr) {
      for (Index left = ruler.cells; left > 1; left -= left / 2) {
        if (edge(axis, cell + left / 2, at) <= x) cell += left / 2;
      }
      return cell;
    }
    cell = static_cast<Index>((x - ruler.low) / ruler.period() * static_cast<double>(ruler.cells));
    while (x < edge(axis, cell, at)) --cell;
    while (x >= edge(axis, cell + 1, at)) ++cell;
    return cell;
  }

  /// Calls `visit(rank)` for each rank that holds some of the cells.
  template <class At, class Visitor>
  RIFFLE_DETAIL_ANYWHERE void for_each_holder(const CellRange& range, At at,
                                              const Visitor& visit) const {
    if (nodes == 0) return for_each_block(range, visit);
    for (Index number = 0; number < nodes;) {
      const Index* const node = tree + number * node_size();
      bool overlaps = true;
      for (int axis = 0; axis < axes; ++axis) {
        overlaps = overlaps && at(node + axis) <= range.last[axis] &&
                   at(node + axes + axis) > range.first[axis];
      }
      if (const Index rank = at(node + 2 * axes); overlaps && rank >= 0) visit(rank);
      number = overlaps ? number + 1 : at(node + 2 * axes + 1);
    }
  }

  /// For a point in a hole, and so for a grid with a tree. Of equals, it takes the lowest rank.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index nearest_holder(const AxisNumbers<double>& point, At at) const {
    Index nearest = -1;
    double least = 0;
    for (const Index* node = tree; node != tree + nodes * node_size(); node += node_size()) {
      const Index rank = at(node + 2 * axes);
      if (rank < 0) continue;
      double squares = 0;
      for (int axis = 0; axis < axes; ++axis) {
        const Ruler& ruler = rulers[axis];
        const double begin = edge(axis, at(node + axis), at);
        const double end = edge(axis, at(node + axes + axis), at);
        double gap = fmax(fmax(begin - point[axis], point[axis] - end), 0.0);
        if (ruler.is_periodic) gap = fmin(gap, ruler.period() - (end - begin) - gap);
        squares += gap * gap;
      }
      if (nearest < 0 || squares < least || (squares == least && rank < nearest)) {
        nearest = rank;
        least = squares;
      }
    }
    return nearest;
  }

  RIFFLE_DETAIL_ANYWHERE Index node_size() const { return 2 * axes + 2; }

  template <class Visitor>
  RIFFLE_DETAIL_ANYWHERE void for_each_block(const CellRange& range, const Visitor& visit) const {
    CellRange blocks;
    Index count = 1;
    for (int axis = 0; axis < axes; ++axis) {
      const EvenCut cut{rulers[axis].cells, ranks_per_axis[axis]};
      const bool is_cut = cut.parts > 1;
      blocks.first[axis] = is_cut ? cut.part_of(range.first[axis]) : 0;
      blocks.last[axis] = is_cut ? cut.part_of(range.last[axis]) : 0;
      count *= blocks.last[axis] - blocks.first[axis] + 1;
    }
    for (Index number = 0; number < count; ++number) {
      Index rank = 0;
      for (Index axis = 0, rest = number; axis < axes; ++axis) {
        const Index width = blocks.last[axis] - blocks.first[axis] + 1;
        rank = rank * ranks_per_axis[axis] + blocks.first[axis] + (width > 1 ? rest % width : 0);
        if (width > 1) rest /= width;
      }
      visit(rank);
    }
  }

  int axes;
  Ruler rulers[max_rank];
  /// A grid of blocks has these, and any other has the nodes of `Partition::tree`.
  Index ranks_per_axis[max_rank];
  const Index* tree;
  Index nodes;
  const double* edges;  ///< Those of each axis in turn, or null if the cells are equal.
};

struct DomainState {
  Bounds box(int rank) const;
  /// The points that a rank owns, which go on without end where its box is at an open edge.
  Bounds reach(int rank) const;

  Grid grid;
  std::vector<Index> tree;
  std::vector<double> edges;
  Geometry geometry;  ///< It points to these two, of which a device needs copies.
  std::uint64_t fingerprint;
};

/// The domain of the boxes whose corners follow each other in `corners`, each low and then high.
Domain domain_of_boxes(const std::vector<double>& corners, int axes);

}  // namespace riffle::detail
