#include "comm/src/runtime/execute.hpp"

#include "comm/src/runtime/cache/kept_call.hpp"
#include "comm/src/runtime/prepared/prepared_calls.hpp"
#include "comm/src/runtime/run/checked_call.hpp"
#include "comm/src/runtime/run/opening.hpp"
#include "comm/src/runtime/run/run.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

/// Where the ranks compare before they move anything, a refusal is something to tell them of.
template <class Checks>
Problem refusal_of(const Call& call, const Checks& checks) try {
  try {
    checks();
  } catch (...) {
    if (call.operation == Operation::refused || call.operation == Operation::refused_message) throw;
    rethrow_with(call.context());
  }
  return {};
} catch (const Error& error) {
  Problem refusal = Problem::of(error);
  // Waiting for the others would poll the GPU, which a stream that is capturing does not survive.
  const bool is_shared = call.checked || call.mode == Mode::prepared ||
                         (call.opening != nullptr && refusal.kind != Problem::unsupported);
  // A call on another group than the body's must not talk to that group at all.
  if (is_shared && (!is_recording || call.mode == Mode::prepared)) return refusal;
  // The call cannot simply be made again, so its peers must not be left waiting.
  if (refusal.kind == Problem::transport) call.group.fail(std::current_exception());
  throw;
}

/// Throws unless the ranks agree.
void finish_check(const std::shared_ptr<Call>& call, CheckedCall& check) {
  const auto [problem, may_send, may_receive, senders_orders, was_left] = check.finish();
  if (problem && (may_send || may_receive)) {
    // The side of a point-to-point call that agrees has a peer waiting for it.
    (may_send ? call->identity.from : call->identity.to).clear();
    call->builder.drop_side(may_receive);
    const auto run = Run::make(call, true);
    run->begin(0, false);
    run->wait();
  }
  problem.raise();
}

/// A checked call that blocks tells its peers of a refusal, in the place of its messages. One that
/// does not block sends nothing, and can be made again.
void count_messages(const Call& call, const Problem& refusal) {
  if (call.mode == Mode::async) refusal.raise();
  for (const int peer : call.identity.to) ++call.group.sends[peer];
  for (const int peer : call.identity.from) ++call.group.receives[peer];
}

/// Trouble is rare, so only then do the ranks find out what it is.
void open(const std::shared_ptr<Call>& call, std::uint64_t sequence, const Problem& refusal) {
  const auto check = [&] {
    finish_check(call, *CheckedCall::begin(call, {sequence, Purpose::checking}, refusal));
  };
  if (call->checked) check();
  if (!call->opening->run(call, sequence, refusal)) check();
}

/// Makes a call's run, after as much of its check as its mode allows.
Activity::Pointer<Run> make_checked(const std::shared_ptr<Call>& call, std::uint64_t sequence,
                                    const Problem& refusal) {
  const bool async = call->mode == Mode::async;
  auto check = CheckedCall::begin(call, {sequence, Purpose::checking}, refusal);
  if (!async || !check->leave_unless_all_come()) {
    finish_check(call, *check);
    return Run::make(call, !async);
  }
  try {
    auto run = Run::make(call, false);
    run->follow(std::move(check));
    return run;
  } catch (...) {
    check->abandon(true);
    throw;
  }
}

/// Point-to-point calls are counted by peer, and get no number.
std::uint64_t take_turn(const Call& call, const Problem& refusal) {
  call.group.poll();
  if (is_collective(call.operation)) return call.group.begin_collective();
  count_messages(call, refusal);
  return 0;
}

/// For a run that has begun, and that does not block.
Task task_for(const std::shared_ptr<GroupState>& state, std::shared_ptr<Run> run) {
  Run::post(run);
  run->guarded([&] { run->claim_tensors(); });
  return Access::task(state, std::move(run));
}

/// For a run that has begun.
Task conclude(const std::shared_ptr<GroupState>& state, KeptCall::Use use) {
  if (use->call().mode == Mode::async) return task_for(state, KeptCall::share(std::move(use)));
  use->run().wait();
  return {};
}

Task repeat(const std::shared_ptr<GroupState>& state, KeptCall::Use use) {
  const Call& call = use->call();
  use->run().begin(take_turn(call, {}), call.mode == Mode::async);
  return conclude(state, std::move(use));
}

/// `key` is null for a call that will not be kept.
[[gnu::noinline]] Task plan_and_run(const Group& group, const Request& request, const CallKey* key,
                                    void (*describe)(const void*, Call&), const void* context) {
  const std::shared_ptr<GroupState>& state = Access::state(group);
  Index held = -bytes_held();
  std::shared_ptr<Call> call = make_recycled<Call>(group, request.operation, &request);
  const Mode mode = call->mode;
  Problem refusal = refusal_of(*call, [&] {
    if (is_recording && mode != Mode::prepared) {
      reject("it is in the body of another group's prepare, where it would run once and not be ",
             "recorded; prepare each group's calls separately");
    }
    if (mode == Mode::async) state->pending.require_room(1);
    describe(context, *call);
    call->builder.finish();
    if (mode != Mode::prepared) require_unclaimed(*call);
    if (call->check_run) call->check_run(*call);
  });
  call->name_origin(group);
  // A derivative's signature names the call that it comes from. `name_origin` cannot change that
  // in a message's signature, or in the copies made for pairs of ranks, so those are not kept.
  if (Access::is_derivative(group) &&
      (!is_collective(call->operation) || !call->identity.pair_hashes.empty())) {
    key = nullptr;
  }
  if (mode == Mode::prepared) {
    state->recording->add(std::move(call), std::move(refusal));
    return {};
  }
  held += bytes_held();

  const std::uint64_t sequence = take_turn(*call, refusal);
  if (call->opening != nullptr) {
    open(call, sequence, refusal);
    if (!call->has_tensors()) return {};
  }
  held -= bytes_held();
  Activity::Pointer<Run> run = call->checked && call->opening == nullptr
                                   ? make_checked(call, sequence, refusal)
                                   : Run::make(std::move(call), mode == Mode::blocking);
  run->begin(sequence, mode == Mode::async);
  held += bytes_held();
  if (key != nullptr && CallCache::is_worth_keeping(run->call(), held)) {
    return conclude(state, state->cache.keep(*key, request, std::move(run), held));
  }
  if (mode == Mode::async) return task_for(state, Activity::share(std::move(run)));
  run->wait();
  return {};
}

}  // namespace

Task execute(const Group& group, const Request& request, void (*describe)(const void*, Call&),
             const void* context) {
  const char* const name = name_of(request.operation);
  const std::shared_ptr<GroupState>& state = Access::state(group, name);
  const ProfileRegion region(name);
  state->admit(name);
  const DeviceGuard guard(state->device.ordinal);
  const bool may_repeat = request.can_repeat && !is_recording && state->recording == nullptr &&
                          !Access::is_checked(group);
  if (!may_repeat) return plan_and_run(group, request, nullptr, describe, context);
  const CallKey key(group, request);
  if (KeptCall::Use use = state->cache.find(key, group, request))
    return repeat(state, std::move(use));
  return plan_and_run(group, request, &key, describe, context);
}

}  // namespace riffle::detail
