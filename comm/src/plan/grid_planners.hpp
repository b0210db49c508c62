#pragma once

#include "comm/src/plan/builder.hpp"
#include "core/src/grid/state.hpp"

// The planners for tensors that lie on a grid. Arguments have been checked.
namespace riffle::detail {

/// `cells`, as a box of tensors whose first element is the cell `origin`.
class BoxOf {
 public:
  explicit BoxOf(const Cells& cells, const PerAxis& origin = {});
  operator Alongs() const { return {alongs_.data(), static_cast<std::size_t>(axes_)}; }

 private:
  int axes_;
  std::array<Along, max_rank> alongs_;
};

/// A rank's own cells within its tensors.
BoxOf interior(const GridState& grid, int rank);

/// What a halo call covers on this rank.
struct Halo {
  const GridState& grid;
  Stencil stencil;
  Span<int> neighbours;
  Memory memory;
};

void plan_fill_halo(PlanBuilder& plan, const Halo& halo);
/// Ghosts are combined into the fields as they arrive, which only the host can do.
void plan_fold_halo(PlanBuilder& plan, const Halo& halo, Combine combine);
/// The same result in the same order. Ghosts first arrive in scratch from `pool`, and all those
/// for one cell are then combined in one step.
void plan_fold_halo_by_merging(PlanBuilder& plan, const Halo& halo, Combine combine,
                               const Tensors& fields, Pool& pool);

void plan_reshard(PlanBuilder& plan, const GridState& from, const GridState& to);
void plan_gather(PlanBuilder& plan, const GridState& grid, int root);
void plan_scatter(PlanBuilder& plan, const GridState& grid, int root);

}  // namespace riffle::detail
