// The calls that move rows along a route.
#include "comm/src/operations/routes/images.hpp"
#include "comm/src/operations/routes/row_tensors.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/plan/scratch_rows.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/axes.hpp"

namespace riffle {

using namespace detail;

namespace {

void use_rows(Call& call, const RowTensors& tensors, int dim, bool back) {
  const RouteState& route = tensors.route;
  const Expected taken{dim, route.leaving.extent, "the route takes"};
  const Expected delivered{dim, route.arriving.extent, "the route delivers"};
  const Arguments shapes(&tensors.shapes(true), &tensors.shapes(false));
  shapes.require_same_shapes({dim});
  shapes.require_in(back ? delivered : taken);
  shapes.require_out(back ? taken : delivered);
  Arguments(call.in, call.out).require_disjoint();
  route.require_one_order(call.operation);
  if (route.images || call.operation == Operation::fill_ghosts ||
      call.operation == Operation::fold_ghosts) {
    call.check_run = [history = route.history.get(), back,
                      has_positions = call.plan.shifts != nullptr](const Call& run) {
      history->require_current(back ? *run.out : *run.in, has_positions);
    };
  }
  call.add_forms(shapes.in(), dim);
  call.add_extents_but({&shapes.in(), &shapes.out()}, dim);
}

void send_rows(Call& call, const RowTensors& tensors, int dim) {
  use_rows(call, tensors, dim, false);
  plan_exchange(call.builder, tensors.rows_of(tensors.route.ends(tensors.lists), false));
}

Tensors with_rows_first(const Tensors& tensors, int dim) {
  Tensors turned;
  for (const ConstTensor& tensor : tensors) {
    turned.push_back(with_axis_first(tensor, axis_of(tensor, dim)));
  }
  return turned;
}

/// Rows first return to dense scratch, and are then folded into place.
void plan_folds(Call& call, const RowTensors& tensors, Combine combine, int dim) {
  const RouteState& route = tensors.route;
  const ListEngine& lists = tensors.lists;
  const RouteEnds& ends = route.ends(lists);
  const Tensors in = with_rows_first(tensors.memory(true), dim);
  const Tensors out = with_rows_first(tensors.memory(false), dim);
  ScratchRows returned(with_rows_first(tensors.shapes(false), dim), route.rows_sent,
                       route.leaving.extent, call.scratch());
  const RouteState::Inverse order =
      route.may_repeat ? route.inverse(lists) : RouteState::Inverse{ends.leaving.rows, {}};
  RecycledVector<Fold> folds;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const ConstTensor& rows = returned.tensors[i];
    folds.push_back({static_cast<const std::byte*>(rows.data()), Region(out[i], Order::row),
                     rows.extent(1) * rows.type().size,
                     tensors.rows_of((*call.out)[i], order.rows.in(lists), route.rows_sent),
                     order.sources.in(lists), route.rows_sent, operator_of(combine)});
  }
  call.builder.fold(std::move(folds), std::move(returned.lease));
  call.builder.bind(&in, &returned.tensors, Lead::row_order);
  const ListedRows copies =
      tensors.rows_of(true, ends.arriving.rows.in(lists), ends.arriving.extent);
  plan_exchange_back(call.builder, {route.partners, {}, copies, 0});
}

void return_rows(Call& call, const RowTensors& tensors, const char* role, Combine combine,
                 int dim) {
  const RouteState& route = tensors.route;
  Arguments(call.in, call.out).require_same_types();
  use_combine(call, combine, role, *call.in, *call.out);
  use_rows(call, tensors, dim, true);
  if (combine != Combine::replace || route.may_repeat) {
    // A row that gets one term is rounded once in any case.
    const bool adds_once =
        combine == Combine::add && call.memory == Memory::host && !route.may_repeat;
    if (!adds_once && needs_all_terms(call, combine, *call.in)) {
      return plan_folds(call, tensors, combine, dim);
    }
    call.builder.combine_by(combine == Combine::add ? Write::add : Write::replace,
                            route.may_repeat);
  }
  plan_exchange_back(call.builder, tensors.rows_of(route.ends(tensors.lists), true));
}

/// `what` names the tensor, as in `field 1 ("ids")`.
template <class Name>
void require_room(const ConstTensor& field, const Name& what, int dim, Index needed,
                  const RouteState& route) {
  const int axis = axis_of(field, dim);
  if (field.extent(axis) >= needed) return;
  reject(what(), " has room for ", field.extent(axis), " rows on axis ", counted_axis(axis),
         ", but needs ", needed, ": the route takes ", route.leaving.extent, " and delivers ",
         route.arriving.extent, ". Nothing has moved");
}

const Subject* subject_of(const Route& route) { return Access::state(route).get(); }

/// For a `fill_ghosts` that is repeated on the same ghosts, perhaps in another cell.
void renew_shifts(Call& call, const Request& request) {
  if (call.plan.shifts == nullptr) return;
  call.plan.shifts->shifts = static_cast<const Shifts*>(request.variable)
                                 ->list(*static_cast<const RouteState*>(request.subjects[0]),
                                        lists_for(call.group, call.stream, call.memory));
}

/// The two parts of fields that hold a rank's own rows, and after them its ghosts.
struct GhostFields {
  void add(const char* role, const Tensors& fields, const RouteState& route, int dim) {
    const Index rows = route.leaving.extent;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const ConstTensor shape = shaped_as_rows(fields[i]);
      const auto what = [&] { return name_of(role, i, shape); };
      if (shape.is_partial() || dim < -shape.rank() || dim >= shape.rank()) {
        reject(what(), " has no rows on axis ", counted_axis(dim));
      }
      require_room(shape, what, dim, rows + route.arriving.extent, route);
      own.push_back(some_rows(fields[i], axis_of(shape, dim), 0, rows));
      ghosts.push_back(some_rows(fields[i], axis_of(shape, dim), rows, route.arriving.extent));
    }
  }

  Tensors own;
  Tensors ghosts;
};

}  // namespace

Task exchange(const Group& group, const Route& route, const In& in, const Out& out, int dim) {
  Request request(Operation::exchange, &in.list(), &out.list(), {dim});
  return execute(group, request.by(subject_of(route)), [&](Call& call) {
    send_rows(call, {call, route, in.list(), out.list(), dim}, dim);
  });
}

Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   Combine combine, int dim) {
  Request request(Operation::exchange_back, &in.list(), &out.list(),
                  {dim, static_cast<int>(combine)});
  return execute(group, request.by(subject_of(route)), [&](Call& call) {
    return_rows(call, {call, route, in.list(), out.list(), dim}, "input", combine, dim);
  });
}

Task migrate(const Group& group, const Route& route, const Out& fields, int dim) {
  Request request(Operation::migrate, &fields.list(), nullptr, {dim});
  return execute(group, request.by(subject_of(route)), [&](Call& call) {
    const RowTensors tensors(call, route, fields.list(), fields.list(), dim, Lead::inputs);
    const RouteState& state = tensors.route;
    const Tensors& shapes = tensors.shapes(true);
    const Index needed = std::max(state.leaving.extent, state.arriving.extent);
    state.require_migratable();
    const Arguments written(nullptr, &shapes);
    written.require_whole();
    written.require_axis(dim);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      require_room(shapes[i], [&] { return name_of("field", i, shapes[i]); }, dim, needed, state);
    }
    Arguments(nullptr, &fields.list()).require_disjoint();
    state.require_one_order(Operation::migrate);
    call.add_forms(shapes, dim);
    // Only a rank that holds no row, before or after, may have fields of any shape.
    if (needed > 0) call.add_extents_but({&shapes, nullptr}, dim);
    if (state.own_partner().send_count < needed) {
      call.note_run = [history = state.history.get()](const Call& run) {
        history->note_migration(*run.out);
      };
    }
    call.builder.overwrite_inputs();
    plan_exchange(call.builder, tensors.rows_of(state.migration(tensors.lists), false));
  });
}

Task fill_ghosts(const Group& group, const Route& route, const Out& positions, const Out& fields,
                 int dim) {
  GhostFields parts;
  Request request(Operation::fill_ghosts, &positions.list(), &fields.list(), {dim});
  request.variable = Access::shifts(route);
  request.renew = renew_shifts;
  return execute(group, request.by(subject_of(route)), [&](Call& call) {
    const RouteState& state = *Access::state(route);
    const Tensors& points = positions.list();
    if (points.size() > 1) {
      reject("there are ", points.size(),
             " tensors of positions. Pass one, and the others as fields");
    }
    parts.add("positions", points, state, dim);
    parts.add("field", fields.list(), state, dim);
    const RowTensors tensors(call, route, parts.own, parts.ghosts, dim);
    if (!points.empty() && state.images) {
      const ConstTensor& ghosts = parts.ghosts[0];
      const int axis = axis_of(ghosts, dim);
      tensors.add_shifts(axis == 0 ? ghosts : with_axis_first(ghosts, axis));
    }
    call.identity.facts.add(Field::has_positions, size_of(points));
    send_rows(call, tensors, dim);
  });
}

Task fold_ghosts(const Group& group, const Route& route, const Out& fields, Combine combine,
                 int dim) {
  GhostFields parts;
  Request request(Operation::fold_ghosts, &fields.list(), nullptr,
                  {dim, static_cast<int>(combine)});
  return execute(group, request.by(subject_of(route)), [&](Call& call) {
    parts.add("field", fields.list(), *Access::state(route), dim);
    return_rows(call, {call, route, parts.ghosts, parts.own, dim}, "field", combine, dim);
  });
}

}  // namespace riffle
