#include <riffle/grid_operations.hpp>

#include "comm/src/operations/integers.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/plan/grid_planners.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/arithmetic.hpp"

namespace riffle {

using namespace detail;

namespace {

/// One list of a call, and the cells that its tensors must hold.
struct Side {
  const char* role;
  const Tensors* tensors;  ///< Null if this rank has none.
  Cells cells;
  const char* because;  ///< Completes "..., but <because> <extents>".

  bool has_cells() const { return tensors != nullptr && !cells.empty(); }
};

Side local_side(const char* role, const Tensors* tensors, const GridState& grid, int rank) {
  return {role, tensors, grid.stored(rank), "this rank's box with its halo is"};
}

Side whole_side(const char* role, const Tensors* tensors, const GridState& grid) {
  return {role, tensors, grid.whole, "the whole grid is"};
}

// Where there are no cells, any tensor without elements will do.
void require_extents(const Side& side) {
  const int axes = side.cells.axes;
  PerAxis extents{};
  for (int axis = 0; axis < axes; ++axis) extents[axis] = side.cells.extent(axis);
  for (std::size_t i = 0; side.tensors != nullptr && i < side.tensors->size(); ++i) {
    const ConstTensor& tensor = (*side.tensors)[i];
    bool fits = tensor.rank() >= axes;
    for (int axis = 0; fits && axis < axes; ++axis) fits = tensor.extent(axis) == extents[axis];
    if (fits || (side.cells.empty() && tensor.rank() >= axes && tensor.size() == 0)) continue;
    reject(name_of(side.role, i, tensor), " has shape ", shape_of(tensor), ", but ", side.because,
           ' ', shape_of(extents, axes));
  }
}

void require_same_components(const Side& in, const Side& out) {
  const bool both_have_cells = in.has_cells() && out.has_cells();
  for (std::size_t i = 0; in.tensors && out.tensors && i < in.tensors->size(); ++i) {
    const ConstTensor& from = (*in.tensors)[i];
    const ConstTensor& to = (*out.tensors)[i];
    bool fits = from.rank() == to.rank();
    for (int axis = in.cells.axes; fits && both_have_cells && axis < from.rank(); ++axis) {
      fits = from.extent(axis) == to.extent(axis);
    }
    if (fits) continue;
    reject(name_of("input", i, from), " has shape ", shape_of(from), " and ",
           name_of("output", i, to), " has ", shape_of(to),
           ", but their axes after the grid's must be the same");
  }
}

/// A rank with no cells agrees with any components.
void add_components(Call& call, const Side& side) {
  for (std::size_t i = 0; side.has_cells() && i < side.tensors->size(); ++i) {
    call.identity.facts.add_extents_from(i, (*side.tensors)[i], side.cells.axes);
  }
}

Arguments use_sides(Call& call, const Side& in, const Side& out, Lead lead) {
  const Arguments arguments = call.use(in.tensors, out.tensors, lead);
  arguments.require_whole();
  arguments.require_same_types();
  require_extents(in);
  require_extents(out);
  require_same_components(in, out);
  call.add_forms(lead == Lead::outputs ? *out.tensors : *in.tensors);
  add_components(call, in.has_cells() ? in : out);
  return arguments;
}

/// Describes a halo call, and has `plan(halo)` plan it.
template <class Planner>
void use_halo(Call& call, const Grid& handle, const Tensors& fields, Stencil stencil,
              const Planner& plan) {
  if (stencil != Stencil::box && stencil != Stencil::star) {
    reject(static_cast<int>(stencil), " is not a value of riffle::Stencil");
  }
  const GridState& grid = use_grid(call, handle);
  call.identity.facts.add_halo(grid, stencil);
  call.use(&fields, &fields, Lead::inputs);
  call.halo = {handle, stencil};
  const Arguments written(nullptr, &fields);
  const Side side = local_side("field", &fields, grid, call.rank());
  written.require_whole();
  require_extents(side);
  written.require_disjoint();
  call.add_forms(fields);
  add_components(call, side);
  const RecycledVector<int> neighbours = grid.neighbours(call.rank(), stencil);
  call.keep_to(neighbours);
  plan(Halo{grid, stencil, neighbours, call.memory});
}

}  // namespace

Task fill_halo(const Group& group, const Grid& grid, const Out& fields, Stencil stencil) {
  return execute(group, Operation::fill_halo, [&](Call& call) {
    use_halo(call, grid, fields.list(), stencil,
             [&](const Halo& halo) { plan_fill_halo(call.builder, halo); });
  });
}

Task fold_halo(const Group& group, const Grid& grid, const Out& fields, Combine combine,
               Stencil stencil) {
  return execute(group, Operation::fold_halo, [&](Call& call) {
    const Tensors& list = fields.list();
    use_combine(call, combine, "field", list, list);
    use_halo(call, grid, list, stencil, [&](const Halo& halo) {
      if (needs_all_terms(call, combine, list)) {
        plan_fold_halo_by_merging(call.builder, halo, combine, list, call.scratch());
      } else {
        plan_fold_halo(call.builder, halo, combine);
      }
    });
  });
}

Task reshard(const Group& group, const Grid& from, const Grid& to, const In& in, const Out& out) {
  return execute(group, Operation::reshard_grid, [&](Call& call) {
    const GridState& before = use_grid(call, from);
    const GridState& after = use_grid(call, to);
    if (before.axes() != after.axes() || before.whole.end != after.whole.end) {
      reject("the grids have extents ", shape_of(before.whole.end, before.axes()), " and ",
             shape_of(after.whole.end, after.axes()), ", which must be the same");
    }
    use_sides(call, local_side("input", &in.list(), before, call.rank()),
              local_side("output", &out.list(), after, call.rank()), Lead::both)
        .require_disjoint();
    plan_reshard(call.builder, before, after);
  });
}

Task gather(const Group& group, const Grid& grid, const In& local, const Out& whole, int root) {
  return execute(group, Operation::gather_grid, [&](Call& call) {
    use_root(call, root);
    const GridState& cells = use_grid(call, grid);
    const Tensors* const outputs = call.rank() == root ? &whole.list() : nullptr;
    use_sides(call, local_side("input", &local.list(), cells, call.rank()),
              whole_side("output", outputs, cells), Lead::inputs)
        .require_disjoint([&](std::size_t i) {
          return call.builder.in_place(i, interior(cells, root), BoxOf(cells.box(root)));
        });
    plan_gather(call.builder, cells, root);
  });
}

Task scatter(const Group& group, const Grid& grid, const In& whole, const Out& local, int root) {
  return execute(group, Operation::scatter_grid, [&](Call& call) {
    use_root(call, root);
    const GridState& cells = use_grid(call, grid);
    const Tensors* const inputs = call.rank() == root ? &whole.list() : nullptr;
    use_sides(call, whole_side("input", inputs, cells),
              local_side("output", &local.list(), cells, call.rank()), Lead::outputs)
        .require_disjoint([&](std::size_t i) {
          return call.builder.in_place(i, BoxOf(cells.box(root)), interior(cells, root));
        });
    plan_scatter(call.builder, cells, root);
  });
}

Grid Grid::gathered(const Group& group, const IndexList& extents, const Box& my_box) {
  Integers<Index> mine;
  Integers<Index> all;
  const Operation operation = Operation::gathered;
  execute(at_once(group, name_of(operation)), operation, [&](Call& call) {
    call.shares_refusal = true;
    const Cells whole = whole_of(extents);
    const Cells cells = cells_of(my_box, call.rank(), whole);
    std::vector<Index> corners(cells.begin.begin(), cells.begin.begin() + cells.axes);
    corners.insert(corners.end(), cells.end.begin(), cells.end.begin() + cells.axes);
    all = Integers<Index>(std::vector<Index>(corners.size() * call.ranks()));
    mine = Integers<Index>(std::move(corners));
    call.identity.facts.add_extents(whole);
    call.use(&mine.list, &all.list);
    call.builder.is_collective(Collective::all_gather);
    plan_all_gather(call.builder, 0);
  });
  std::vector<Box> boxes;
  const Index axes = extents.size();
  for (auto corner = all.values().begin(); corner != all.values().end(); corner += 2 * axes) {
    boxes.push_back({{corner, corner + axes}, {corner + axes, corner + 2 * axes}});
  }
  try {
    return Grid(state_for_boxes(extents, boxes));
  } catch (...) {
    rethrow_with(text("riffle::Grid::gathered in a group of ", group.size()));
  }
}

}  // namespace riffle
