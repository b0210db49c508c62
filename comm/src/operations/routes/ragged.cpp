// The route for the values of rows of varying length.
#include <numeric>

#include "comm/src/operations/routes/builder.hpp"

namespace riffle {

using namespace detail;

namespace {

/// One end of the route for the values, from that end of the route for their rows. Its counts are
/// for that route's partners.
RouteEnd end_for_values(const ListEngine& lists, const RouteEnds& route, bool is_leaving,
                        const List<Index>& counts) {
  const RouteEnd& end = is_leaving ? route.leaving : route.arriving;
  std::vector<Index> bounds;
  bounds.reserve(route.partners.size());
  for (const Partner& p : route.partners)
    bounds.push_back(is_leaving ? p.send_begin + p.send_count : p.receive_begin + p.receive_count);
  if (bounds.empty()) bounds.push_back(0);
  steps::ValuesOfRows source{{}, counts.data, nullptr, nullptr};
  const List<Index> row_starts = lists.count_outputs(counts.size, source);
  RouteEnd result{lists.read(row_starts, counts.size), std::vector<Index>(bounds.size()), {}};

  List<Index> starts = row_starts;
  if (end.rows) {
    source.rows = end.rows.in(lists);
    starts = lists.count_outputs(bounds.back(), source);
    const List<Index> values = lists.make(lists.read(starts, bounds.back()));
    source.starts = row_starts.data;
    source.values = values.data;
    lists.write_outputs(starts, source);
    result.rows = {lists, values, result.extent};
  }
  const List<Index> picks = lists.upload(bounds);
  const List<Index> picked = lists.make(picks.size);
  lists.run(picks.size, steps::Gather{{starts.data, true}, {picks.data, true}, picked.data, true});
  bounds = lists.download(picked);
  std::adjacent_difference(bounds.begin(), bounds.end(), result.counts.begin());
  return result;
}

}  // namespace

Route Route::ragged(const Group& group, const IndexList& counts) const {
  const RouteBuilder builder(group, Operation::ragged);
  try {
    List<Index> leaving;
    const ListEngine lists = builder.agree_on_memory(counts.tensor().memory(), [&](Call& call) {
      state_->use_in(call);
      if (state_->buckets)
        reject("the route is from Route::by_buckets, whose rows have no values; use by_pairs");
      if (counts.size() != rows_in()) {
        reject("counts has ", counts.size(), " entries, but the route takes ", rows_in(), " rows");
      }
      const ListEngine own = builder.lists_like(counts.tensor());
      leaving = own.integers(counts);
      // No sum of the counts that one rank holds, or that it gets from all, can then overflow.
      const Index limit = greatest<Index> / call.ranks() / (rows_in() + state_->rows_sent + 1);
      if (const std::optional<Index> entry = own.find_out_of_range(leaving, limit)) {
        reject(entry_of("counts", *entry), " is ", own.read(leaving, *entry));
      }
      state_->require_one_order(Operation::ragged);
    });
    leaving = lists.bring(leaving);
    const RouteEnds& rows = state_->ends(lists);
    const List<Index> arriving = builder.carry(rows, lists, leaving);
    RouteEnds route{end_for_values(lists, rows, true, leaving),
                    end_for_values(lists, rows, false, arriving),
                    {},
                    0,
                    state_->reach};
    route.arriving.extent = 0;
    for (std::size_t i = 0; i < rows.partners.size(); ++i) {
      route.add_partner(rows.partners[i].rank, route.leaving.counts[i], route.arriving.counts[i]);
    }
    return Route(builder.finish(std::move(route), state_->may_repeat));
  } catch (...) {
    builder.rethrow();
  }
}

}  // namespace riffle
