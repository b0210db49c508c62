#pragma once

#include <riffle/grid.hpp>
#include <riffle/group.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

// Operations on fields that lie on a grid. A rank's field has the axis of its boxes if the grid has
// one, any leading axes, the grid's axes with the extents of `Grid::local_extents`, and any further
// axes of components. Each call takes one grid, or a list of grids over the same boxes with one for
// each field.
namespace riffle {

/// Gives each ghost cell the value of the cell that it stands for. Ghosts past an open edge, or
/// over a hole, are untouched. Every rank makes the call, but talks to its neighbours only.
Task fill_halo(const Group& group, const Grids& grid, const Out& fields,
               Stencil stencil = Stencil::box);

/// The adjoint of `fill_halo`: combines each ghost into the cell that it stands for, in the
/// order of the grid's list of boxes. Ghosts keep their values.
Task fold_halo(const Group& group, const Grids& grid, const Out& fields,
               Combine combine = Combine::add, Stencil stencil = Stencil::box);

/// Gives the own points of one grid their values from another of the same extents. Ghosts
/// are neither read nor written, and nor are cells that `from` has as holes.
Task reshard(const Group& group, const Grids& from, const Grids& to, const In& in, const Out& out);

/// Joins the ranks' boxes into the whole array, which has no halo. Other ranks' `whole` is ignored.
Task gather(const Group& group, const Grids& grid, const In& local, const Out& whole, int root);

/// The reverse of `gather`. Other ranks' `whole` is ignored.
Task scatter(const Group& group, const Grids& grid, const In& whole, const Out& local, int root);

}  // namespace riffle
