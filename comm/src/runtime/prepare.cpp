// Records calls, compares them with the other ranks, and makes their schedules.
#include <riffle/prepared.hpp>

#include "comm/src/runtime/checked_call.hpp"
#include "comm/src/runtime/prepared_calls.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/overlap.hpp"
#include "core/src/tuning.hpp"

namespace riffle {

using namespace detail;

namespace {

using Calls = std::vector<std::shared_ptr<Call>>;

std::string context_of(const GroupState& group) {
  return text("riffle::prepare on rank ", group.nodes.rank, " of ", group.nodes.size, ": ");
}

Recording record(const Group& group, const std::function<void(const Group&)>& body) {
  GroupState& state = *Access::state(group);
  Recording recording;
  state.recording = &recording;
  try {
    body(group);
  } catch (...) {
    state.recording = nullptr;
    throw;
  }
  state.recording = nullptr;
  return recording;
}

Problem find_dependence(const GroupState& group, const Calls& calls) {
  struct Use {
    std::size_t call;
    const char* role;
    std::size_t index;
  };
  std::vector<Use> uses;
  std::vector<TensorUse> accesses;
  for (std::size_t call = 0; call < calls.size(); ++call) {
    for (const bool writes : {false, true}) {
      const Tensors* const list = writes ? calls[call]->out : calls[call]->in;
      for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
        uses.push_back({call, writes ? "output" : "input", i});
        accesses.push_back({&(*list)[i], writes});
      }
    }
  }
  const auto name = [&](std::size_t i) {
    const auto [call, role, index] = uses[i];
    return text(name_of(role, index, *accesses[i].tensor), " of the body's call ", call + 1, " (",
                name_of(calls[call]->operation), ")");
  };
  Problem problem;
  const auto access = [&](std::size_t i) { return accesses[i]; };
  for_each_clash(accesses.size(), access, [&](std::size_t output, std::size_t other) {
    if (problem || uses[output].call == uses[other].call) return;
    problem = {Problem::invalid_argument,
               text(context_of(group), name(output), " overlaps ", name(other),
                    "; the calls of one body must be independent")};
  });
  return problem;
}

/// What the ranks of a call have settled about it.
struct Agreed {
  std::shared_ptr<Call> call;
  std::optional<TensorOrders> senders_orders;
  bool gains_from_blocking = false;
};

/// All are begun before any is waited for, so that their order does not matter.
Problem compare_pairs(GroupState& group, const Calls& calls, const Problem& refusal,
                      std::vector<Agreed>& agreed) {
  std::vector<Activity::Pointer<CheckedCall>> checks;
  std::vector<Check::Result> results;
  try {
    for (const auto& call : calls) {
      checks.push_back(CheckedCall::begin(call, Purpose::preparing, refusal));
    }
    for (const auto& check : checks) results.push_back(check->finish());
  } catch (...) {
    for (const auto& check : checks) check->abandon(true);
    throw;
  }
  Problem first = refusal;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Check::Result& result = results[i];
    if (!first) first = result.problem;
    Identity& identity = calls[i]->identity;
    if (result.may_send && !identity.to.empty()) {
      identity.ends->outgoing.prepare_as(++group.prepared_sends[identity.to[0]]);
    }
    if (result.may_receive && !identity.from.empty()) {
      identity.ends->incoming.prepare_as(++group.prepared_receives[identity.from[0]]);
    }
    agreed.push_back({calls[i], result.senders_orders});
  }
  return first;
}

void require_same_count(const GroupState& group, CheckedCall& check, int count) {
  const int fewest = check.smallest(count);
  const int most = -check.smallest(-count);
  if (fewest == most) return;
  const auto first_with = [&](int n) {
    return check.smallest(count == n ? group.nodes.rank : group.nodes.size);
  };
  const int has_fewest = first_with(fewest);
  const int has_most = first_with(most);
  throw Mismatch(text("riffle::prepare in a group of ", group.nodes.size, ": ranks ", has_fewest,
                      " and ", has_most,
                      " disagree on the number of collectives in the body: rank ", has_fewest,
                      " has ", fewest, ", rank ", has_most, " has ", most));
}

void compare_collectives(GroupState& group, const Calls& calls, const Problem& refusal,
                         std::vector<Agreed>& agreed) {
  const bool any_checked =
      std::any_of(calls.begin(), calls.end(), [](const auto& call) { return call->checked; });
  for (const std::shared_ptr<Call>& call : calls) {
    const auto check = CheckedCall::begin(call, Purpose::preparing, refusal);
    check->finish().problem.raise();
    if (call == calls.front()) require_same_count(group, *check, static_cast<int>(calls.size()));
    Identity& identity = call->identity;
    identity.facts.prepare_as(check->sequence());
    if (identity.ends) {
      identity.ends->outgoing.prepare_as(check->sequence());
      identity.ends->incoming.prepare_as(check->sequence());
    }
    const bool may_ask = identity.whole_group && !any_checked;
    const bool gains = may_ask && gains_from_blocking(Run::situation_of(*call, Mode::prepared),
                                                      call->plan.bytes_out, group.abilities);
    // One large rank is reason enough, but none may have been checked.
    const int vote = check->smallest(!may_ask ? 0 : gains ? 1 : 2);
    agreed.push_back({call, std::nullopt, vote == 1});
  }
}

/// The whole group has now compared the call, so in a large one a run need only be compared between
/// ranks that exchange data. A barrier's comparison is all that it is.
void narrow_audience(Call& call) {
  if (!call.identity.whole_group || call.ranks() <= tuning().one_round_ranks ||
      call.operation == Operation::barrier || !Run::path_for(call, Mode::prepared).has_legs()) {
    return;
  }
  std::vector<int> partners;
  for (const Legs* legs : {&call.plan.sends, &call.plan.receives}) {
    for (const Leg& leg : *legs) {
      for (int i = 0; i < leg.peers; ++i) partners.push_back(leg.peer + i);
    }
  }
  std::sort(partners.begin(), partners.end());
  partners.erase(std::unique(partners.begin(), partners.end()), partners.end());
  call.keep_to(partners);
}

/// The scratch that a `recv` needs if its sender's layout differs from its own.
Index reordered_bytes(const Call& call, std::optional<TensorOrders> senders_orders) {
  const Identity& identity = call.identity;
  const bool may_differ =
      !senders_orders ||
      senders_orders->bits != identity.expected().signature().header.tensor_orders;
  if (identity.from.empty() || call.memory != Memory::host || !may_differ) return 0;
  Index largest = 0;
  for (const ConstTensor& tensor : *call.out) {
    if (tensor.rank() > 1) largest = std::max(largest, tensor.size() * tensor.type().size);
  }
  return largest;
}

/// Also gets all that a run could need, so that none allocates.
PreparedCalls::Step schedule(const Agreed& agreed) {
  Call& call = *agreed.call;
  const bool is_message = !is_collective(call.operation);
  if (!agreed.gains_from_blocking) narrow_audience(call);
  // A sender that ran ahead of its receiver would fill their queue, and then have to allocate.
  call.identity.in_step = is_message && !call.uses_nccl();
  PreparedCalls::Step step{agreed.call, Activity::share(Run::make(agreed.call, Mode::prepared)),
                           nullptr, nullptr};
  step.run->guarded([&] {
    if (is_message) {
      call.reorder_scratch =
          call.group.host_pool.lease(reordered_bytes(call, agreed.senders_orders));
    }
    host_threads(call.stream);  // Finding the default ones allocates, the first time.
  });
  if (agreed.gains_from_blocking) {
    step.all_blocking = Run::make(agreed.call, Mode::blocking);
    step.vote.reset(new BlockingVote(agreed.call));
  }
  return step;
}

/// The kernels' tables are uploaded on the group's stream, and runs may use any other.
void wait_for_uploads(const std::vector<PreparedCalls::Step>& steps) {
  const auto on_device = std::find_if(steps.begin(), steps.end(), [](const auto& step) {
    return step.call->memory == Memory::device;
  });
  if (on_device == steps.end()) return;
  const gpu::Handle uploaded = on_device->run->guarded([&] {
    gpu::Handle event = gpu::make_event();
    gpu::record(event.get(), on_device->call->group.device.stream.get());
    return event;
  });
  on_device->run->wait_until([&] { return gpu::reached(uploaded.get()); });
}

PreparedCalls& calls_of(const std::shared_ptr<PreparedCalls>& calls) {
  if (!calls) reject("riffle::Prepared: this one is empty; make one with riffle::prepare");
  return *calls;
}

}  // namespace

Prepared prepare(const Group& group, const std::function<void(const Group&)>& body) {
  const ProfileRegion region("prepare");
  const std::shared_ptr<GroupState> state = Access::state(at_once(group, "prepare"));
  state->admit("prepare");
  const Recording recording = record(group, body);
  if (!recording.refusal) state->poll();
  Calls pairs;
  Calls collectives;
  for (const auto& call : recording.calls) {
    (is_collective(call->operation) ? collectives : pairs).push_back(call);
  }

  std::vector<Agreed> agreed;
  Problem problem =
      recording.refusal ? recording.refusal : find_dependence(*state, recording.calls);
  problem = compare_pairs(*state, pairs, problem, agreed);
  compare_collectives(*state, collectives, problem, agreed);
  problem.raise();

  std::vector<PreparedCalls::Step> steps(agreed.size());
  std::transform(agreed.begin(), agreed.end(), steps.begin(), schedule);
  wait_for_uploads(steps);
  return Access::prepared(std::make_shared<PreparedCalls>(state, std::move(steps)));
}

void Prepared::run() const { calls_of(calls_).run(); }

Task Prepared::start() const {
  calls_of(calls_).start();
  return Access::task(calls_->group(), calls_);
}

bool Prepared::can_enqueue() const { return calls_of(calls_).can_enqueue(); }

void Prepared::enqueue(const Stream& stream) const { calls_of(calls_).enqueue(stream); }

}  // namespace riffle
