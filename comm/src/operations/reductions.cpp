#include <riffle/reductions.hpp>

#include "comm/src/operations/shapes.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/scalars.hpp"

namespace riffle {

using namespace detail;

namespace {

void use_reduction(Call& call, const Tensors& in, Op op) {
  if (op > Op::avg) reject(static_cast<int>(op), " is not a value of riffle::Op");
  for (std::size_t i = 0; i < in.size(); ++i) {
    const Scalar scalar = in[i].type().scalar;
    const bool defined = is_complex(scalar)   ? op == Op::sum || op == Op::avg
                         : is_integer(scalar) ? op < Op::avg
                                              : is_number(scalar);
    if (!defined) {
      reject(name_of("input", i, in[i]), " is ", to_string(in[i].type()), ", which has no ",
             name_of(op));
    }
    if (call.uses_nccl() && (scalar == Scalar::int16 || scalar == Scalar::uint16)) {
      throw Unsupported(text("the nccl back end cannot reduce ", name_of("input", i, in[i]),
                             ", which is ", to_string(in[i].type())));
    }
  }
  call.identity.facts.add(Field::reduction, static_cast<Index>(op));
}

void use_whole_reduction(Call& call, const Arguments& arguments, Op op) {
  PlanBuilder& plan = call.builder;
  use_reduction(call, arguments.in(), op);
  arguments.require_same_shapes({});
  arguments.require_disjoint(
      [&](std::size_t i) { return plan.in_place(i, {Along::whole()}, {Along::whole()}); });
  call.add_forms(arguments.in());
  call.add_extents(arguments.in());
}

Task reduce_scatter_by(const Group& group, const Sharding* sharding, const In& in, const Out& out,
                       int dim, Op op) {
  return execute(group, Operation::reduce_scatter, [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    use_reduction(call, in.list(), op);
    const Split split = use_split(call, arguments, sharding, dim, true);
    arguments.require_disjoint();
    plan_reduce_scatter(call.builder, split, op);
  });
}

}  // namespace

Task all_reduce(const Group& group, const In& in, const Out& out, Op op) {
  return execute(group, Operation::all_reduce, [&](Call& call) {
    use_whole_reduction(call, call.use(&in.list(), &out.list()), op);
    plan_all_reduce(call.builder, op);
  });
}

Task reduce(const Group& group, const In& in, const Out& out, int root, Op op) {
  return execute(group, Operation::reduce, [&](Call& call) {
    use_root(call, root);
    const Tensors* const result = call.rank() == root ? &out.list() : nullptr;
    use_whole_reduction(call, call.use(&in.list(), result, Lead::inputs), op);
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
