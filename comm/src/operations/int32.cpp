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

template <class Value>
Int32s gather_one(const Group& group, const Value& value) {
  Integers<std::int32_t> all;
  Tensors mine;
  execute(at_once(group, "all_gather_int32"), Operation::all_gather_int32, [&](Call& call) {
    all = Integers<std::int32_t>(Int32s(call.ranks()));
    all.values()[call.rank()] = narrowed(value());
    mine.push_back(partial(all.list[0], call.rank(), 1));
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

Int32s all_to_all_int32(const Group& group, const IndexList& values) {
  Integers<std::int32_t> sent;
  Integers<std::int32_t> received;
  execute(at_once(group, "all_to_all_int32"), Operation::all_to_all, [&](Call& call) {
    if (values.size() != call.ranks()) {
      reject("there are ", values.size(), " values, but ", call.ranks(), " ranks");
    }
    Int32s narrow;
    for (const Index value : values.values(call.stream)) narrow.push_back(narrowed(value));
    sent = Integers<std::int32_t>(std::move(narrow));
    received = Integers<std::int32_t>(Int32s(call.ranks()));
    describe_all_to_all(call, call.use(&sent.list, &received.list), 0, 0);
  });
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
