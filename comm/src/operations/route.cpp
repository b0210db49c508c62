#include <riffle/route.hpp>

#include <numeric>

#include "comm/src/operations/all_to_all.hpp"
#include "comm/src/operations/integers.hpp"
#include "comm/src/operations/route_state.hpp"
#include "comm/src/runtime/execute.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle {

using namespace detail;

namespace {

std::vector<Index> read_counts(const char* name, const IndexList& list, const Call& call) {
  std::vector<Index> counts = list.values(call.stream);
  if (size_of(counts) != call.ranks()) {
    reject(name, " has ", counts.size(), " entries, but the group has ", call.ranks(), " ranks");
  }
  Index total = 0;
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    if (counts[rank] < 0) reject(name, '[', rank, "] is ", counts[rank]);
    total = checked_sum(total, counts[rank]);
  }
  return counts;
}

std::vector<int> read_neighbours(const IndexList& list, const Call& call,
                                 const std::vector<Index>& counts) {
  std::vector<int> ranks;
  for (const Index rank : list.values(call.stream)) {
    require_rank("neighbour", rank, call.ranks());
    if (rank != call.rank()) ranks.push_back(static_cast<int>(rank));
  }
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  for (int rank = 0; rank < call.ranks(); ++rank) {
    if (counts[rank] == 0 || rank == call.rank()) continue;
    if (!std::binary_search(ranks.begin(), ranks.end(), rank)) {
      reject(counts[rank], " rows go to rank ", rank, ", which is not among the neighbours");
    }
  }
  return ranks;
}

/// Tells every rank, or every neighbour, its count. `prepare(call)` gives the counts to send, and
/// runs inside the call so that its errors are handled like any other's.
template <class Prepare>
std::vector<Index> swap_counts(const Group& group, Operation operation,
                               const std::optional<std::vector<int>>& neighbours,
                               const Prepare& prepare) {
  Integers<Index> sent;
  Integers<Index> received;
  execute(at_once(group, name_of(operation)), operation, [&](Call& call) {
    sent = Integers<Index>(prepare(call));
    received = Integers<Index>(std::vector<Index>(call.ranks()));
    call.identity.facts.add(Field::knows_counts, 0);
    call.identity.facts.add(Field::has_neighbours, neighbours ? 1 : 0);
    const Arguments arguments = call.use(&sent.list, &received.list);
    if (!neighbours) return describe_all_to_all(call, arguments, 0, 0);
    call.keep_to(*neighbours);
    received.values()[call.rank()] = sent.values()[call.rank()];
    for (const int peer : *neighbours) {
      call.builder.send(peer, {Along::part(0, peer, call.ranks())});
      call.builder.receive(peer, {Along::part(0, peer, call.ranks())});
    }
  });
  return std::move(received.values());
}

/// Collective: throws the same `Mismatch` everywhere if any rank's `expected` is not what it is
/// sent.
void require_expected(const Group& group, Operation operation, const std::vector<Index>& sent,
                      const std::vector<Index>& expected,
                      std::string (*explain)(int from, int to, Index sent, Index expected)) {
  const std::vector<Index> actual = swap_counts(group, operation, {}, [&](Call&) { return sent; });
  const auto from =
      std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin();
  const Integers<Index> lowest({from < group.size() ? group.rank() : group.size()});
  execute(group.blocking(), operation, [&](Call& call) {
    call.use(&lowest.list, &lowest.list);
    plan_all_reduce(call.builder, Op::min);
  });
  const Index first = lowest.values()[0];
  if (first == group.size()) return;
  const Integers<Index> shared({from, 0, 0});
  std::vector<Index>& found = shared.values();
  execute(group.blocking(), operation, [&](Call& call) {
    if (first == call.rank()) {
      found[1] = actual[from];
      found[2] = expected[from];
      call.use(&shared.list, nullptr, Lead::inputs);
    } else {
      call.use(nullptr, &shared.list, Lead::outputs);
    }
    plan_broadcast(call.builder, static_cast<int>(first));
  });
  throw Mismatch(
      text("riffle::", name_of(operation), " in a group of ", group.size(), ": ",
           explain(static_cast<int>(found[0]), static_cast<int>(first), found[1], found[2])));
}

Route finish(const Group& group, const std::shared_ptr<RouteState>& route) {
  route->made_by = Access::state(group)->sequence;
  route->made_in = Access::state(group)->id;
  route->rank = group.rank();
  for (int rank = 0; rank < group.size(); ++rank) {
    const Index out = route->buckets.counts[rank];
    const Index in = route->recv_counts[rank];
    if (out + in > 0) route->partners.push_back({rank, route->rows_sent, out, route->rows_out, in});
    route->rows_sent += out;
    route->rows_out = checked_sum(route->rows_out, in);
  }
  if (route->rows_in < 0) route->rows_in = route->rows_sent;
  return Access::route(route);
}

void sort_rows(RouteState& route, Call& call, const IndexList* rows, const IndexList& ranks) {
  if (route.rows_in < 0) reject("rows_in is ", route.rows_in);
  if (rows != nullptr && rows->size() != ranks.size()) {
    reject("there are ", rows->size(), " rows, but ", ranks.size(), " ranks to send them to");
  }
  route.memory = ranks.tensor().memory();
  if (rows != nullptr && rows->tensor().memory() != route.memory) {
    reject("rows are in ", name_of(rows->tensor().memory()), " memory, but ranks are not");
  }
  const BucketRequest request{ranks, rows, route.rows_in, call.ranks()};
  if (route.memory == Memory::host) {
    fence_for_host(call.stream);
    route.buckets = bucket_on_host(request, call.group.host_pool);
    return;
  }
  call.group.device.require_usable();
  const DeviceGuard guard(call.group.device.ordinal);
  route.buckets = bucket_on_device(request, call.stream, *call.group.device.resources);
}

Route by_lists(const Group& group, Index rows_in, const IndexList* rows, const IndexList& ranks,
               const IndexList* neighbours) {
  const Operation operation = rows == nullptr ? Operation::by_destination : Operation::by_pairs;
  const auto route = std::make_shared<RouteState>();
  route->rows_in = rows_in;
  route->may_repeat = rows != nullptr;
  const auto prepare = [&](Call& call) {
    sort_rows(*route, call, rows, ranks);
    if (neighbours != nullptr) {
      route->neighbours = read_neighbours(*neighbours, call, route->buckets.counts);
    }
    return route->buckets.counts;
  };
  if (neighbours == nullptr || !Access::is_checked(group)) {
    route->recv_counts = swap_counts(group, operation, route->neighbours, prepare);
    return finish(group, route);
  }
  // Checked mode asks everybody, since a list that is not symmetric would hang among neighbours.
  route->recv_counts = swap_counts(group, operation, {}, prepare);
  std::vector<Index> listed(group.size());
  for (const int rank : route->neighbours.value_or(std::vector<int>())) listed[rank] = 1;
  require_expected(group, operation, listed, listed, [](int from, int to, Index sent, Index) {
    return text("rank ", sent != 0 ? from : to, " lists rank ", sent != 0 ? to : from,
                " as a neighbour, but not the other way round");
  });
  return finish(group, route);
}

}  // namespace

Route::Route(std::shared_ptr<const RouteState> state) : state_(std::move(state)) {}

Route Route::by_splits(const Group& group, const IndexList& send_counts) {
  const auto route = std::make_shared<RouteState>();
  route->rows_in = -1;
  route->recv_counts = swap_counts(group, Operation::by_splits, {}, [&](Call& call) {
    return route->buckets.counts = read_counts("send_counts", send_counts, call);
  });
  return finish(group, route);
}

// Each count is hashed with its two ranks, added by its sender and subtracted by its receiver. So
// one small sum tells whether all agree, and only if they do not are the counts sent.
Route Route::by_splits(const Group& group, const IndexList& send_counts,
                       const IndexList& recv_counts) {
  const auto route = std::make_shared<RouteState>();
  route->rows_in = -1;
  const Integers<std::uint64_t> balance({0});
  execute(at_once(group, name_of(Operation::by_splits)), Operation::by_splits, [&](Call& call) {
    route->buckets.counts = read_counts("send_counts", send_counts, call);
    route->recv_counts = read_counts("recv_counts", recv_counts, call);
    const auto hash = [](int from, int to, Index count) {
      return mix(mix(mix(1, from), to), count);
    };
    for (int me = call.rank(), peer = 0; peer < call.ranks(); ++peer) {
      balance.values()[0] +=
          hash(me, peer, route->buckets.counts[peer]) - hash(peer, me, route->recv_counts[peer]);
    }
    call.identity.facts.add(Field::knows_counts, 1);
    call.use(&balance.list, &balance.list);
    plan_all_reduce(call.builder, Op::sum);
  });
  if (balance.values()[0] != 0) {
    require_expected(group, Operation::by_splits, route->buckets.counts, route->recv_counts,
                     [](int from, int to, Index sent, Index expected) {
                       return text("rank ", from, " sends ", sent, " rows to rank ", to,
                                   ", which expects ", expected);
                     });
  }
  return finish(group, route);
}

Route Route::by_destination(const Group& group, const IndexList& ranks) {
  return by_lists(group, ranks.size(), nullptr, ranks, nullptr);
}

Route Route::by_destination(const Group& group, const IndexList& ranks,
                            const IndexList& neighbours) {
  return by_lists(group, ranks.size(), nullptr, ranks, &neighbours);
}

Route Route::by_pairs(const Group& group, Index rows_in, const IndexList& rows,
                      const IndexList& ranks) {
  return by_lists(group, rows_in, &rows, ranks, nullptr);
}

Route Route::by_pairs(const Group& group, Index rows_in, const IndexList& rows,
                      const IndexList& ranks, const IndexList& neighbours) {
  return by_lists(group, rows_in, &rows, ranks, &neighbours);
}

Index Route::rows_in() const { return state_->rows_in; }
Index Route::rows_out() const { return state_->rows_out; }
const std::vector<Index>& Route::send_counts() const { return state_->buckets.counts; }
const std::vector<Index>& Route::recv_counts() const { return state_->recv_counts; }

}  // namespace riffle
