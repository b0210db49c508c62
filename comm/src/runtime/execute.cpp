#include "comm/src/runtime/execute.hpp"

#include "comm/src/runtime/checked_call.hpp"
#include "comm/src/runtime/prepared_calls.hpp"
#include "comm/src/runtime/run.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

/// Where the ranks compare before they move anything, a refusal is something to tell them of.
template <class Checks>
Problem refusal_of(const Call& call, const Checks& checks) try {
  try {
    checks();
  } catch (...) {
    rethrow_with(call.context());
  }
  return {};
} catch (const Error& error) {
  if (!call.checked && call.mode != Mode::prepared) throw;
  return Problem::of(error);
}

/// Returns the call's number, if the ranks agree.
std::uint64_t check_first(const std::shared_ptr<Call>& call, const Problem& refusal) {
  const auto check = CheckedCall::begin(call, Purpose::checking, refusal);
  const auto [problem, may_send, may_receive, senders_orders] = check->finish();
  if (problem && (may_send || may_receive)) {
    // The side of a point-to-point call that agrees has a peer waiting for it.
    (may_send ? call->identity.from : call->identity.to).clear();
    call->builder.drop_side(may_receive);
    const auto run = Run::make(call, Mode::blocking);
    run->begin(0, false);
    run->wait();
  }
  problem.raise();
  return check->sequence();
}

}  // namespace

Task execute(const Group& group, Operation operation, void (*describe)(const void*, Call&),
             const void* context) {
  const std::shared_ptr<GroupState>& state = Access::state(group);
  const ProfileRegion region(name_of(operation));
  state->admit(name_of(operation));

  std::shared_ptr<Call> call = make_recycled<Call>(group, operation);
  const Mode mode = call->mode;
  Problem refusal = refusal_of(*call, [&] {
    describe(context, *call);
    call->builder.finish();
  });
  if (mode == Mode::prepared) {
    state->recording->add(std::move(call), std::move(refusal));
    return {};
  }

  state->poll();
  const std::uint64_t sequence = call->checked              ? check_first(call, refusal)
                                 : is_collective(operation) ? state->begin_collective()
                                                            : 0;
  auto run = Run::make(std::move(call), mode);
  run->begin(sequence, mode == Mode::async);
  if (mode == Mode::blocking) {
    run->wait();
    return {};
  }
  std::shared_ptr<Run> pending = Activity::share(std::move(run));
  Run::post(pending);
  return Access::task(state, std::move(pending));
}

struct KeptCall {
  std::shared_ptr<Call> call;
  Activity::Pointer<Run> run;
};

const Tensors& execute_kept(const Group& group, Operation operation,
                            std::shared_ptr<KeptCall>& kept, void (*describe)(Call&),
                            const std::function<void(const Tensors&)>& fill) {
  GroupState& state = *Access::state(group);
  const ProfileRegion region(name_of(operation));
  state.admit(name_of(operation));
  if (!kept) {
    const auto call = std::make_shared<Call>(group.on(Stream()), operation);
    describe(*call);
    call->builder.finish();
    kept = std::make_shared<KeptCall>(KeptCall{call, Run::make(call, Mode::blocking)});
  }
  Call& call = *kept->call;
  call.checked = Access::is_checked(group);
  call.timeout = Access::timeout(group);
  const Problem refusal = refusal_of(call, [&] { fill(*call.in); });
  state.poll();
  kept->run->begin(call.checked ? check_first(kept->call, refusal) : state.begin_collective(),
                   false);
  kept->run->wait();
  return *call.out;
}

}  // namespace riffle::detail
