// The calls that move rows along a route.
#include "comm/src/operations/routes/state.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/plan/scratch_rows.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/axes.hpp"

namespace riffle {

using namespace detail;

namespace {

const RouteState& use_route(Call& call, const Route& handle) {
  const RouteState& route = *Access::state(handle);
  route.use_in(call);
  if (route.neighbours) call.keep_to(*route.neighbours);
  call.builder.keep(Access::state(handle));
  return route;
}

void use_rows(Call& call, const Arguments& arguments, const RouteState& route, int dim, bool back) {
  const Expected taken{dim, route.leaving.extent, "the route takes"};
  const Expected delivered{dim, route.arriving.extent, "the route delivers"};
  arguments.require_same_shapes({dim});
  arguments.require_in(back ? delivered : taken);
  arguments.require_out(back ? taken : delivered);
  arguments.require_disjoint();
  route.require_one_order(call.operation);
  call.add_forms(arguments.in(), dim);
  call.add_extents_but(dim);
}

Tensors with_rows_first(const Tensors& tensors, int dim) {
  Tensors turned;
  for (const ConstTensor& tensor : tensors) {
    turned.push_back(with_axis_first(tensor, axis_of(tensor, dim)));
  }
  return turned;
}

/// Rows first return to dense scratch, and are then folded into place.
void plan_folds(Call& call, const RouteState& route, const ListEngine& lists, Combine combine,
                int dim) {
  const Tensors in = with_rows_first(*call.in, dim);
  const Tensors out = with_rows_first(*call.out, dim);
  ScratchRows returned(out, route.rows_sent, route.leaving.extent, call.scratch());
  const RouteState::Inverse order =
      route.may_repeat ? route.inverse(lists) : RouteState::Inverse{route.leaving.rows, {}};
  RecycledVector<Fold> folds;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const ConstTensor& rows = returned.tensors[i];
    folds.push_back({static_cast<const std::byte*>(rows.data()), Region(out[i], Order::row),
                     rows.extent(1) * rows.type().size, order.rows.in(lists),
                     order.sources.in(lists), route.rows_sent, operator_of(combine)});
  }
  call.builder.fold(std::move(folds), std::move(returned.lease));
  call.builder.bind(&in, &returned.tensors, Lead::row_order);
  plan_exchange_back(call.builder,
                     {route.partners, {}, route.ends(lists).arriving.rows.in(lists), 0});
}

void require_room(const Tensors& fields, const RouteState& route, int dim) {
  const Index needed = std::max(route.leaving.extent, route.arriving.extent);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const int axis = axis_of(fields[i], dim);
    if (fields[i].extent(axis) >= needed) continue;
    reject(name_of("field", i, fields[i]), " has room for ", fields[i].extent(axis),
           " rows on axis ", axis, ", but needs ", needed, ": the route takes ",
           route.leaving.extent, " and delivers ", route.arriving.extent, ". Nothing has moved");
  }
}

}  // namespace

Task exchange(const Group& group, const Route& route, const In& in, const Out& out, int dim) {
  return execute(group, Operation::exchange, [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    const RouteState& state = use_route(call, route);
    use_rows(call, arguments, state, dim, false);
    const ListEngine lists = lists_for(call.group, call.stream, call.memory);
    plan_exchange(call.builder, state.ends(lists).rows(lists, dim));
  });
}

Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   Combine combine, int dim) {
  return execute(group, Operation::exchange_back, [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    arguments.require_same_types();
    use_combine(call, combine, "input", in.list(), out.list());
    const RouteState& state = use_route(call, route);
    use_rows(call, arguments, state, dim, true);
    const ListEngine lists = lists_for(call.group, call.stream, call.memory);
    if (combine != Combine::replace || state.may_repeat) {
      // A row that gets one term is rounded once in any case.
      const bool adds_once =
          combine == Combine::add && call.memory == Memory::host && !state.may_repeat;
      if (!adds_once && needs_all_terms(call, combine, in.list())) {
        return plan_folds(call, state, lists, combine, dim);
      }
      call.builder.combine_by(combine == Combine::add ? Write::add : Write::replace,
                              state.may_repeat);
    }
    plan_exchange_back(call.builder, state.ends(lists).rows(lists, dim));
  });
}

Task migrate(const Group& group, const Route& route, const Out& fields, int dim) {
  return execute(group, Operation::migrate, [&](Call& call) {
    const Tensors& list = fields.list();
    call.use(&list, &list, Lead::inputs);
    const RouteState& state = use_route(call, route);
    state.require_migratable();
    const Arguments written(nullptr, &list);
    written.require_whole();
    written.require_axis(dim);
    require_room(list, state, dim);
    written.require_disjoint();
    state.require_one_order(Operation::migrate);
    call.add_forms(list, dim);
    // Only a rank that holds no row, before or after, may have fields of any shape.
    if (state.leaving.extent > 0 || state.arriving.extent > 0) call.add_extents_but(dim);
    const ListEngine lists = lists_for(call.group, call.stream, call.memory);
    const RouteState::Migration& migration = state.migration(lists);
    plan_migrate(call.builder,
                 {state.partners, state.leaving.rows.in(lists), migration.places.in(lists), dim},
                 migration.moving);
  });
}

}  // namespace riffle
