#include "comm/src/operations/routes/state.hpp"

#include "comm/src/runtime/group/group_state.hpp"

namespace riffle {

using namespace detail;

void RouteReach::apply_to(Call& call) const {
  if (is_dense) call.builder.is_collective(Collective::all_to_all);
  if (neighbours) call.keep_to(*neighbours);
  if (call.may_use_lattice()) call.lattice = lattice;
}

void RouteEnds::add_partner(int rank, Index rows_to, Index rows_from) {
  if (rows_to == 0 && rows_from == 0) return;
  partners.push_back({rank, rows_sent, rows_to, arriving.extent, rows_from});
  rows_sent += rows_to;
  arriving.extent = checked_sum(arriving.extent, rows_from);
}

std::vector<int> RouteEnds::other_partners(int me) const {
  std::vector<int> ranks;
  for (const Partner& partner : partners) {
    if (partner.rank != me) ranks.push_back(partner.rank);
  }
  return ranks;
}

RouteEnds RouteEnds::reversed() const {
  RouteEnds back{{arriving.extent, {}, arriving.rows}, {0, {}, leaving.rows}, {}, 0, reach};
  for (const Partner& partner : partners)
    back.add_partner(partner.rank, partner.receive_count, partner.send_count);
  return back;
}

const std::vector<Index>& RouteState::counts(bool of_leaving) const {
  const std::lock_guard lock(mutex_);
  std::vector<Index>& all = counts_[of_leaving ? 1 : 0];
  if (!all.empty()) return all;
  all.resize(ranks);
  for (const Partner& partner : partners)
    all[partner.rank] = of_leaving ? partner.send_count : partner.receive_count;
  return all;
}

const RouteState::Inverse& RouteState::inverse(const ListEngine& lists) const {
  const std::lock_guard lock(mutex_);
  if (inverse_) return *inverse_;
  const ListEngine::Sorted sorted = lists.sort(leaving.rows.in(lists), rows_sent, leaving.extent);
  return inverse_.emplace(
      Inverse{{lists, sorted.keys, leaving.extent}, {lists, sorted.order, rows_sent}});
}

Partner RouteState::own_partner() const {
  Partner own{rank, 0, 0, 0, 0};
  for (const Partner& partner : partners) {
    if (partner.rank == rank) return partner;
    if (partner.rank > rank) break;
    own.send_begin += partner.send_count;
    own.receive_begin += partner.receive_count;
  }
  return own;
}

steps::LeavingRows RouteState::leaving_rows(const ListEngine& lists) const {
  const Partner own = own_partner();
  return {leaving.rows.in(lists), leaving.extent - own.send_count, own.send_begin,
          omits_staying ? 0 : own.send_count};
}

MirroredRows RouteState::with_staying(const ListEngine& lists, Index first, Index count) const {
  const steps::LeavingRows others = leaving_rows(lists);
  const Index flags = count > 0 ? leaving.extent - first : 0;
  const List<Index> starts = lists.filled(count > 0 ? flags + 1 : 0, 1);
  if (count > 0) {
    lists.run(others.count, steps::ClearLeaving{others, first, starts.data});
    lists.scan(starts);
  }
  return MirroredRows::made_by(
      lists, others.count + count, leaving.extent, [&](void* rows, bool is_wide) {
        lists.run(others.count + flags,
                  steps::ListWithStaying{others, first, starts.data, flags, count, rows, is_wide});
      });
}

// Rows that arrive take the places of those that leave. Any places that are left go to the rows
// that stay, but lie past the new end.
const RouteEnds& RouteState::migration(const ListEngine& engine) const {
  const std::lock_guard lock(mutex_);
  if (migration_) return *migration_;
  const Index staying = own_partner().send_count;
  const Index candidates = std::max(leaving.extent, arriving.extent) - staying;
  const Index incoming = arriving.extent - staying;
  if (candidates == 0) return migration_.emplace();
  RouteEnds moves;
  Index moving = 0;
  engine.batch([&](const ListEngine& lists) {
    steps::FreePlaces source{leaving_rows(lists), leaving.extent, arriving.extent, nullptr};
    const List<Index> starts = lists.count_outputs(candidates, source);
    // Reading how many rows move would make the host wait for a device. There it takes the most
    // that can, and the moves that are not needed copy the last row onto itself.
    const Index most_moving = std::clamp<Index>(leaving.extent - arriving.extent, 0, staying);
    const List<Index> places =
        lists.memory() == Memory::device && most_moving > 0
            ? lists.filled(incoming + most_moving, leaving.extent - 1)
            : lists.make(most_moving == 0 ? incoming : lists.read(starts, candidates));
    source.places = places.data;
    lists.write_outputs(starts, source);
    moving = places.size - incoming;
    moves.arriving = {places.size, {}, {lists, places, arriving.extent}};
    moves.leaving.rows = with_staying(lists, arriving.extent, moving);
  });
  Index filled = 0;
  for (Partner partner : partners) {
    if (partner.rank == rank) {
      partner = {rank, 0, moving, incoming, moving};
    } else {
      partner.receive_begin = std::exchange(filled, filled + partner.receive_count);
    }
    partner.send_begin = std::exchange(moves.rows_sent, moves.rows_sent + partner.send_count);
    moves.partners.push_back(partner);
  }
  return migration_.emplace(std::move(moves));
}

const RouteEnds& RouteState::ends(const ListEngine& engine) const {
  if (!is_in_place && !omits_staying) return *this;
  const std::lock_guard lock(mutex_);
  if (ends_) return *ends_;
  RouteEnds all = static_cast<const RouteEnds&>(*this);
  const Partner own = own_partner();
  const RouteEnd* const places = is_in_place ? &migration(engine).arriving : nullptr;
  engine.batch([&](const ListEngine& lists) {
    if (omits_staying) all.leaving.rows = with_staying(lists, 0, own.send_count);
    if (places == nullptr) return;

    const List<Index> rows = lists.make(arriving.extent);
    lists.run(rows.size, steps::PlaceArrivals{all.leaving.rows.in(lists), places->rows.in(lists),
                                              own.send_begin, own.receive_begin, own.send_count,
                                              rows.size, rows.data});
    all.arriving.rows = {lists, rows, rows.size};
  });
  return ends_.emplace(std::move(all));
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

const BucketLists& RouteState::bucket_lists() const {
  if (!buckets)
    reject("the route is from ", name_of(made_as),
           ", and only Route::by_buckets has buckets and weights");
  return *buckets;
}

void RouteState::use_in(Call& call) const {
  if (ranks != call.ranks() || rank != call.rank()) {
    reject("the route was built for rank ", rank, " of ", ranks);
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
  copy->ranks = state_->ranks;
  copy->omits_staying = state_->omits_staying;
  copy->is_in_place = true;
  copy->history = state_->history;
  return Route(copy);
} catch (...) {
  rethrow_from("riffle::Route::in_place");
}

Index Route::rows_in() const { return state_->leaving.extent; }
Index Route::rows_out() const { return state_->arriving.extent; }
const std::vector<Index>& Route::send_counts() const { return state_->counts(true); }
const std::vector<Index>& Route::recv_counts() const { return state_->counts(false); }

}  // namespace riffle
