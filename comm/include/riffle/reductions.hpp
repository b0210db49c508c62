#pragma once

#include <riffle/group.hpp>
#include <riffle/sharding.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

// Element-wise reductions of numbers; complex ones take `sum` and `avg`. Integers wrap. A NaN
// loses to a number in `min` and `max`. Outside NCCL, 16-bit floats are combined in `float` and
// rounded once.
namespace riffle {

/// Gives every rank the same bits. An output may be its input.
Task all_reduce(const Group& group, const In& in, const Out& out, Op op = Op::sum);

/// As `all_reduce`, for the root alone. Other ranks' `out` is ignored.
Task reduce(const Group& group, const In& in, const Out& out, int root, Op op = Op::sum);

/// Reduces whole tensors, and leaves each rank its equal part, or its part of the sharding.
Task reduce_scatter(const Group& group, const In& in, const Out& out, Op op = Op::sum);
Task reduce_scatter(const Group& group, const In& in, const Out& out, int dim, Op op = Op::sum);
Task reduce_scatter(const Group& group, const Sharding& sharding, const In& in, const Out& out,
                    Op op = Op::sum);
Task reduce_scatter(const Group& group, const Sharding& sharding, const In& in, const Out& out,
                    int dim, Op op = Op::sum);

}  // namespace riffle
