#include "core/src/grid/ownership.hpp"

#include <tuple>

namespace riffle::detail {
namespace {

bool has_axis(AxisSet axes, int axis) { return (axes >> axis & 1U) != 0; }

AxisSet staggered_axes(const GridState& grid) {
  AxisSet axes = 0;
  for (int axis = 0; axis < grid.axes(); ++axis) axes |= grid.staggered[axis] != 0 ? 1U << axis : 0;
  return axes;
}

/// Adds, as boxes of points, those of `points` whose cell is in some box of the grid. That is the
/// cell below on the axes in `below`, and the cell above on the others.
void add_points_with_cell(const Contender& contender, const Cells& points, AxisSet below,
                          RecycledVector<Cells>& taken) {
  const GridState& grid = contender.grid;
  Cells images{grid.axes()};
  for (int axis = 0; axis < grid.axes(); ++axis) {
    const bool wraps = contender.wraps && grid.periodic[axis] && grid.staggered[axis] != 0;
    images.begin[axis] = wraps && points.begin[axis] == 0 ? -1 : 0;
    images.end[axis] = wraps && points.end[axis] > grid.whole.end[axis] ? 2 : 1;
  }
  images.for_each([&](const PerAxis& periods) {
    PerAxis to_point{};
    PerAxis to_cell{};
    for (int axis = 0; axis < grid.axes(); ++axis) {
      to_point[axis] = periods[axis] * grid.whole.end[axis] + (has_axis(below, axis) ? 1 : 0);
      to_cell[axis] = -to_point[axis];
    }
    for (const int holder : grid.holders(points.moved_by(to_cell).within(grid.whole))) {
      taken.push_back(grid.box(holder).moved_by(to_point));
    }
  });
}

/// Visits what is left of `points` without the boxes in `taken`. Taking out the middle one first
/// leaves about half of the others on each side.
void visit_the_rest(Cells points, const RecycledVector<Cells>& taken,
                    const std::function<void(const Cells&)>& visit) {
  if (points.empty()) return;
  RecycledVector<Cells> within;
  for (const Cells& box : taken) {
    if (box.overlaps(points)) within.push_back(box);
  }
  if (within.empty()) return visit(points);
  const Cells middle = within[within.size() / 2].within(points);
  for (int axis = 0; axis < points.axes; ++axis) {
    Cells before = points;
    Cells after = points;
    before.end[axis] = points.begin[axis] = middle.begin[axis];
    after.begin[axis] = points.end[axis] = middle.end[axis];
    visit_the_rest(before, within, visit);
    visit_the_rest(after, within, visit);
  }
}

}  // namespace

void for_each_face(const Contender& contender, const Cells& points,
                   const std::function<void(const Cells&, AxisSet)>& visit) {
  const AxisSet staggered = staggered_axes(contender.grid);
  for (AxisSet far = 0; far <= staggered; ++far) {
    if ((far & ~staggered) != 0) continue;
    Cells face = contender.box;
    for (int axis = 0; axis < face.axes; ++axis) {
      const bool prefers_below = has_axis(contender.prefers_below, axis);
      if (has_axis(far, axis)) {
        face.begin[axis] = prefers_below ? face.begin[axis] : face.end[axis];
        face.end[axis] = face.begin[axis] + 1;
      } else if (prefers_below) {
        ++face.begin[axis];
        ++face.end[axis];
      }
    }
    if (face.overlaps(points)) visit(face.within(points), far);
  }
}

void for_each_owned_part(const Contender& contender, const Cells& points,
                         const std::function<void(const Cells&)>& visit) {
  const AxisSet staggered = staggered_axes(contender.grid);
  for_each_face(contender, points, [&](const Cells& face, AxisSet far) {
    RecycledVector<Cells> taken;
    for (AxisSet earlier = 0; earlier < far; ++earlier) {
      if ((earlier & ~staggered) != 0) continue;
      add_points_with_cell(contender, face, earlier ^ contender.prefers_below, taken);
    }
    std::sort(taken.begin(), taken.end(), [](const Cells& a, const Cells& b) {
      return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
    });
    visit_the_rest(face, taken, visit);
  });
}

}  // namespace riffle::detail
