// The calls that move rows along a route.
#include "comm/src/operations/routes/images.hpp"

#include <riffle/detail/for_bindings.hpp>
#include "comm/src/operations/routes/bucket_plans.hpp"
#include "comm/src/operations/routes/row_tensors.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/plan/scratch_rows.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/axes.hpp"

namespace riffle {

using namespace detail;

namespace {

void require_rows(const Arguments& shapes, const RouteState& route, int dim, bool back) {
  const Expected taken{dim, route.leaving.extent, "the route takes"};
  const Expected delivered{dim, route.arriving.extent, "the route delivers"};
  shapes.require_same_shapes({dim});
  shapes.require_in(back ? delivered : taken);
  shapes.require_out(back ? taken : delivered);
}

void use_rows(Call& call, const RowTensors& tensors, int dim, bool back) {
  const RouteState& route = tensors.route;
  const Arguments shapes(&tensors.shapes(true), &tensors.shapes(false));
  require_rows(shapes, route, dim, back);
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
  if (tensors.route.buckets) plan_spreading(call, tensors.route, tensors.lists, dim);
}

Tensors with_rows_first(const Tensors& tensors, int dim) {
  Tensors turned;
  for (const ConstTensor& tensor : tensors) {
    TensorFields fields = with_axis_first(tensor, axis_of(tensor, dim)).fields();
    fields.layout = Layout::strided;
    turned.emplace_back(std::move(fields));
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
  if (route.buckets && combine != Combine::replace) {
    call.identity.facts.add(Field::weights, 0);
    return plan_collecting(call, route, tensors.lists, with_rows_first(*call.in, dim),
                           with_rows_first(*call.out, dim), combine, {});
  }
  if (combine != Combine::replace || route.may_repeat) {
    // A row that gets one term is rounded once in any case.
    const bool adds_once =
        combine == Combine::add && call.memory == Memory::host && !route.may_repeat;
    if (!adds_once && needs_all_terms(call, combine, *call.in)) {
      return plan_folds(call, tensors, combine, dim);
    }
    call.builder.combine_by(write_of(combine), route.may_repeat);
  }
  plan_exchange_back(call.builder, tensors.rows_of(route.ends(tensors.lists), true));
}

bool is_floating(Scalar scalar) { return is_number(scalar) && !is_integer(scalar); }

void require_weights(const RouteState& route, const Tensors& in, Weights weights) {
  const ConstTensor& tensor = *weights.tensor;
  const Index rows = weights.are_at_home ? route.leaving.extent : route.arriving.extent;
  const Index per_row = weights.are_at_home ? route.bucket_lists().per_row : 1;
  if (tensor.rank() < 1 || tensor.rank() > 2 || tensor.is_partial() || tensor.extent(0) != rows ||
      tensor.size() != rows * per_row) {
    reject("the weights have shape ", shape_of(tensor), ", but the ids have ", rows, " rows of ",
           per_row);
  }
  if (!is_floating(tensor.type().scalar) || is_complex(tensor.type().scalar)) {
    reject("the weights are ", to_string(tensor.type()), ", and must be real floating numbers");
  }
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (is_floating(in[i].numbers()) || in[i].numbers() == Scalar::float128) continue;
    reject(name_of("input", i, in[i]), " is ", to_string(in[i].type()),
           ", and must be floating to have weights");
  }
}

Tensors with_weights(Tensors in, const ConstTensor& weights) {
  in.push_back(weights);
  return in;
}

/// The first half of a weighted `exchange_back`. It refuses all that the second would.
ConstTensor send_weights(const Group& group, const Route& route, const Tensors& in,
                         const Tensors& out, const ConstTensor& weights, int dim) {
  Tensors from;
  Tensors to;
  execute(group, Request(Operation::exchange_back).by(Access::state(route).get()), [&](Call& call) {
    const RouteState& state = *Access::state(route);
    require_weights(state, in, {&weights, true});
    const Tensors read = with_weights(in, weights);
    Arguments(&read, &out).require_disjoint();
    require_unclaimed({&read, &out});
    Arguments(&in, &out).require_same_types();
    require_rows({&in, &out}, state, dim, true);
    const Index bytes = checked_product(state.arriving.extent, weights.type().size);
    TensorFields scales = lists_for(call.group, call.stream, weights.memory())
                              .make<std::byte>(bytes)
                              .tensor()
                              .fields();
    scales.type = weights.type();
    scales.extents[0] = state.arriving.extent;
    to.emplace_back(std::move(scales));
    from.push_back(
        blocked_rows(weights.rank() == 2 ? weights : with_new_axis(weights, 1), weights.size()));
    call.identity.facts.add(Field::weights, 1);
    send_rows(call, {call, entries_of(route), from, to, 0}, 0);
  });
  return to[0];
}

Task return_weighted(const Group& group, const Route& route, const Tensors& in, const Tensors& out,
                     Weights weights, int dim) {
  const Tensors read = with_weights(in, *weights.tensor);
  Request request(Operation::exchange_back, &read, &out, {dim, 0, weights.are_at_home ? 1 : 2});
  return execute(group, request.by(Access::state(route).get()), [&](Call& call) {
    const RowTensors tensors(call, route, in, out, dim);
    require_weights(tensors.route, in, weights);
    Arguments(&in, &out).require_same_types();
    use_combine(call, Combine::add, "input", in, out);
    use_rows(call, tensors, dim, true);
    call.identity.facts.add(Field::weights, 1);
    call.use(&read, &out).require_disjoint();
    plan_collecting(call, tensors.route, tensors.lists, with_rows_first(in, dim),
                    with_rows_first(out, dim), Combine::add, weights);
  });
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

// Only a call that blocks may first wait for the weights of its peers.
Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   const ConstTensor& weights, int dim) {
  if (Access::is_async(group) || is_recording)
    return return_weighted(group, route, in.list(), out.list(), {&weights, true}, dim);
  return exchange_back_scaled(group, route, in, out,
                              send_weights(group, route, in.list(), out.list(), weights, dim), dim);
}

Task detail::exchange_back_scaled(const Group& group, const Route& route, const In& in,
                                  const Out& out, const ConstTensor& scales, int dim) {
  return return_weighted(group, route, in.list(), out.list(), {&scales, false}, dim);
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
  if (const Domain* const domain = Access::domain(route)) request.cell = &domain->state().geometry;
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
