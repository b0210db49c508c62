#include <riffle/collectives.hpp>

#include <functional>

#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/axes.hpp"

namespace riffle {

using namespace detail;

namespace {

bool has_partial(const Tensors& tensors) {
  return std::any_of(tensors.begin(), tensors.end(), std::mem_fn(&ConstTensor::is_partial));
}

void require_room_for_partials(const Arguments& arguments, int ranks) {
  Arguments(nullptr, &arguments.out()).require_whole();
  arguments.require_same_types();
  for (std::size_t i = 0; i < arguments.in().size(); ++i) {
    const ConstTensor& in = arguments.in()[i];
    const ConstTensor& out = arguments.out()[i];
    if (!in.is_partial())
      reject(name_of("input", i, in), " is not partial(), but another input is");
    if (checked_product(in.size(), ranks) > out.size()) {
      reject(name_of("output", i, out), " has ", out.size(), " elements, too few for ", ranks,
             " pieces of ", in.size());
    }
  }
}

/// Whether an output has a new axis at `dim`, with a place on it for each rank.
bool is_stacked(const Tensors& in, const Tensors& out, std::size_t i, int dim) {
  return i < out.size() && out[i].rank() == in[i].rank() + 1 && !in[i].is_partial() &&
         dim >= -out[i].rank() && dim < out[i].rank();
}

/// As `Call::use`, giving each input the axis that only its output has.
Arguments use_stacked(Call& call, const Tensors& in, const Tensors& out, int dim) {
  std::size_t first = 0;
  while (first < in.size() && !is_stacked(in, out, first, dim)) ++first;
  if (first == in.size()) return call.use(&in, &out);
  Tensors stacked;
  for (std::size_t i = 0; i < in.size(); ++i) {
    stacked.push_back(is_stacked(in, out, i, dim) ? with_new_axis(in[i], axis_of(out[i], dim))
                                                  : in[i]);
  }
  call.in = &stacked;
  call.copy_lists();
  return call.use(call.in, &out);
}

}  // namespace

Task all_gather(const Group& group, const In& in, const Out& out, int dim) {
  return execute(group, {Operation::all_gather, &in.list(), &out.list(), {dim}}, [&](Call& call) {
    const Arguments arguments = use_stacked(call, in.list(), out.list(), dim);
    PlanBuilder& plan = call.builder;
    if (has_partial(in.list())) {
      require_room_for_partials(arguments, plan.ranks());
      use_sharding(call, nullptr);
      call.add_forms(in.list());
      call.add_extents(in.list());
    } else {
      use_split(call, arguments, nullptr, dim, false);
    }
    arguments.require_disjoint([&](std::size_t i) {
      return plan.in_place(i, {Along::whole()}, {Along::gathered(dim, plan.me(), plan.ranks())});
    });

    plan_all_gather(plan, dim);
  });
}

Task unshard(const Group& group, const Sharding& sharding, const In& local, const Out& full,
             int dim) {
  Request request(Operation::unshard, &local.list(), &full.list(), {dim});
  return execute(group, request.by(&sharding), [&](Call& call) {
    const Arguments arguments = call.use(&local.list(), &full.list());
    const Split split = use_split(call, arguments, &sharding, dim, false);
    PlanBuilder& plan = call.builder;
    arguments.require_disjoint([&](std::size_t i) {
      return plan.in_place(i, {split.slots(plan.me())}, {split.positions(plan.me())});
    });
    plan_unshard(plan, split);
  });
}

}  // namespace riffle
