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

  /// Where a cell begins. This is the definition, and all else is made to agree with it.
  RIFFLE_DETAIL_ANYWHERE double edge(Index cell) const {
    if (cell == cells) return high;
    return low + period() * static_cast<double>(cell) / static_cast<double>(cells);
  }

  /// The nearest cell to any number.
  RIFFLE_DETAIL_ANYWHERE Index cell_of(double x) const {
    if (x <= low) return 0;
    if (x >= high) return cells - 1;
    auto cell = static_cast<Index>((x - low) / period() * static_cast<double>(cells));
    while (x < edge(cell)) --cell;
    while (x >= edge(cell + 1)) ++cell;
    return cell;
  }

  /// The image of a finite number in [low, high), as one that its type can hold.
  RIFFLE_DETAIL_ANYWHERE double wrapped(double x, bool is_float) const {
    if (!is_periodic || (x >= low && x < high)) return x;
    const double rest = fmod(x - low, period());
    double image = low + (rest < 0 ? rest + period() : rest);
    if (is_float) image = static_cast<float>(image);
    // Rounding can land on `high`, which is the same place as `low`, or just below that.
    if (image >= low && image < high) return image;
    return is_float ? lowest_float : low;
  }

  /// What to add to `x` for its image that many periods on. Rounding could leave the image of a
  /// number in [low, high) just inside that range, where it would pass for a particle of its own.
  RIFFLE_DETAIL_ANYWHERE double shift_of(double x, Index periods, bool is_float) const {
    const auto is_inside = [&](double y) {
      if (is_float) y = static_cast<float>(y);
      return y >= low && y < high;
    };
    double shift = static_cast<double>(periods) * period();
    if (periods == 0 || x < low || x >= high) return shift;
    const double last_digit = fmax(fabs(low), fabs(high)) * (is_float ? 0x1p-25 : 0x1p-52);
    while (is_inside(x + shift)) shift += periods > 0 ? 2 * last_digit : -2 * last_digit;
    return shift;
  }

  double low;
  double high;
  Index cells;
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

struct Geometry {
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
        const double begin = ruler.edge(at(node + axis));
        const double end = ruler.edge(at(node + axes + axis));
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
};

struct DomainState {
  Grid grid;
  Geometry geometry;  ///< Without the address of the tree, which each memory has its own copy of.
  std::vector<Index> tree;
  std::uint64_t fingerprint;
};

}  // namespace riffle::detail
