#include <riffle/grid_operations.hpp>

#include <forward_list>

#include <riffle/detail/for_bindings.hpp>

#include "comm/src/operations/fields.hpp"
#include "comm/src/operations/integers.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"
#include "comm/src/runtime/run/opening.hpp"
#include "comm/src/stages/sweeps.hpp"
#include "core/src/arithmetic.hpp"

namespace riffle {

using namespace detail;

namespace {

using FieldSets = SmallVector<MappedFields, 2>;

/// Calls `visit(range)` for each run of fields that `are_alike(i - 1, i)`, and at least once.
template <class AreAlike, class Visitor>
void for_each_run(std::size_t fields, const AreAlike& are_alike, const Visitor& visit) {
  std::size_t first = 0;
  for (std::size_t i = 1; i < fields; ++i) {
    if (!are_alike(i - 1, i)) visit(TensorRange{std::exchange(first, i), i});
  }
  visit(TensorRange{first, fields});
}

void plan_folding(Call& call, const GridPlanner& planner, Combine combine, const Tensors& out) {
  const bool takes_all_terms = needs_all_terms(call, combine, out);
  // As copies arrive, they are in the order of the list only if that is the order of rank.
  const bool order_matters = combine == Combine::add || combine == Combine::replace;
  const std::uint64_t order = order_matters ? planner.order_of_lists() : 0;
  if (order != 0) call.identity.facts.add(Field::boxes, static_cast<Index>(order));
  const bool merges = takes_all_terms || order != 0;
  BoxCopies copies =
      planner.copies(call.builder, End::copies, call.memory, merges ? &call.scratch() : nullptr);
  copies.out = &out;
  copies.combine = combine;
  copies.takes_all_terms = takes_all_terms;
  copies.merges_own_in_place =
      call.memory == Memory::device && call.operation == Operation::fold_halo;
  if (merges) call.may_follow_memory = false;
  if (!merges) call.builder.combine_by(write_of(combine), order_matters);
  plan_boxes(call.builder, copies);
}

/// A sweep brings a corner's ghosts by way of the box beside it, so that box must be there.
void require_way_round_corners(const GridState& grid, Stencil stencil) {
  if (grid.along == GridState::all_axes || grid.partition->is_complete_lattice()) return;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    const bool carries_ghosts = grid.carries(axis) && stencil == Stencil::box &&
                                grid.moved_below(axis) + grid.moved_above(axis) > 0;
    if (axis == grid.along || (!carries_ghosts && grid.staggered[axis] == 0)) continue;
    reject("along(", counted_axis(grid.along), ") would pass on the ghosts of axis ",
           counted_axis(axis),
           " from box to box, but the grid has a hole where such a box would be. Fill or fold the "
           "whole ",
           "halo in one call, without along");
  }
}

/// Describes a halo call, and has `plan(planner, sets)` plan it.
template <class Plan>
void use_halo(Call& call, const Grids& grids, const Tensors& fields, Stencil stencil,
              const Plan& plan) {
  if (stencil != Stencil::box && stencil != Stencil::star) {
    reject(static_cast<int>(stencil), " is not a value of riffle::Stencil");
  }
  use_grids(call, grids, fields.size());
  Facts& facts = call.identity.facts;
  FieldSets sets;
  const auto are_alike = [&](std::size_t i, std::size_t j) {
    return have_same_points(grids[i].state(), grids[j].state());
  };
  for_each_run(fields.size(), are_alike, [&](TensorRange run) {
    require_way_round_corners(grids[run.first].state(), stencil);
    facts.add_halo(run.first, grids[run.first].state());
    sets.push_back({Mapping::halo(grids[run.first].state(), stencil), run});
  });
  facts.add(Field::stencil, static_cast<Index>(stencil));
  call.use(&fields, &fields, Lead::inputs);
  for (std::size_t i = 0; i < grids.size(); ++i) call.halo_grids.push_back(&grids[i].state());
  call.stencil = stencil;
  const Arguments written(nullptr, &fields);
  written.require_whole();
  call.add_forms(fields);
  for (const auto& [mapping, run] : sets) {
    // A rank with no points agrees with any components.
    if (require_extents({"field", &fields, false}, *mapping.copies, run, call.rank())) {
      add_components(facts, fields, *mapping.copies, run);
    }
  }
  written.require_disjoint();
  const GridPlanner planner(sets, call.rank());
  call.keep_to(planner.peers());
  call.may_follow_memory = true;
  plan(planner, sets);
}

void require_same_points(const GridState& from, const GridState& to) {
  const auto require = [](const char* what, const std::string& first, const std::string& second) {
    if (first != second)
      reject("the grids have ", what, first, " and ", second, ", which must be the same");
  };
  const auto lacks_last_point = [](const GridState& grid, int axis) {
    return grid.staggered[axis] != 0 && grid.periodic[axis] && !grid.keeps_shared;
  };
  if (from.axes() != to.axes() || from.whole.end != to.whole.end ||
      from.staggered != to.staggered || from.keeps_shared != to.keeps_shared ||
      from.leading_axes != to.leading_axes) {
    require("extents ", shape_of(from.whole.end, from.axes()), shape_of(to.whole.end, to.axes()));
    require("the staggering ", shape_of(from.staggered, from.axes()),
            shape_of(to.staggered, to.axes()));
    require("", from.keeps_shared ? "Shared::kept" : "Shared::owned",
            to.keeps_shared ? "Shared::kept" : "Shared::owned");
    require("leading axes ", text(from.leading_axes), text(to.leading_axes));
  }
  for (int axis = 0; axis < from.axes(); ++axis) {
    if (lacks_last_point(from, axis) == lacks_last_point(to, axis)) continue;
    reject("axis ", counted_axis(axis),
           " is staggered, and so must be periodic in both grids or in neither");
  }
}

/// The arguments of a call that gives the own points of some grids their values from others.
struct Regridding {
  /// Null stands for the whole array on the root.
  const Grids* from;
  const Grids* to;
  int root;
  /// For the adjoint, whose inputs lie on `to`.
  bool is_backward = false;
};

/// Whether, for `gather` and `scatter`, the root holds its one box in place within the whole.
bool is_in_place(const Call& call, const GridPlanner& planner, std::size_t field) {
  std::array<SmallVector<LinkEnd, 1>, 2> ends;
  for (const End end : {End::originals, End::copies}) {
    planner.for_each_end(
        end, nullptr, [&](const BoxPair& pair, const MappedFields& set, const LinkEnd& box) {
          if (pair.peer == call.rank() && field >= set.fields.first && field < set.fields.last) {
            ends[end == End::copies ? 1 : 0].push_back(box);
          }
        });
  }
  const auto are_same = [&](const LinkEnd& in, const LinkEnd& out) {
    return call.builder.in_place(field, in, out);
  };
  return !ends[0].empty() && std::equal(ends[0].begin(), ends[0].end(), ends[1].begin(), are_same);
}

void regrid(Call& call, const Regridding& grids, const Tensors& in, const Tensors& out) {
  const Grids* const of_inputs = grids.is_backward ? grids.to : grids.from;
  const Grids* const of_outputs = grids.is_backward ? grids.from : grids.to;
  const bool is_rooted = grids.from == nullptr || grids.to == nullptr;
  if (is_rooted) use_root(call, grids.root);
  const auto side = [&](const char* role, const Tensors& tensors, const Grids* own) {
    return Side{role, own != nullptr || call.rank() == grids.root ? &tensors : nullptr,
                own == nullptr};
  };
  const Side inputs = side("input", in, of_inputs);
  const Side outputs = side("output", out, of_outputs);
  const Tensors& local = of_inputs != nullptr ? in : out;
  const Grids& before = grids.from != nullptr ? *grids.from : *grids.to;
  const Grids& after = grids.to != nullptr ? *grids.to : *grids.from;
  use_grids(call, before, local.size());
  if (!is_rooted) use_grids(call, after, local.size());

  for (std::size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
    require_same_points(before[i].state(), after[i].state());
  }
  FieldSets sets;
  std::forward_list<GridState, Recycling<GridState>> wholes;
  const auto are_alike = [&](std::size_t, std::size_t) {
    return !before.is_list() && !after.is_list();
  };
  for_each_run(local.size(), are_alike, [&](TensorRange run) {
    const GridState* from = &before[run.first].state();
    const GridState* to = &after[run.first].state();
    call.identity.facts.add_points(run.first, *from);
    if (is_rooted)
      (grids.from == nullptr ? from : to) = &wholes.emplace_front(from->undivided(grids.root));
    sets.push_back({Mapping::between(*from, *to), run});
  });

  const Arguments arguments = call.use(inputs.tensors, outputs.tensors,
                                       !is_rooted             ? Lead::both
                                       : of_inputs != nullptr ? Lead::inputs
                                                              : Lead::outputs);
  arguments.require_whole();
  arguments.require_same_types();
  call.add_forms(local);
  for (const auto& [mapping, run] : sets) {
    const GridState& input_grid = *(grids.is_backward ? mapping.copies : mapping.originals);
    const GridState& output_grid = *(grids.is_backward ? mapping.originals : mapping.copies);
    const bool sends = require_extents(inputs, input_grid, run, call.rank());
    const bool receives = require_extents(outputs, output_grid, run, call.rank());
    if (inputs.tensors != nullptr && outputs.tensors != nullptr) {
      require_same_components(in, out, {Mapping::between(input_grid, output_grid), run},
                              sends && receives);
    }
    if (sends || receives)
      add_components(call.identity.facts, sends ? in : out, sends ? input_grid : output_grid, run);
  }
  const GridPlanner planner(sets, call.rank());
  arguments.require_disjoint(
      [&](std::size_t i) { return is_rooted && is_in_place(call, planner, i); });
  if (is_rooted) {
    call.builder.is_collective(of_outputs == nullptr ? Collective::gather : Collective::scatter,
                               grids.root);
  }
  const auto keeps_shared = [](const MappedFields& set) {
    return set.mapping.copies->keeps_shared;
  };
  if (!grids.is_backward) {
    plan_boxes(call.builder, planner.copies(call.builder, End::originals, call.memory));
  } else if (std::any_of(sets.begin(), sets.end(), keeps_shared)) {
    plan_folding(call, planner, Combine::add, outputs.tensors != nullptr ? out : local);
  } else {
    plan_boxes(call.builder, planner.copies(call.builder, End::copies, call.memory));
  }
}

Task regrid(const Group& group, Operation operation, const Regridding& grids, const In& in,
            const Out& out) {
  // The count shows where the first list of grids ends.
  const int before = grids.from != nullptr ? static_cast<int>(grids.from->size()) : -1;
  const int lists = (grids.from != nullptr && grids.from->is_list() ? 1 : 0);
  Request request(operation, &in.list(), &out.list(),
                  {grids.root, grids.is_backward ? 1 : 0, before, lists});
  return execute(group, request.by(grids.from).by(grids.to),
                 [&](Call& call) { regrid(call, grids, in.list(), out.list()); });
}

}  // namespace

Task fill_halo(const Group& group, const Grids& grid, const Out& fields, Stencil stencil) {
  Request request(Operation::fill_halo, &fields.list(), nullptr, {static_cast<int>(stencil)});
  return execute(group, request.by(&grid), [&](Call& call) {
    const Tensors& list = fields.list();
    use_halo(call, grid, list, stencil, [&](const GridPlanner& planner, const FieldSets& sets) {
      const bool may_send_planes =
          call.mode == Mode::blocking && call.memory == Memory::host && !list.empty();
      const Order order = may_send_planes ? call.builder.order(0, true) : Order::row;
      const bool sends_planes = may_send_planes && has_whole_planes(sets, list, call.rank(), order);
      if (sends_planes || (call.may_use_lattice() && gains_from_sweeps(sets, list, call.rank()))) {
        call.sweeps = std::make_unique<Stages>(plan_sweeps(sets, list, call.rank(), call.ranks(),
                                                           sends_planes && order == Order::row));
        if (call.mode == Mode::blocking) return;
      }
      plan_boxes(call.builder, planner.copies(call.builder, End::originals, call.memory));
    });
  });
}

Task fold_halo(const Group& group, const Grids& grid, const Out& fields, Combine combine,
               Stencil stencil) {
  Request request(Operation::fold_halo, &fields.list(), nullptr,
                  {static_cast<int>(stencil), static_cast<int>(combine)});
  return execute(group, request.by(&grid), [&](Call& call) {
    const Tensors& list = fields.list();
    use_combine(call, combine, "field", list, list);
    use_halo(call, grid, list, stencil, [&](const GridPlanner& planner, const FieldSets& sets) {
      // Sweeps would change the ghosts, and the order of the sums.
      if (call.may_use_lattice() && gains_from_sweeps(sets, list, call.rank())) {
        call.lattice.emplace(*sets[0].mapping.copies, call.rank());
      }
      plan_folding(call, planner, combine, list);
    });
  });
}

Task reshard(const Group& group, const Grids& from, const Grids& to, const In& in, const Out& out) {
  return regrid(group, Operation::reshard_grid, {&from, &to, 0}, in, out);
}

Task gather(const Group& group, const Grids& grid, const In& local, const Out& whole, int root) {
  return regrid(group, Operation::gather_grid, {&grid, nullptr, root}, local, whole);
}

Task scatter(const Group& group, const Grids& grid, const In& whole, const Out& local, int root) {
  return regrid(group, Operation::scatter_grid, {nullptr, &grid, root}, whole, local);
}

Task detail::reshard_back(const Group& group, const Grids* from, const Grids* to, const In& in,
                          const Out& out, int root) {
  return regrid(group, Operation::reshard_grid, {from, to, root, true}, in, out);
}

Grid Grid::gathered(const Group& group, const IndexList& extents, const Box& my_box) {
  Integers<Index> mine;
  Integers<Index> all;
  const Operation operation = Operation::gathered;
  const Group blocking = at_once(group, name_of(operation));
  Opening opening(blocking.rank());
  execute(blocking, operation, [&](Call& call) {
    call.opening = &opening;
    const Cells whole = whole_of(extents);
    const Cells cells = cells_of(my_box, "the box of rank ", call.rank(), whole);
    std::vector<Index> corners(cells.begin.begin(), cells.begin.begin() + cells.axes);
    corners.insert(corners.end(), cells.end.begin(), cells.end.begin() + cells.axes);
    all = Integers<Index>(std::vector<Index>(corners.size() * call.ranks()));
    mine = Integers<Index>(std::move(corners));
    call.identity.facts.add_extents(whole);
    call.use(&mine.list, &all.list);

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
