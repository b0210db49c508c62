#include <riffle/route.hpp>

#include "comm/src/operations/route_state.hpp"
#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/gpu/device_guard.hpp"

namespace riffle {

using namespace detail;

namespace {

const RouteState& use_route(Call& call, const Arguments& arguments, const Route& handle,
                            bool back) {
  const RouteState& route = *Access::state(handle);
  if (size_of(route.recv_counts) != call.ranks() || route.rank != call.rank()) {
    reject("the route was built for rank ", route.rank, " of ", route.recv_counts.size());
  }
  const Expected taken{0, route.rows_in, "the route takes"};
  const Expected delivered{0, route.rows_out, "the route delivers"};
  arguments.require_same_shapes({0});
  arguments.require_in(back ? delivered : taken);
  arguments.require_out(back ? taken : delivered);
  arguments.require_disjoint();
  call.identity.facts.add(Field::route, static_cast<Index>(route.made_by));
  call.identity.facts.add(Field::route_group, static_cast<Index>(route.made_in));
  call.add_forms(arguments.in());
  call.add_extents_but(0);
  if (route.neighbours) call.keep_to(*route.neighbours);
  call.builder.keep(Access::state(handle));
  return route;
}

/// On a device, rows first return to dense scratch, and one launch then folds them into place.
void plan_folds(Call& call, const RouteState& route, Combine combine) {
  PlanBuilder& plan = call.builder;
  const Tensors& out = *call.out;
  const DeviceGuard guard(call.group.device.ordinal);
  const auto row_size = [&](const ConstTensor& t) {
    return t.size() / std::max<Index>(route.rows_in, 1);
  };
  const auto bytes_of = [&](const ConstTensor& t) {
    return round_up(checked_product(route.rows_sent, row_size(t) * t.type().size), 256);
  };
  Index total = 0;
  for (const ConstTensor& tensor : out) total = checked_sum(total, bytes_of(tensor));
  Pool::Lease scratch = call.group.device.resources->device.lease(total);

  const RowList inverse = route.may_repeat && route.rows_sent > 0 ? route.inverse(call) : RowList();
  const RowList rows = inverse ? inverse : route.rows(call);
  Tensors returned;
  RecycledVector<Fold> folds;
  std::byte* at = scratch.data();
  for (const ConstTensor& tensor : out) {
    const Index columns = row_size(tensor);
    returned.push_back(ConstTensor::wrap(at, tensor.type(), {route.rows_sent, columns},
                                         {columns, 1}, Memory::device));
    folds.push_back({at, Region(tensor, Order::row), columns * tensor.type().size, rows,
                     inverse ? inverse.from(route.rows_sent) : RowList(), route.rows_sent,
                     combine});
    at += bytes_of(tensor);
  }
  plan.fold(std::move(folds), std::move(scratch));
  plan.bind(call.in, &returned, Lead::row_order);
  plan_exchange_back(plan, route.partners, {});
}

}  // namespace

Task exchange(const Group& group, const Route& route, const In& in, const Out& out) {
  return execute(group, Operation::exchange, [&](Call& call) {
    const RouteState& state = use_route(call, call.use(&in.list(), &out.list()), route, false);
    plan_exchange(call.builder, state.partners, state.rows(call));
  });
}

Task exchange_back(const Group& group, const Route& route, const In& in, const Out& out,
                   Combine combine) {
  return execute(group, Operation::exchange_back, [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    use_combine(call, combine, "input", in.list());
    const RouteState& state = use_route(call, arguments, route, true);
    const bool merges = combine == Combine::add || state.may_repeat;
    if (merges && call.memory == Memory::device) return plan_folds(call, state, combine);
    if (merges) {
      call.builder.combine_by(combine == Combine::add ? Write::add : Write::replace,
                              state.may_repeat);
    }
    plan_exchange_back(call.builder, state.partners, state.rows(call));
  });
}

}  // namespace riffle
