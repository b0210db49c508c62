#include "comm/src/stages/sweeps.hpp"

#include <cmath>
#include <optional>

#include "comm/src/stages/lattice.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

double points_in(const Cells& cells) {
  double points = 1;
  for (int axis = 0; axis < cells.axes; ++axis) points *= static_cast<double>(cells.extent(axis));
  return points;
}

/// For each axis. Empty if the halo cannot go in sweeps.
std::optional<std::array<double, max_rank>> face_bytes_of(Span<MappedFields> sets,
                                                          const Tensors& fields, int me) {
  if (sets[0].mapping.stencil != Stencil::box) return std::nullopt;
  // The first box stands for all, since the ranks must judge alike.
  std::array<double, max_rank> face_bytes{};
  for (const auto& [mapping, range] : sets) {
    const GridState& grid = *mapping.copies;
    if (grid.along != GridState::all_axes || grid.keeps_shared ||
        grid.periodic != sets[0].mapping.copies->periodic)
      return std::nullopt;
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
  return face_bytes;
}

}  // namespace

bool gains_from_sweeps(Span<MappedFields> sets, const Tensors& fields, int me) {
  if (!Lattice::suits(*sets[0].mapping.copies)) return false;
  const auto faces = face_bytes_of(sets, fields, me);
  return faces && *std::max_element(faces->begin(), faces->end()) <=
                      static_cast<double>(tuning().swept_face_bytes);
}

bool has_whole_planes(Span<MappedFields> sets, const Tensors& fields, int me, Order order) {
  const GridState& grid = *sets[0].mapping.copies;
  if (grid.axes() == 1 || !grid.partition->is_lattice_of_ranks(grid.whole)) return false;
  const int slowest = order == Order::row ? 0 : grid.axes() - 1;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    const bool is_cut = grid.box(0).extent(axis) < grid.whole.extent(axis);
    if (axis == slowest ? !is_cut : is_cut || !grid.periodic[axis]) return false;
  }
  const auto faces = face_bytes_of(sets, fields, me);
  return faces && (*faces)[slowest] >= static_cast<double>(tuning().zero_copy_bytes);
}

Stages plan_sweeps(Span<MappedFields> sets, const Tensors& fields, int me, int ranks,
                   bool last_axis_first) {
  Stages stages;
  RecycledVector<GridState> grids;
  for (const MappedFields& set : sets) grids.push_back(*set.mapping.copies);
  RecycledVector<MappedFields> swept;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    grids[i].spares_outer_ghosts = true;
    swept.push_back({Mapping::halo(grids[i], Stencil::box), sets[i].fields});
  }
  unsigned filled_axes = 0;
  for (int sweep = 0; sweep < grids[0].axes(); ++sweep) {
    const int axis = last_axis_first ? grids[0].axes() - 1 - sweep : sweep;
    for (GridState& grid : grids) {
      grid.along = axis;
      grid.carried_axes = filled_axes;
    }
    filled_axes |= 1U << axis;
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
