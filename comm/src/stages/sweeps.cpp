#include "comm/src/stages/sweeps.hpp"

#include <cmath>

#include "comm/src/stages/lattice.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

double points_in(const Cells& cells) {
  double points = 1;
  for (int axis = 0; axis < cells.axes; ++axis) points *= static_cast<double>(cells.extent(axis));
  return points;
}

}  // namespace

bool gains_from_sweeps(Span<MappedFields> sets, const Tensors& fields, int me) {
  if (sets[0].mapping.stencil != Stencil::box || !Lattice::suits(*sets[0].mapping.copies))
    return false;
  // The first box stands for all, since the ranks must judge alike.
  std::array<double, max_rank> face_bytes{};
  for (const auto& [mapping, range] : sets) {
    const GridState& grid = *mapping.copies;
    if (grid.along != GridState::all_axes || grid.keeps_shared ||
        grid.periodic != sets[0].mapping.copies->periodic)
      return false;
    Index own_bytes = 0;
    for (std::size_t i = range.first; i < range.last; ++i)
      own_bytes += fields[i].size() * fields[i].type().size;
    const Cells first = grid.stored(0);
    const double bytes =
        std::round(static_cast<double>(own_bytes) / points_in(grid.stored(me))) * points_in(first);
    for (int axis = 0; axis < grid.axes(); ++axis) {
      const Index width = std::max(grid.moved_below(axis), grid.moved_above(axis));
      face_bytes[axis] +=
          bytes * static_cast<double>(width) / static_cast<double>(first.extent(axis));
    }
  }
  return *std::max_element(face_bytes.begin(), face_bytes.end()) <=
         static_cast<double>(tuning().swept_face_bytes);
}

Stages plan_sweeps(Span<MappedFields> sets, const Tensors& fields, int me, int ranks) {
  Stages stages;
  RecycledVector<GridState> grids;
  for (const MappedFields& set : sets) grids.push_back(*set.mapping.copies);
  RecycledVector<MappedFields> swept;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    grids[i].spares_outer_ghosts = true;
    swept.push_back({Mapping::halo(grids[i], Stencil::box), sets[i].fields});
  }
  for (int axis = 0; axis < grids[0].axes(); ++axis) {
    for (GridState& grid : grids) grid.go_along(axis);
    const GridPlanner planner(swept, me);
    Stage& stage = stages.list.emplace_back(me, ranks);
    PlanBuilder builder(stage.plan);
    builder.bind(&fields, &fields, Lead::inputs);
    plan_boxes(builder, planner.copies(builder, End::originals, Memory::host));
    builder.finish();
    for (const int peer : planner.peers()) stage.to.push_back(peer);
    stage.from = stage.to;
  }
  return stages;
}

}  // namespace riffle::detail
