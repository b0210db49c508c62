#include <riffle/reductions.hpp>

#include <riffle/detail/for_bindings.hpp>

#include "comm/src/operations/shapes.hpp"
#include "comm/src/plan/scan.hpp"
#include "comm/src/runtime/execute.hpp"

namespace riffle {

using namespace detail;

namespace {

/// For the reductions that NCCL does itself.
void use_native_reduction(Call& call, const Arguments& arguments, Op op) {
  use_reduction(call, arguments, op);
  const Tensors& in = arguments.in();
  for (std::size_t i = 0; call.uses_nccl() && i < in.size(); ++i) {
    const Scalar numbers = in[i].numbers();
    if (numbers != Scalar::int16 && numbers != Scalar::uint16) continue;
    throw Unsupported(text("the nccl back end cannot reduce ", name_of("input", i, in[i]),
                           ", which is ", to_string(ElementType{numbers, 2})));
  }
}

void use_whole_tensors(Call& call, const Arguments& arguments) {
  PlanBuilder& plan = call.builder;
  arguments.require_same_shapes({});
  arguments.require_disjoint(
      [&](std::size_t i) { return plan.in_place(i, {Along::whole()}, {Along::whole()}); });
  call.add_forms(arguments.in());
  call.add_extents(arguments.in());
}

Task reduce_scatter_by(const Group& group, const Sharding* sharding, const In& in, const Out& out,
                       int dim, Op op) {
  Request request(Operation::reduce_scatter, &in.list(), &out.list(), {dim, static_cast<int>(op)});
  return execute(group, request.by(sharding), [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    use_native_reduction(call, arguments, op);
    const Split split = use_split(call, arguments, sharding, dim, true);
    arguments.require_disjoint();
    plan_reduce_scatter(call.builder, split, op);
  });
}

Task scan(const Group& group, Operation operation, const In& in, const Out& out, Op op,
          bool reverse = false) {
  return execute(
      group, {operation, &in.list(), &out.list(), {static_cast<int>(op), reverse ? 1 : 0}},
      [&](Call& call) {
        const Arguments arguments = call.use(&in.list(), &out.list());
        if (op == Op::avg) reject("a scan takes sum, prod, min or max, and not avg");
        use_reduction(call, arguments, op);
        use_whole_tensors(call, arguments);
        const ScanOptions options{op, operation == Operation::inclusive_scan, reverse};
        const bool has_stages = call.memory == Memory::host && call.mode != Mode::async &&
                                call.group.abilities.has_stages();
        if (has_stages) describe_scan(call.builder, in.list(), out.list(), options);
        // Its legs would take room for the terms of all ranks.
        if (has_stages && call.mode == Mode::blocking) return;
        plan_scan(call.builder, in.list(), out.list(), options, call.scratch());
      });
}

}  // namespace

Task inclusive_scan(const Group& group, const In& in, const Out& out, Op op) {
  return scan(group, Operation::inclusive_scan, in, out, op);
}

Task exclusive_scan(const Group& group, const In& in, const Out& out, Op op) {
  return scan(group, Operation::exclusive_scan, in, out, op);
}

Task detail::reverse_scan(const Group& group, const In& in, const Out& out, bool inclusive) {
  const Operation operation = inclusive ? Operation::inclusive_scan : Operation::exclusive_scan;
  return scan(group, operation, in, out, Op::sum, true);
}

Task all_reduce(const Group& group, const In& in, const Out& out, Op op) {
  return execute(group, {Operation::all_reduce, &in.list(), &out.list(), {static_cast<int>(op)}},
                 [&](Call& call) {
                   const Arguments arguments = call.use(&in.list(), &out.list());
                   use_native_reduction(call, arguments, op);
                   use_whole_tensors(call, arguments);
                   plan_all_reduce(call.builder, op);
                 });
}

Task reduce(const Group& group, const In& in, const Out& out, int root, Op op) {
  return execute(group, {Operation::reduce, &in.list(), &out.list(), {root, static_cast<int>(op)}},
                 [&](Call& call) {
                   use_root(call, root);
                   const Tensors* const result = call.rank() == root ? &out.list() : nullptr;
                   const Arguments arguments = call.use(&in.list(), result, Lead::inputs);
                   use_native_reduction(call, arguments, op);
                   use_whole_tensors(call, arguments);
                   plan_reduce(call.builder, root, op);
                 });
}

Task reduce_scatter(const Group& group, const In& in, const Out& out, Op op) {
  return reduce_scatter_by(group, nullptr, in, out, 0, op);
}

Task reduce_scatter(const Group& group, const In& in, const Out& out, int dim, Op op) {
  return reduce_scatter_by(group, nullptr, in, out, dim, op);
}

Task reduce_scatter(const Group& group, const Sharding& sharding, const In& in, const Out& out,
                    Op op) {
  return reduce_scatter_by(group, &sharding, in, out, 0, op);
}

Task reduce_scatter(const Group& group, const Sharding& sharding, const In& in, const Out& out,
                    int dim, Op op) {
  return reduce_scatter_by(group, &sharding, in, out, dim, op);
}

}  // namespace riffle
