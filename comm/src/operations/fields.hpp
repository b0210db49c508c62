#pragma once

#include "comm/src/plan/grid_planners.hpp"
#include "comm/src/runtime/call/call.hpp"

// The checks and facts that all calls on a grid share.
namespace riffle::detail {

/// Checks that the grids are for this group, are over the same boxes, and are one for each field if
/// they are a list. Records their boxes.
void use_grids(Call& call, const Grids& grids, std::size_t fields);

/// One list of a call, and the rank's part of the grids that its tensors lie on.
struct Side {
  const char* role;
  const Tensors* tensors;  ///< Null if this rank has none.
  bool is_whole;           ///< Whether they are whole arrays.
};

/// Throws `InvalidArgument`, with a guess at what was meant, unless the fields fit their grid.
/// Returns whether the rank has any of its points.
bool require_extents(const Side& side, const GridState& grid, TensorRange fields, int rank);
/// Records the extents of the axes that are not the grid's.
void add_components(Facts& facts, const Tensors& tensors, const GridState& grid,
                    TensorRange fields);
void require_same_components(const Tensors& in, const Tensors& out, const MappedFields& set,
                             bool both_have_points);

}  // namespace riffle::detail
