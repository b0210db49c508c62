// The compiled part of `all_gather_int32` and `all_to_all_int32`.
#include <limits>

#include <riffle/int32.hpp>

#include "comm/src/operations/all_to_all.hpp"
#include "comm/src/operations/integers.hpp"
#include "comm/src/plan/planners.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle {

using namespace detail;

namespace {

using Int32s = std::vector<std::int32_t>;

std::int32_t narrowed(Index value) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (value < Limits::min() || value > Limits::max()) reject(value, " does not fit in 32 bits");
  return static_cast<std::int32_t>(value);
}

/// Calls `fill()`. If that throws, the call is not like any earlier one, and `describe` throws the
/// same where other ranks may learn of it.
template <class Fill, class Describe>
void execute_on_numbers(const Group& group, Request request, const Fill& fill,
                        const Describe& describe) {
  std::exception_ptr error;
  try {
    fill();
  } catch (const Error&) {
    error = std::current_exception();
    request.can_repeat = false;
  }
  execute(group, request, [&](Call& call) {
    if (error) std::rethrow_exception(error);
    describe(call);
  });
}

template <class Value>
Int32s gather_one(const Group& group, const Value& value) {
  if (!blocks_at_once(group, "all_gather_int32")) return gather_one(group.blocking(), value);
  const Integers<std::int32_t> all{Int32s(group.size())};
  Tensors mine;
  mine.emplace_back(std::in_place,
                    [&] { return describe_values(&all.values()[group.rank()], 1, nullptr); });
  execute_on_numbers(
      group, {Operation::all_gather_int32, &mine, &all.list},
      [&] { all.values()[group.rank()] = narrowed(value()); },
      [&](Call& call) {
        call.use(&mine, &all.list);
        plan_all_gather(call.builder, 0);
      });
  return std::move(all.values());
}

}  // namespace

Int32s all_gather_int32(const Group& group, Index value) {
  return gather_one(group, [&] { return value; });
}

Int32s detail::all_gather_element(const Group& group, const ConstTensor& value) {
  return gather_one(group, [&] {
    if (value.size() != 1)
      reject(name_of("input", 0, value), " has ", value.size(), " elements, not 1");
    const IndexList list(ConstTensor::wrap(value.data(), value.type(), {1}, {1}, value.memory()));
    return list.values(group.stream())[0];
  });
}

Int32s all_to_all_int32(const Group& given, const IndexList& values) {
  const Group group = at_once(given, "all_to_all_int32");
  const Integers<std::int32_t> sent{Int32s(group.size())};
  const Integers<std::int32_t> received{Int32s(group.size())};
  const auto fill = [&] {
    if (values.size() != group.size())
      reject("there are ", values.size(), " values, but ", group.size(), " ranks");
    std::size_t rank = 0;
    for (const Index value : values.values(group.stream())) sent.values()[rank++] = narrowed(value);
  };
  execute_on_numbers(
      group, {Operation::all_to_all, &sent.list, &received.list}, fill,
      [&](Call& call) { describe_all_to_all(call, call.use(&sent.list, &received.list), 0, 0); });
  return std::move(received.values());
}

void detail::write_int32(const Group& group, const Int32s& values, const Tensor& out) {
  if (out.memory() == Memory::host) {
    std::copy(values.begin(), values.end(), static_cast<std::int32_t*>(out.data()));
    return;
  }
  const DeviceGuard guard(gpu::home_of(out.data()).device);
  void* const stream = usable_stream(group.stream());
  gpu::copy(out.data(), values.data(), values.size() * sizeof values[0], stream);
  gpu::synchronize(stream);
}

}  // namespace riffle
