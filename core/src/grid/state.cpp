#include "core/src/grid/state.hpp"

#include <tuple>

#include "core/src/grid/ownership.hpp"

namespace riffle::detail {
namespace {

/// Adds the holders of cells that may pass the grid's edges on the axes from `axis` on.
void add_wrapped_holders(const GridState& grid, Cells cells, int axis, RecycledVector<int>& boxes) {
  if (axis == grid.axes()) return grid.partition->add_holders(cells, boxes);
  const Index extent = grid.whole.extent(axis);
  const Index begin = cells.begin[axis];
  const Index end = cells.end[axis];
  const auto add = [&](Index from, Index to) {
    cells.begin[axis] = std::max<Index>(from, 0);
    cells.end[axis] = std::min(to, extent);
    add_wrapped_holders(grid, cells, axis + 1, boxes);
  };
  if (grid.periodic[axis] && end - begin >= extent) return add(0, extent);
  add(begin, end);
  if (grid.periodic[axis] && begin < 0) add(begin + extent, extent);
  if (grid.periodic[axis] && end > extent) add(0, end - extent);
}

void grow(Cells& cells, int axis, Index width) {
  cells.begin[axis] -= width;
  cells.end[axis] += width;
}

/// All cells in one box.
class Undivided final : public Partition {
 public:
  Undivided(const Cells& whole, int rank) : whole_(whole), rank_(rank) {}

  int ranks() const override { return rank_ + 1; }
  Cells box(int /*number*/) const override { return whole_; }
  int owner(int /*number*/) const override { return rank_; }
  std::pair<int, int> boxes_of(int rank) const override { return {0, rank == rank_ ? 1 : 0}; }
  void add_holders(const Cells& cells, RecycledVector<int>& boxes) const override {
    if (!cells.empty()) boxes.push_back(0);
  }
  std::uint64_t fingerprint() const override { return 0; }

 private:
  Cells whole_;
  int rank_;
};

}  // namespace

Cells GridState::stored(int number) const {
  Cells points = box(number);
  if (points.empty()) return {axes()};
  for (int axis = 0; axis < axes(); ++axis) {
    points.begin[axis] -= below[axis];
    points.end[axis] += staggered[axis] + above[axis];
  }
  return points;
}

Cells GridState::own_points(int number) const {
  Cells points = box(number);
  if (points.empty()) return {axes()};
  for (int axis = 0; axis < axes(); ++axis) {
    const bool is_last = !periodic[axis] && points.end[axis] == whole.end[axis];
    if (keeps_shared || is_last) points.end[axis] += staggered[axis];
  }
  if (keeps_shared || !has_points_at_holes()) return points;
  for_each_owned_part({*this, box(number), true, 0}, stored(number), [&](const Cells& part) {
    for (int axis = 0; axis < axes(); ++axis)
      points.end[axis] = std::max(points.end[axis], part.end[axis]);
  });
  return points;
}

PerAxis GridState::local_extents(int rank) const {
  PerAxis extents{};
  const auto [first, last] = partition->boxes_of(rank);
  for (int number = first; number < last; ++number) {
    const Cells points = stored(number);
    for (int axis = 0; axis < axes(); ++axis)
      extents[axis] = std::max(extents[axis], points.extent(axis));
  }
  return extents;
}

RecycledVector<int> GridState::holders(const Cells& cells) const {
  RecycledVector<int> boxes;
  partition->add_holders(cells, boxes);
  std::sort(boxes.begin(), boxes.end());
  return boxes;
}

void GridState::add_holders_of_images(const Cells& cells, RecycledVector<int>& boxes) const {
  add_wrapped_holders(*this, cells, 0, boxes);
}

void GridState::add_near_boxes(int number, Stencil stencil, RecycledVector<int>& boxes) const {
  const Cells own = box(number);
  if (own.empty()) return;
  // It grows on both sides alike, so that two boxes find each other.
  const auto add_within = [&](const auto& width_of) {
    Cells reach = own;
    for (int axis = 0; axis < axes(); ++axis) grow(reach, axis, width_of(axis));
    add_holders_of_images(reach, boxes);
  };
  // Beside a hole, the lowest ghost may be the top point of a box that has no cell in the halo.
  const bool at_holes = has_points_at_holes();
  const auto widest = [&](int axis) {
    return std::max({moved_below(axis) + (at_holes ? staggered[axis] : 0),
                     staggered[axis] + moved_above(axis), Index{1}});
  };
  if (along != all_axes)
    return add_within([&](int axis) { return axis == along ? widest(axis) : 0; });
  if (stencil == Stencil::box) return add_within(widest);
  for (int arm = 0; arm < axes(); ++arm) {
    add_within([&](int axis) { return axis == arm ? widest(axis) : staggered[axis]; });
  }
}

GridState GridState::undivided(int rank) const {
  GridState one = *this;
  one.partition = make_recycled<Undivided>(whole, rank);
  one.has_box_axis = false;
  one.below = one.above = {};
  for (int axis = 0; axis < axes(); ++axis) {
    if (periodic[axis] && !keeps_shared) one.staggered[axis] = 0;
  }
  return one;
}

bool have_same_points(const GridState& a, const GridState& b) {
  const auto points = [](const GridState& grid) {
    return std::tie(grid.periodic, grid.below, grid.above, grid.depth_below, grid.depth_above,
                    grid.staggered, grid.keeps_shared, grid.leading_axes, grid.along,
                    grid.carried_axes);
  };
  return &a == &b || points(a) == points(b);
}

}  // namespace riffle::detail
