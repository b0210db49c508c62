#pragma once

#include "comm/src/plan/grid_planners.hpp"
#include "comm/src/stages/stages.hpp"

namespace riffle::detail {

/// Whether a halo has edges and corners, boxes that line up, and faces so short that the number of
/// messages counts. The same on all ranks.
bool gains_from_sweeps(Span<MappedFields> sets, const Tensors& fields, int me);
/// Whether the boxes are slabs across the axis that is slowest in that order, with long faces that
/// are consecutive once each rank has filled its other ghosts by itself. The same on all ranks.
bool has_whole_planes(Span<MappedFields> sets, const Tensors& fields, int me, Order order);

/// Fills such a halo one axis at a time. Each sweep takes along the ghosts that the earlier ones
/// have filled.
Stages plan_sweeps(Span<MappedFields> sets, const Tensors& fields, int me, int ranks,
                   bool last_axis_first);

}  // namespace riffle::detail
