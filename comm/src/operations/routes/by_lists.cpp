// Routes whose senders say where their rows go.
#include <numeric>

#include <riffle/point_to_point.hpp>

#include "comm/src/operations/routes/builder.hpp"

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
    if (counts[rank] < 0) reject(entry_of(name, static_cast<Index>(rank)), " is ", counts[rank]);
    total = checked_sum(total, counts[rank]);
  }
  return counts;
}

RouteEnd grouped_rows(const IndexList& send_counts, const Call& call) {
  std::vector<Index> counts = read_counts("send_counts", send_counts, call);
  return {std::accumulate(counts.begin(), counts.end(), Index{0}), std::move(counts), {}};
}

std::vector<int> read_neighbours(const IndexList& list, const Call& call,
                                 const std::vector<Index>& counts) {
  std::vector<int> ranks;
  for (const Index rank : list.values(call.stream)) {
    if (rank == no_rank) continue;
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

/// Collective: throws the same `Mismatch` everywhere if any rank's `expected` is not what it is
/// sent.
void require_expected(const RouteBuilder& builder, const std::vector<Index>& sent,
                      const std::vector<Index>& expected,
                      std::string (*explain)(int from, int to, Index sent, Index expected)) {
  const std::vector<Index> actual = builder.swap_counts(sent);
  const auto from = static_cast<int>(
      std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin());
  const std::string complaint = builder.first_complaint(
      from < builder.ranks() ? explain(from, builder.rank(), actual[from], expected[from]) : "");
  if (!complaint.empty()) throw Mismatch(builder.context() + complaint);
}

void require_pairs(Index rows_in, const IndexList& rows, const IndexList& ranks) {
  if (rows_in < 0) reject("rows_in is ", rows_in);
  if (rows.size() != ranks.size()) {
    reject("there are ", rows.size(), " rows, but ", ranks.size(), " ranks to send them to");
  }
  if (rows.tensor().memory() != ranks.tensor().memory()) {
    reject("rows are in ", name_of(rows.tensor().memory()), " memory, but ranks are not");
  }
}

Route by_lists(const Group& group, Index rows_in, const IndexList* rows, const IndexList& ranks,
               const IndexList* neighbours) {
  const RouteBuilder builder(group,
                             rows == nullptr ? Operation::by_destination : Operation::by_pairs);
  // Lists that are not symmetric do no harm, but are likely to be a mistake.
  const bool checks_neighbours = neighbours != nullptr && Access::is_checked(group);
  RouteEnds route;
  std::vector<int> listed;
  builder.connect(route, [&](Call& call) {
    if (rows != nullptr) require_pairs(rows_in, *rows, ranks);
    route.leaving = builder.sort(ranks, rows, rows_in);

    if (neighbours == nullptr) return;
    listed = read_neighbours(*neighbours, call, route.leaving.counts);
    route.reach.neighbours = listed;
  });
  if (checks_neighbours) {
    std::vector<Index> flags(group.size());
    for (const int rank : listed) flags[rank] = 1;
    require_expected(builder, flags, flags, [](int from, int to, Index sent, Index) {
      return text("rank ", sent != 0 ? from : to, " lists rank ", sent != 0 ? to : from,
                  " as a neighbour, but not the other way round");
    });
  }
  return Access::route(builder.finish(std::move(route), rows != nullptr));
}

}  // namespace

Route Route::by_splits(const Group& group, const IndexList& send_counts) {
  const RouteBuilder builder(group, Operation::by_splits);
  RouteEnds route;
  builder.connect(route, [&](Call& call) { route.leaving = grouped_rows(send_counts, call); });
  return Route(builder.finish(std::move(route), false));
}

// Each count is hashed with its two ranks, added by its sender and subtracted by its receiver. So
// one small sum tells whether all agree, and only if they do not are the counts sent.
Route Route::by_splits(const Group& group, const IndexList& send_counts,
                       const IndexList& recv_counts) {
  const RouteBuilder builder(group, Operation::by_splits);
  RouteEnds route;
  const Integers<std::uint64_t> balance({0});
  builder.all_reduce(balance, Op::sum, [&](Call& call) {
    route.leaving = grouped_rows(send_counts, call);
    route.arriving.counts = read_counts("recv_counts", recv_counts, call);
    const auto hash = [](int from, int to, Index count) {
      return mix(mix(mix(1, from), to), count);
    };
    for (int me = call.rank(), peer = 0; peer < call.ranks(); ++peer) {
      balance.values()[0] +=
          hash(me, peer, route.leaving.counts[peer]) - hash(peer, me, route.arriving.counts[peer]);
    }
    call.identity.facts.add(Field::knows_counts, 1);
    builder.tell_of_partners(call, route.leaving.counts, nullptr);
  });
  if (balance.values()[0] != 0) {
    require_expected(builder, route.leaving.counts, route.arriving.counts,
                     [](int from, int to, Index sent, Index expected) {
                       return text("rank ", from, " sends ", sent, " rows to rank ", to,
                                   ", which expects ", expected);
                     });
  }
  for (int rank = 0; rank < builder.ranks(); ++rank)
    route.add_partner(rank, route.leaving.counts[rank], route.arriving.counts[rank]);
  builder.choose_reach(route, nullptr);
  return Route(builder.finish(std::move(route), false));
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

}  // namespace riffle
