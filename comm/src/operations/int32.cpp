// The compiled part of `all_gather_int32` and `all_to_all_int32`.
#include <limits>

#include <riffle/int32.hpp>

#include "comm/src/executor/execute.hpp"
#include "comm/src/operations/all_to_all.hpp"
#include "comm/src/operations/integers.hpp"
#include "comm/src/plan/planners.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/gpu/runtime.hpp"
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
  const auto describe = [&](Call& call) {
    const std::int32_t own = narrowed(value());
    if (call.on_board()) return call.facts.set_payload(static_cast<std::uint64_t>(own));
    all = Integers<std::int32_t>(Int32s(call.group.size, own));
    mine = {partial(all.list[0], call.group.rank, 1)};
    call.use(&mine, &all.list);
    plan_all_gather(call.plan, 0, call.prefers_native());
  };
  execute(group.blocking(), Operation::all_gather_int32, describe);
  if (all.owner) return std::move(all.values());
  const GroupState& state = *Access::state(group);
  Int32s result(state.size);
  for (int rank = 0; rank < state.size; ++rank) {
    result[rank] = static_cast<std::int32_t>(BoardAgreement::payload_of(state, rank));
  }
  return result;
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
  execute(group.blocking(), Operation::all_to_all, [&](Call& call) {
    if (values.size() != call.group.size) {
      reject("there are ", values.size(), " values, but ", call.group.size, " ranks");
    }
    Int32s narrow;
    for (const Index value : values.values(call.stream)) narrow.push_back(narrowed(value));
    sent = Integers<std::int32_t>(std::move(narrow));
    received = Integers<std::int32_t>(Int32s(call.group.size));
    describe_all_to_all(call, call.use(&sent.list, &received.list), 0, 0);
  });
  return std::move(received.values());
}

void detail::write_int32(const Group& group, const Int32s& values, const Tensor& out) {
  if (out.memory() == Memory::host) {
    std::copy(values.begin(), values.end(), static_cast<std::int32_t*>(out.data()));
    return;
  }
  void* const stream = device_stream(group.stream());
  gpu::copy(out.data(), values.data(), values.size() * sizeof values[0], stream);
  gpu::synchronize(stream);
}

}  // namespace riffle
