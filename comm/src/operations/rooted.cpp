// Operations with a root, and the barrier, which is a signature and nothing else.
#include <riffle/collectives.hpp>

#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"

namespace riffle {

using namespace detail;

namespace {

Task gather_by(const Group& group, const Sharding* sharding, const In& in, const Out& out, int root,
               int dim) {
  Request request(Operation::gather, &in.list(), &out.list(), {root, dim});
  return execute(group, request.by(sharding), [&](Call& call) {
    PlanBuilder& plan = call.builder;
    use_root(call, root);
    const Arguments arguments =
        call.use(&in.list(), plan.me() == root ? &out.list() : nullptr, Lead::inputs);
    const Split split = use_split(call, arguments, sharding, dim, false);
    arguments.require_disjoint([&](std::size_t i) {
      return plan.in_place(i, {split.slots(root)}, {split.positions(root)});
    });
    plan_gather(plan, split, root);
    if (sharding == nullptr) plan.has_size_of(in.list(), plan.ranks());
  });
}

Task scatter_by(const Group& group, const Sharding* sharding, const In& in, const Out& out,
                int root, int dim) {
  Request request(Operation::scatter, &in.list(), &out.list(), {root, dim});
  return execute(group, request.by(sharding), [&](Call& call) {
    PlanBuilder& plan = call.builder;
    use_root(call, root);
    const Arguments arguments =
        call.use(plan.me() == root ? &in.list() : nullptr, &out.list(), Lead::outputs);
    const Split split = use_split(call, arguments, sharding, dim, true);
    arguments.require_disjoint([&](std::size_t i) {
      return plan.in_place(i, {split.positions(root)}, {split.slots(root)});
    });
    plan_scatter(plan, split, root);
    if (sharding == nullptr) plan.has_size_of(out.list(), plan.ranks());
  });
}

}  // namespace

Task gather(const Group& group, const In& in, const Out& out, int root, int dim) {
  return gather_by(group, nullptr, in, out, root, dim);
}

Task gather(const Group& group, const Sharding& sharding, const In& in, const Out& out, int root,
            int dim) {
  return gather_by(group, &sharding, in, out, root, dim);
}

Task scatter(const Group& group, const In& in, const Out& out, int root, int dim) {
  return scatter_by(group, nullptr, in, out, root, dim);
}

Task scatter(const Group& group, const Sharding& sharding, const In& in, const Out& out, int root,
             int dim) {
  return scatter_by(group, &sharding, in, out, root, dim);
}

Task broadcast(const Group& group, const Out& tensors, int root) {
  return execute(group, {Operation::broadcast, &tensors.list(), nullptr, {root}}, [&](Call& call) {
    use_root(call, root);
    const Tensors& list = tensors.list();
    const Arguments arguments = call.rank() == root ? call.use(&list, nullptr, Lead::inputs)
                                                    : call.use(nullptr, &list, Lead::outputs);
    arguments.require_whole();
    Arguments(nullptr, &list).require_disjoint();
    call.add_forms(list);
    call.add_extents(list);
    plan_broadcast(call.builder, root);
  });
}

Task barrier(const Group& group) {
  return execute(group, {Operation::barrier, nullptr, nullptr},
                 [](Call& call) { call.use(nullptr, nullptr); });
}

}  // namespace riffle
