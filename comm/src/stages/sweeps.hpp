#pragma once

#include "comm/src/plan/grid_planners.hpp"
#include "comm/src/stages/stages.hpp"

namespace riffle::detail {

/// Whether a halo has edges and corners, boxes that line up, and faces so short that the number of
/// messages counts. The same on all ranks.
bool gains_from_sweeps(Span<MappedFields> sets, const Tensors& fields, int me);

/// Fills such a halo one axis at a time. Each sweep takes along the ghosts that the earlier ones
/// have filled.
Stages plan_sweeps(Span<MappedFields> sets, const Tensors& fields, int me, int ranks);

}  // namespace riffle::detail
