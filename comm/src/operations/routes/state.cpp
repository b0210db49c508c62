#include "comm/src/operations/routes/state.hpp"

#include "comm/src/runtime/group_state.hpp"

namespace riffle {

using namespace detail;

void RouteEnds::find_partners() {
  partners.clear();
  rows_sent = arriving.extent = 0;
  for (int rank = 0; rank < size_of(leaving.counts); ++rank) {
    const Index out = leaving.counts[rank];
    const Index in = arriving.counts[rank];
    if (out > 0 || in > 0) partners.push_back({rank, rows_sent, out, arriving.extent, in});
    rows_sent += out;
    arriving.extent = checked_sum(arriving.extent, in);
  }
}

RouteEnds RouteEnds::reversed() const {
  RouteEnds back{arriving, leaving, {}, 0, neighbours};
  back.find_partners();
  return back;
}

const RouteState::Inverse& RouteState::inverse(const ListEngine& lists) const {
  const std::lock_guard lock(mutex_);
  if (inverse_) return *inverse_;
  const ListEngine::Sorted sorted = lists.sort(leaving.rows.in(lists), rows_sent, leaving.extent);
  return inverse_.emplace(
      Inverse{{lists, sorted.keys, leaving.extent}, {lists, sorted.order, rows_sent}});
}

const RouteState::Migration& RouteState::migration(const ListEngine& lists) const {
  const std::lock_guard lock(mutex_);
  if (migration_) return *migration_;
  steps::FreePlaces source{leaving.rows.in(lists), 0,      leaving.counts[rank], leaving.extent,
                           arriving.extent,        nullptr};
  for (const Partner& partner : partners) {
    if (partner.rank == rank) source.first_staying = partner.send_begin;
  }
  const Index candidates = std::max(leaving.extent, arriving.extent) - source.staying;
  const List<Index> starts = lists.count_outputs(candidates, source);
  const List<Index> places = lists.make(lists.read(starts, candidates));
  source.places = places.data;
  lists.write_outputs(starts, source);
  return migration_.emplace(Migration{{lists, places, arriving.extent},
                                      places.size - (arriving.extent - source.staying)});
}

const RouteEnds& RouteState::ends(const ListEngine& lists) const {
  if (!is_in_place) return *this;
  const std::lock_guard lock(mutex_);
  if (ends_in_place_) return *ends_in_place_;
  const auto is_me = [&](const Partner& partner) { return partner.rank == rank; };
  const auto own = std::find_if(partners.begin(), partners.end(), is_me);
  const Partner staying = own != partners.end() ? *own : Partner{};
  const Migration& moves = migration(lists);
  const List<Index> rows = lists.make(arriving.extent);
  lists.run(rows.size,
            steps::PlaceArrivals{leaving.rows.in(lists), moves.places.in(lists), staying.send_begin,
                                 staying.receive_begin, staying.send_count, moves.moving, rows.size,
                                 rows.data});
  RouteEnds in_place = static_cast<const RouteEnds&>(*this);
  in_place.arriving.rows = {lists, rows, rows.size};
  return ends_in_place_.emplace(std::move(in_place));
}

void RouteState::require_one_order(Operation operation) const {
  Operation first = Operation::finish;
  if (is_in_place || first_use_.compare_exchange_strong(first, operation)) return;
  if ((first == Operation::migrate) == (operation == Operation::migrate)) return;
  reject("the route has already served ", name_of(first),
         ", which leaves the rows in another order. Make all the calls on route.in_place(), where ",
         "they all use the order of migrate");
}

void RouteState::require_migratable() const {
  if (!may_repeat && made_as != Operation::ragged) return;
  reject("the route is from ", name_of(made_as), ", whose rows ",
         may_repeat ? "may repeat" : "must stay in order", "; use exchange");
}

void RouteState::use_in(Call& call) const {
  if (size_of(leaving.counts) != call.ranks() || rank != call.rank()) {
    reject("the route was built for rank ", rank, " of ", leaving.counts.size());
  }
  call.identity.facts.add(Field::route, static_cast<Index>(made_by));
  call.identity.facts.add(Field::route_group, static_cast<Index>(made_in));
  call.identity.facts.add(Field::route_order, is_in_place ? 1 : 0);
}

ListEngine detail::lists_for(GroupState& group, const Stream& stream, Memory memory) {
  if (memory == Memory::device) group.device.require_usable();
  return {memory, stream, group.host_pool, group.device.resources.get(), group.device.ordinal};
}

Route::Route(std::shared_ptr<const RouteState> state) : state_(std::move(state)) {}

Route Route::in_place() const try {
  state_->require_migratable();
  const auto copy = std::make_shared<RouteState>(static_cast<const RouteEnds&>(*state_));
  copy->made_as = state_->made_as;
  copy->made_by = state_->made_by;
  copy->made_in = state_->made_in;
  copy->rank = state_->rank;
  copy->is_in_place = true;
  return Route(copy);
} catch (...) {
  rethrow_with("riffle::Route::in_place");
}

Index Route::rows_in() const { return state_->leaving.extent; }
Index Route::rows_out() const { return state_->arriving.extent; }
const std::vector<Index>& Route::send_counts() const { return state_->leaving.counts; }
const std::vector<Index>& Route::recv_counts() const { return state_->arriving.counts; }

}  // namespace riffle
