#pragma once

#include <limits>

#include <riffle/grid.hpp>

#include "core/src/grid/partition.hpp"
#include "core/src/subject.hpp"

namespace riffle::detail {

/// What a `Grid` knows. Boxes are named by their number in the partition. Point i of an axis is
/// cell i, or on a staggered axis that cell's lower face.
struct GridState : Subject {
  static constexpr int all_axes = -1;
  static constexpr Index all_ghosts = std::numeric_limits<Index>::max();

  GridState(const Cells& all, std::shared_ptr<const Partition> boxes, bool many_on_a_rank = false)
      : whole(all), partition(std::move(boxes)), has_box_axis(many_on_a_rank) {}

  int axes() const { return whole.axes; }
  /// The axis of a field at which the grid's start.
  int first_axis() const { return (has_box_axis ? 1 : 0) + leading_axes; }
  Cells box(int number) const { return partition->box(number); }
  /// The points that a field holds of a box, ghosts included. They may pass the grid's edges.
  Cells stored(int number) const;
  /// Whether it is staggered and has holes, so that `ownership.hpp` must say whose a point is.
  bool has_points_at_holes() const {
    return staggered != PerAxis{} && partition->may_have_holes(whole);
  }
  /// The least box that holds all those points of a box that are no ghosts.
  Cells own_points(int number) const;
  /// The greatest extents of what is stored of a rank's boxes.
  PerAxis local_extents(int rank) const;
  /// How many ghosts halo calls move on each side of an axis.
  Index moved_below(int axis) const { return std::min(below[axis], depth_below[axis]); }
  Index moved_above(int axis) const { return std::min(above[axis], depth_above[axis]); }
  /// Whether a call along another axis takes along the ghosts of that one.
  bool carries(int axis) const { return (carried_axes >> axis & 1) != 0; }
  /// Makes it go along an axis, after all earlier ones.
  void go_along(int axis) {
    along = axis;
    carried_axes = (1U << axis) - 1;
  }

  /// The boxes that hold some of `cells`, which lie in the grid, in ascending order.
  RecycledVector<int> holders(const Cells& cells) const;
  /// Appends, in any order and perhaps twice, the boxes that have a periodic image in `cells`.
  void add_holders_of_images(const Cells& cells, RecycledVector<int>& boxes) const;
  /// Appends, in any order and perhaps twice, the boxes that adjoin a box, or with which a halo
  /// call may link it. If a lists b, then b lists a.
  void add_near_boxes(int number, Stencil stencil, RecycledVector<int>& boxes) const;
  /// The grid of the whole array: one box, on that rank, with no halo.
  GridState undivided(int rank) const;

  Cells whole;
  std::shared_ptr<const Partition> partition;
  bool has_box_axis = false;
  std::array<bool, max_rank> periodic{};
  PerAxis below{};
  PerAxis above{};
  PerAxis depth_below = unlimited();
  PerAxis depth_above = unlimited();
  PerAxis staggered{};  ///< 0 or 1.
  bool keeps_shared = false;
  int leading_axes = 0;
  int along = all_axes;
  unsigned carried_axes = 0;  ///< A bit for each.
  /// Whether a call along one axis leaves alone the ghosts of the others that are past an open
  /// edge.
  bool spares_outer_ghosts = false;

 private:
  static constexpr PerAxis unlimited() {
    PerAxis depths{};
    for (Index& one : depths) one = all_ghosts;
    return depths;
  }
};

/// Whether halo calls treat the fields of two grids over the same boxes alike.
bool have_same_points(const GridState& a, const GridState& b);

// Each of these checks what a user passed, and throws `InvalidArgument`.
Cells whole_of(const IndexList& extents);
/// `kind` and `number` name the box, as in "the box of rank " and 2.
Cells cells_of(const Box& box, const char* kind, Index number, const Cells& whole);

GridState state_for_boxes(const IndexList& extents, const std::vector<Box>& boxes);

}  // namespace riffle::detail
