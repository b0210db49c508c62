// Operations in which every rank sends a different part to each.
#include "comm/src/operations/all_to_all.hpp"

#include <riffle/collectives.hpp>

#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle {

using namespace detail;

namespace {

/// Whether the two dims name one axis, which must be so for all tensors or for none.
bool is_one_axis(const Tensors& in, int split_dim, int concat_dim) {
  const auto one = [&](const ConstTensor& t) {
    return axis_of(t, split_dim) == axis_of(t, concat_dim);
  };
  const bool any = std::any_of(in.begin(), in.end(), one);
  if (any && !std::all_of(in.begin(), in.end(), one)) {
    reject("dims ", split_dim, " and ", concat_dim,
           " are one axis of some tensors, but two of others");
  }
  return any;
}

void require_equal_pieces(const Sharding& split, const Sharding& concat) {
  const Index size = split.rule().slots(0).size();
  for (const Sharding* sharding : {&split, &concat}) {
    for (int rank = 0; rank < split.ranks(); ++rank) {
      const Index other = sharding->rule().slots(rank).size();
      if (other == size) continue;
      reject("along one axis all parts must be equal, but there are parts of ", size, " and ",
             other, "; use reshard or exchange");
    }
  }
}

}  // namespace

void detail::describe_all_to_all(Call& call, const Arguments& arguments, int split_dim,
                                 int concat_dim) {
  const int ranks = call.ranks();
  arguments.require_whole();
  arguments.require_axis(split_dim);
  arguments.require_axis(concat_dim);
  require_equal_parts(arguments, ranks, split_dim, concat_dim);
  arguments.require_disjoint();
  use_sharding(call, nullptr);
  call.add_forms(arguments.in(), split_dim, concat_dim);
  call.add_extents(arguments.in());
  PlanBuilder& plan = call.builder;

  plan_all_to_all(plan, {plan, nullptr, split_dim}, {plan, nullptr, concat_dim}, true);
  plan.has_equal_inputs();
}

Task all_to_all(const Group& group, const In& in, const Out& out, int split_dim, int concat_dim) {
  return execute(group, {Operation::all_to_all, &in.list(), &out.list(), {split_dim, concat_dim}},
                 [&](Call& call) {
                   describe_all_to_all(call, call.use(&in.list(), &out.list()), split_dim,
                                       concat_dim);
                 });
}

Task all_to_all(const Group& group, const Sharding& split, const Sharding& concat, const In& in,
                const Out& out, int split_dim, int concat_dim) {
  Request request(Operation::all_to_all, &in.list(), &out.list(), {split_dim, concat_dim});
  return execute(group, request.by(&split).by(&concat), [&](Call& call) {
    const int me = call.rank();
    const Arguments arguments = call.use(&in.list(), &out.list());
    use_sharding(call, &split);
    use_sharding(call, &concat);
    arguments.require_same_shapes({split_dim, concat_dim});
    const bool one_axis = is_one_axis(in.list(), split_dim, concat_dim);
    if (one_axis) {
      require_equal_pieces(split, concat);
    } else {
      arguments.require_in(
          {concat_dim, concat.local_size(me), "the concat sharding gives this rank"});
      arguments.require_out(
          {split_dim, split.local_size(me), "the split sharding gives this rank"});
    }
    if (one_axis || concat.local_size(me) > 0) {
      arguments.require_in({split_dim, split.length(), "the split sharding's length is"});
    }
    if (one_axis || split.local_size(me) > 0) {
      arguments.require_out({concat_dim, concat.length(), "the concat sharding's length is"});
    }
    arguments.require_disjoint();
    call.add_forms(in.list(), split_dim, concat_dim);
    call.add_extents_but(split_dim, concat_dim);
    plan_all_to_all(call.builder, {call.builder, &split, split_dim},
                    {call.builder, &concat, concat_dim}, one_axis);
  });
}

Task reshard(const Group& group, const Sharding& from, const Sharding& to, const In& in,
             const Out& out, int dim) {
  Request request(Operation::reshard, &in.list(), &out.list(), {dim});
  return execute(group, request.by(&from).by(&to), [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    use_sharding(call, &from);
    use_sharding(call, &to);
    if (from.length() != to.length()) {
      reject("the shardings have lengths ", from.length(), " and ", to.length());
    }
    arguments.require_same_shapes({dim});
    arguments.require_in({dim, from.local_size(call.rank()), "the old sharding gives this rank"});
    arguments.require_out({dim, to.local_size(call.rank()), "the new sharding gives this rank"});
    arguments.require_disjoint();
    call.add_forms(in.list(), dim);
    call.add_extents_but(dim);
    plan_reshard(call.builder, from, to, dim);
  });
}

}  // namespace riffle
