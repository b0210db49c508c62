#pragma once

#include <functional>

#include "core/src/grid/state.hpp"

// Whose a point of a staggered grid is. A point touches two cells on each staggered axis, and
// belongs to the box of the first of those cells that is not in a hole or past an open edge. The
// cell above comes before the cell below, and later axes keep their cell longest.

namespace riffle::detail {

/// A bit for each axis.
using AxisSet = unsigned;

/// A box of a grid, and how it competes for the points that it touches.
struct Contender {
  const GridState& grid;
  Cells box;
  bool wraps;             ///< Whether cells across a periodic edge compete too.
  AxisSet prefers_below;  ///< The axes on which the cell below comes first.
};

/// Divides those of `points` that the box touches by the faces that they lie on, and calls
/// `visit(part, far)`. On the axes in `far`, the box has only the cell that comes second.
void for_each_face(const Contender& contender, const Cells& points,
                   const std::function<void(const Cells&, AxisSet)>& visit);

/// Visits disjoint boxes that make up those of `points` that belong to the box. Their order depends
/// on the arguments alone.
void for_each_owned_part(const Contender& contender, const Cells& points,
                         const std::function<void(const Cells&)>& visit);

}  // namespace riffle::detail
