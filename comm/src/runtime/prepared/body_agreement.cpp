#include "comm/src/runtime/prepared/body_agreement.hpp"

#include <limits>
#include <map>
#include <numeric>

#include "comm/src/runtime/run/checked_call.hpp"
#include "comm/src/runtime/run/opening.hpp"
#include "core/src/overlap.hpp"

namespace riffle::detail {
namespace {

using Calls = std::vector<std::shared_ptr<Call>>;

std::string context_of(const GroupState& group) {
  return text("riffle::prepare on rank ", group.nodes.rank, " of ", group.nodes.size, ": ");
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

/// A collective of `prepare`'s own. All ranks throw if any has a problem.
Activity::Pointer<CheckedCall> meet(const Group& group, std::uint64_t sequence,
                                    const Problem& problem, const Calls& collectives) {
  const auto call = std::make_shared<Call>(group, Operation::prepare);
  call->identity.facts.add(Field::collectives, size_of(collectives));
  auto check = CheckedCall::begin(call, {sequence, Purpose::preparing}, problem);
  check->finish().problem.raise();
  return check;
}

/// Collective. A message that only one of its ends has recorded could only be waited for.
Problem find_lone_message(const SetupComm& ranks, const Calls& pairs) {
  const int me = ranks.rank();
  std::vector<Index> sends(ranks.size());
  std::vector<Index> receives(ranks.size());
  // Each end adds a hash of the two ranks, or subtracts it. One sum then shows if all are paired.
  std::uint64_t balance = 0;
  for (const auto& call : pairs) {
    for (const int to : call->identity.to) {
      if (to != me) ++sends[to], balance += mix(mix(1, me), to);
    }
    for (const int from : call->identity.from) {
      if (from != me) ++receives[from], balance -= mix(mix(1, from), me);
    }
  }
  if (ranks.sum(static_cast<Index>(balance)) == 0) return {};
  const std::vector<Index> sent = ranks.all_to_all(sends);
  const auto from = std::mismatch(sent.begin(), sent.end(), receives.begin()).first - sent.begin();
  const auto to = static_cast<int>(ranks.smallest(from < ranks.size() ? me : ranks.size()));
  const std::string mine = to != me
                               ? ""
                               : text("rank ", from, " records ", sent[from], " sends to rank ", me,
                                      ", which records ", receives[from], " receives from it");
  return {Problem::mismatch,
          text("riffle::prepare in a group of ", ranks.size(), ": ", ranks.broadcast(mine, to))};
}

/// The number of a message among those that go the same way between its two ranks, which is the
/// same at both its ends. Empty if some `send_recv` would have two.
std::vector<Index> message_numbers(const Calls& calls, int ranks) {
  std::vector<Index> sends(ranks);
  std::vector<Index> receives(ranks);
  std::vector<Index> numbers;
  for (const auto& call : calls) {
    const Identity& ends = call->identity;
    const Index out = ends.to.empty() ? 0 : ++sends[ends.to[0]];
    const Index in = ends.from.empty() ? 0 : ++receives[ends.from[0]];
    if (out != 0 && in != 0 && out != in) return {};
    numbers.push_back(std::max(out, in));
  }
  return numbers;
}

/// All the calls of a batch are begun before any is waited for, so that their order does not
/// matter. MPI's time grows with the square of a backlog, so where all ranks have `numbers`, a
/// batch has only a few of the messages for each peer.
Problem compare_pairs(GroupState& group, const Calls& calls, const std::vector<Index>& numbers,
                      std::vector<Agreed>& agreed) {
  constexpr Index messages_in_batch = 16;
  std::map<Index, std::vector<std::size_t>> batches;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    batches[numbers.empty() ? 0 : numbers[i] / messages_in_batch].push_back(i);
  }
  std::vector<Check::Result> results(calls.size());
  for (const auto& [number, batch] : batches) {
    std::vector<Activity::Pointer<CheckedCall>> checks;
    try {
      for (const std::size_t i : batch) {
        checks.push_back(CheckedCall::begin(calls[i], {0, Purpose::preparing}, {}));
      }
      for (std::size_t i = 0; i < batch.size(); ++i) results[batch[i]] = checks[i]->finish();
    } catch (...) {
      for (const auto& check : checks) check->abandon(true);
      throw;
    }
  }
  Problem first;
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

/// The order of the strides of a rank's tensors.
struct StrideOrder {
  explicit StrideOrder(const Tensors& tensors) {
    for (const ConstTensor& tensor : tensors) {
      if (tensor.size() == 0) continue;
      std::vector<int> axes(tensor.rank());
      std::iota(axes.rbegin(), axes.rend(), 0);
      std::stable_sort(axes.begin(), axes.end(),
                       [&](int a, int b) { return tensor.stride(a) < tensor.stride(b); });
      Index span = 1;
      int last = tensor.rank();
      for (const int axis : axes) {
        hash = mix(hash + 1, axis);
        if (tensor.extent(axis) == 1) continue;
        is_permuted =
            is_permuted || (tensor.layout() == Layout::strided && axis > std::exchange(last, axis));
        nests = nests && tensor.stride(axis) >= span;
        span += tensor.stride(axis) * (tensor.extent(axis) - 1);
      }
    }
  }

  std::uint64_t hash = 0;  ///< 0 for a rank with no elements, which agrees with any order.
  bool is_permuted = false;
  bool nests = true;  ///< Whether each axis steps over all that the nearer ones reach.
};

/// Collective. A plain call cannot know its peers' strides, and so has to send a permuted field
/// across the order of its memory.
bool have_same_permuted_strides(CheckedCall& check, const Tensors& tensors) {
  const StrideOrder order(tensors);
  if (check.smallest(!order.nests ? 0 : order.is_permuted ? 1 : 2) != 1) return false;
  constexpr int abstains = std::numeric_limits<int>::max();
  const auto is_same = [&](int shift) {
    const auto part = static_cast<int>(order.hash >> shift & 0x3fffffff);
    const int least = check.smallest(order.hash == 0 ? abstains : part);
    return least == -check.smallest(order.hash == 0 ? abstains : -part);
  };
  return is_same(0) && is_same(30);
}

void compare_collectives(const Calls& calls, std::vector<Agreed>& agreed) {
  for (const std::shared_ptr<Call>& call : calls) {
    const auto check =
        CheckedCall::begin(call, {call->group.begin_collective(), Purpose::preparing}, {});
    check->finish().problem.raise();
    Identity& identity = call->identity;
    identity.facts.prepare_as(check->sequence());
    if (identity.ends) {
      identity.ends->outgoing.prepare_as(check->sequence());
      identity.ends->incoming.prepare_as(check->sequence());
    }
    if (call->may_follow_memory && have_same_permuted_strides(*check, *call->out)) {
      call->plan.follow_memory();
      if (call->sweeps) {
        for (Stage& stage : call->sweeps->list) stage.plan.follow_memory();
      }
    }
    agreed.push_back({call, std::nullopt});
  }
}

/// Collective. Most bodies have only collectives, which are alike on all ranks. One opening then
/// shows that, and there is nothing more to settle.
bool are_simply_alike(const Group& group, std::uint64_t sequence, const Problem& refusal,
                      const Recording& recording) {
  const auto summary = std::make_shared<Call>(group, Operation::prepare);
  Opening opening(group.rank());
  std::size_t shapes = 0;
  for (const auto& call : recording.calls) {
    if (refusal) break;
    const Header& header = call->identity.facts.signature().header;
    summary->identity.facts.add(Field::collectives, static_cast<Index>(header.call));
    if (header.shape != 0)
      summary->identity.facts.add(Field::extent, static_cast<Index>(header.shape));
    shapes += header.shape != 0 ? 1 : 0;
    opening.raise(Opening::other, call->identity.ends || (call->may_follow_memory &&
                                                          StrideOrder(*call->out).is_permuted));
  }
  // A rank that has the shapes of only some calls agrees with any of the others'.
  opening.raise(Opening::other, shapes != 0 && shapes != recording.calls.size());
  return opening.run(summary, sequence, refusal) && !opening.has(Opening::other);
}

}  // namespace

std::vector<Agreed> agree_on_body(const Group& group, const Recording& recording) {
  GroupState& state = *Access::state(group);
  Calls pairs;
  Calls collectives;
  for (const auto& call : recording.calls) {
    (is_collective(call->operation) ? collectives : pairs).push_back(call);
  }
  const Problem refusal =
      recording.refusal ? recording.refusal : find_dependence(state, recording.calls);
  const std::uint64_t sequence = state.begin_collective();
  std::vector<Agreed> agreed;
  if (are_simply_alike(group, sequence, refusal, recording)) {
    for (const auto& call : collectives) {
      call->identity.facts.prepare_as(state.begin_collective());
      agreed.push_back({call, std::nullopt});
    }
    return agreed;
  }
  const auto all = meet(group, sequence, refusal, collectives);
  if (all->smallest(pairs.empty() ? 1 : 0) == 0) {
    const SetupComm ranks = SetupComm(state.control.get(), Access::timeout(group)).patient();
    all->guarded([&] { return find_lone_message(ranks, pairs); }).raise();
    std::vector<Index> numbers = message_numbers(pairs, group.size());
    if (all->smallest(numbers.size() == pairs.size() ? 1 : 0) == 0) numbers.clear();
    const Problem problem = compare_pairs(state, pairs, numbers, agreed);
    meet(group, state.begin_collective(), problem, collectives);
  }
  compare_collectives(collectives, agreed);
  return agreed;
}

}  // namespace riffle::detail
