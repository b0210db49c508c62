#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <riffle/domain.hpp>

#include "core/src/even_cut.hpp"

// What a `Domain` knows, in a form that kernels can take as a parameter.
namespace riffle::detail {

/// On one axis, the periods by which a ghost lies from its particle.
using Image = std::int32_t;

/// Rounding could leave the next image of a number in [low, high) just inside that range, where it
/// would pass for a particle of its own. These stand for one period and a few last digits.
inline constexpr Image nudged_double = 1 << 30;
inline constexpr Image nudged_float = nudged_double + 1;

/// One axis of a domain.
struct Ruler {
  RIFFLE_DETAIL_ANYWHERE double period() const { return high - low; }
  RIFFLE_DETAIL_ANYWHERE bool contains(double x) const { return x >= low && x < high; }

  /// The image of a finite number in [low, high), as one that its type can hold.
  RIFFLE_DETAIL_ANYWHERE double wrapped(double x, bool is_float) const {
    if (!is_periodic || contains(x)) return x;
    double rest = x - low;
    // Within a period of the domain, a subtraction gives exactly what `fmod` would.
    if (rest >= period()) rest -= period();
    if (fabs(rest) >= period()) rest = fmod(x - low, period());
    double image = low + (rest < 0 ? rest + period() : rest);
    if (is_float) image = static_cast<float>(image);
    // Rounding can land on `high`, which is the same place as `low`, or just below that.
    if (contains(image)) return image;
    return is_float ? lowest_float : low;
  }

  /// About what rounding can change a position by.
  RIFFLE_DETAIL_ANYWHERE double last_digit(bool is_float) const {
    return fmax(fabs(low), fabs(high)) * (is_float ? 0x1p-25 : 0x1p-52);
  }

  /// The same where tilting has added `lean` to the number: what is left then lies in [low, high).
  RIFFLE_DETAIL_ANYWHERE double wrapped(double x, double lean, bool is_float) const {
    const auto rounded = [&](double y) { return is_float ? static_cast<float>(y) : y; };
    if (!is_periodic || contains(rounded(x) - lean)) return rounded(x);
    double image = rounded(wrapped(x - lean, false) + lean);
    double step = last_digit(is_float) + fabs(lean) * (is_float ? 0x1p-25 : 0x1p-52);
    while (!contains(image - lean) && step < period()) {
      image = rounded(image + (image - lean < low ? step : -step));
      step *= 2;
    }
    return image;
  }

  /// A negative zero for none, since adding that changes no bit of any number.
  template <class Integer>
  RIFFLE_DETAIL_ANYWHERE double shift_by(Integer periods) const {
    return -(static_cast<double>(-periods) * period());
  }

  RIFFLE_DETAIL_ANYWHERE Image image_of(double x, Index periods, bool is_float) const {
    const double shifted = x + shift_by(periods);
    if (periods == 0 || !contains(x) || !contains(is_float ? static_cast<float>(shifted) : shifted))
      return static_cast<Image>(periods);
    return (periods > 0 ? 1 : -1) * (is_float ? nudged_float : nudged_double);
  }

  RIFFLE_DETAIL_ANYWHERE static Image periods_of(Image image) {
    return image >= nudged_double ? 1 : image <= -nudged_double ? -1 : image;
  }

  RIFFLE_DETAIL_ANYWHERE double shift_of(Image image) const {
    if (periods_of(image) == image) return shift_by(image);
    const double length =
        period() + 4 * last_digit(image == nudged_float || image == -nudged_float);
    return image > 0 ? length : -length;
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

/// How a cell of two or three axes leans. Its edges are (Lx, 0, 0), (xy, Ly, 0) and (xz, yz, Lz).
struct Tilt {
  double xy;
  double xz;
  double yz;

  /// How much so many of the second and the third edge add to a coordinate.
  RIFFLE_DETAIL_ANYWHERE double added_to(int axis, double second, double third) const {
    // An open axis may have infinite coordinates.
    const auto times = [](double factor, double x) { return factor == 0 ? 0 : factor * x; };
    return axis == 0 ? times(xy, second) + times(xz, third) : axis == 1 ? times(yz, third) : 0;
  }
};

/// The boxes are cut before tilting, so all that finds cells and ranks takes untilted points.
struct Geometry {
  /// What tilting has added to a coordinate of a point whose Cartesian y and z are given.
  RIFFLE_DETAIL_ANYWHERE double lean(int axis, double y, double z) const {
    return slopes.added_to(axis, y - rulers[1].low, z - rulers[2].low);
  }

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

  /// Calls `visit(rank)` once for each rank that holds some of the cells.
  template <class At, class Visitor>
  RIFFLE_DETAIL_ANYWHERE void for_each_holder(const CellRange& range, At at,
                                              const Visitor& visit) const {
    if (nodes == 0) return for_each_block(range, visit);
    for (Index box = next_box(range, 0, at); box < nodes; box = next_box(range, box + 1, at)) {
      Index first = has_box_axis ? next_box(range, 0, at) : box;
      while (holder_of(first, at) != holder_of(box, at)) first = next_box(range, first + 1, at);
      if (first == box) visit(holder_of(box, at));
    }
  }

  /// The first node from `number` on that is a box with some of the cells, or else `nodes`.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index next_box(const CellRange& range, Index number, At at) const {
    while (number < nodes) {
      const Index* const node = tree + number * node_size();
      bool overlaps = true;
      for (int axis = 0; axis < axes; ++axis) {
        overlaps = overlaps && at(node + axis) <= range.last[axis] &&
                   at(node + axes + axis) > range.first[axis];
      }
      if (overlaps && holder_of(number, at) >= 0) break;
      number = overlaps ? number + 1 : at(node + 2 * axes + 1);
    }
    return number;
  }

  template <class At>
  RIFFLE_DETAIL_ANYWHERE Index holder_of(Index node, At at) const {
    return at(tree + node * node_size() + 2 * axes);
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
  bool has_box_axis;    ///< Whether a rank may have several boxes.
  bool is_tilted;
  Tilt tilt;
  Tilt slopes;  ///< The same for each unit of a point's Cartesian y and z.
};

struct DomainState {
  /// Boxes are named by their number in the partition.
  Bounds box(int number) const;
  /// The points that a box owns, which go on without end where it is at an open edge.
  Bounds reach(int number) const;
  /// The same of a rank's largest box. It is empty if the rank has none.
  Bounds home(int rank) const;
  /// On each axis, how far an untilted point moves when its particle goes that far at right angles
  /// to the faces.
  std::array<double, max_rank> across_faces(double distance) const;

  Grid grid;
  std::shared_ptr<const std::vector<Index>> tree;
  std::vector<double> edges;
  Geometry geometry;  ///< It points to these two, of which a device needs copies.
  std::uint64_t fingerprint;
};

/// The domain of the boxes whose corners follow each other in `corners`, each low and then high.
Domain domain_of_boxes(const std::vector<double>& corners, int axes);

}  // namespace riffle::detail
