#include <riffle/reductions.hpp>

#include "comm/src/executor/execute.hpp"
#include "comm/src/operations/shapes.hpp"
#include "core/src/scalars.hpp"

namespace riffle {

using namespace detail;

namespace {

void use_reduction(Call& call, const Tensors& in, Op op) {
  for (std::size_t i = 0; i < in.size(); ++i) {
    const Scalar scalar = in[i].type().scalar;
    const bool defined = is_complex(scalar)   ? op == Op::sum || op == Op::avg
                         : is_integer(scalar) ? op < Op::avg
                                              : is_number(scalar) && op <= Op::avg;
    if (!defined) {
      reject(name_of("input", i, in[i]), " is ", to_string(in[i].type()), ", which has no ",
             name_of(op));
    }
    if (call.memory == Memory::device && call.group.device.network &&
        (scalar == Scalar::int16 || scalar == Scalar::uint16)) {
      throw Unsupported(text("the nccl back end cannot reduce ", name_of("input", i, in[i]),
                             ", which is ", to_string(in[i].type())));
    }
  }
  call.facts.add(Field::reduction, static_cast<Index>(op));
}

void describe_reduce(Call& call, const Arguments& arguments, Native::Kind kind, int root, Op op) {
  Plan& plan = call.plan;
  use_reduction(call, arguments.in(), op);
  arguments.require_same_shapes({});
  arguments.require_disjoint(
      [&](std::size_t i) { return plan.in_place(i, Along::whole(), Along::whole()); });
  call.add_forms(arguments.in());
  call.add_extents(arguments.in());
  plan.make_native(kind, root, op);
  plan.native_in(Along::whole());
  if (arguments.has_out()) plan.native_out(Along::whole());
}

Task reduce_scatter_by(const Group& group, const Sharding* sharding, const In& in, const Out& out,
                       int dim, Op op) {
  return execute(group, Operation::reduce_scatter, [&](Call& call) {
    const Arguments arguments = call.use(&in.list(), &out.list());
    use_reduction(call, in.list(), op);
    const Split split = use_split(call, arguments, sharding, dim, true);
    arguments.require_disjoint();
    plan_reduce_scatter(call.plan, split, op);
  });
}

}  // namespace

Task all_reduce(const Group& group, const In& in, const Out& out, Op op) {
  return execute(group, Operation::all_reduce, [&](Call& call) {
    describe_reduce(call, call.use(&in.list(), &out.list()), Native::all_reduce, 0, op);
  });
}

Task reduce(const Group& group, const In& in, const Out& out, int root, Op op) {
  return execute(group, Operation::reduce, [&](Call& call) {
    use_root(call, root);
    const Tensors* const result = call.group.rank == root ? &out.list() : nullptr;
    describe_reduce(call, call.use(&in.list(), result, Lead::inputs), Native::reduce, root, op);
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
