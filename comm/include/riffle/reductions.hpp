#pragma once

#include <string>

#include <riffle/group.hpp>
#include <riffle/sharding.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

// Element-wise reductions of numbers, and of arrays of them by component. Complex numbers take
// `sum` and `avg`. `bool` takes `min` and `max`, which are "and" and "or". Integers wrap. A NaN
// wins in `min` and `max`. Outside NCCL, 16-bit floats are combined in `float` and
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

/// Gives rank r the reduction over ranks 0 to r, in that order. An output may be its input.
Task inclusive_scan(const Group& group, const In& in, const Out& out, Op op = Op::sum);
/// The same over ranks 0 to r - 1. Rank 0 gets the identity, such as 0 for `sum`.
Task exclusive_scan(const Group& group, const In& in, const Out& out, Op op = Op::sum);

/// For each tensor of `float` or `double`: the correctly rounded sum of all its elements on all
/// ranks, which has the same bits however they are dealt. It blocks. NaN and infinity behave as in
/// a plain sum.
[[nodiscard]] std::vector<double> exact_sum(const Group& group, const In& tensors);

/// The same for one tensor.
template <class View, std::enable_if_t<std::is_convertible_v<const View&, ConstTensor>, int> = 0>
[[nodiscard]] double exact_sum(const Group& group, const View& tensor) {
  return exact_sum(group, In(tensor))[0];
}

namespace detail {

using Reduction = Task (*)(const Group&, const In&, const Out&, Op);

template <class T>
T reduce_one(Reduction reduction, const char* name, const Group& group, const T& value, Op op) {
  // It is not on the stack, since a call that fails keeps its tensors for good.
  struct Held final : Owner {
    std::string label() const override { return {}; }
    T value;
  };
  std::shared_ptr<Held> held = make_recycled<Held>();
  T& result = held->value = value;
  const In in(std::in_place, [&] { return describe_value(&result, std::move(held)); });
  const Out out(std::in_place, [&] { return describe_value(&result, nullptr); });
  blocks_at_once(group, name) ? reduction(group, in, out, op)
                              : reduction(group.blocking(), in, out, op);
  return result;
}

}  // namespace detail

// For one number, or one array of them, on the host. These block, and return their result.

template <class T, detail::IfNumbers<T> = 0>
[[nodiscard]] T all_reduce(const Group& group, const T& value, Op op = Op::sum) {
  return detail::reduce_one(all_reduce, "all_reduce", group, value, op);
}

template <class T, detail::IfNumbers<T> = 0>
[[nodiscard]] T inclusive_scan(const Group& group, const T& value, Op op = Op::sum) {
  return detail::reduce_one(inclusive_scan, "inclusive_scan", group, value, op);
}

template <class T, detail::IfNumbers<T> = 0>
[[nodiscard]] T exclusive_scan(const Group& group, const T& value, Op op = Op::sum) {
  return detail::reduce_one(exclusive_scan, "exclusive_scan", group, value, op);
}

}  // namespace riffle
