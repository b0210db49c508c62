#include "comm/src/operations/routes/builder.hpp"

#include <riffle/detail/for_bindings.hpp>

#include <cstring>

#include "core/src/gpu/device_guard.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {

ListEngine RouteBuilder::lists_like(const ConstTensor& tensor) const {
  const DeviceGuard guard(group_.device());
  const Tensors list{tensor};
  require_unclaimed({&list, nullptr});
  if (tensor.memory() == Memory::host) {
    fence_for_host(group_.stream());
  } else {
    Arguments(&list, nullptr).device(group_.device());
    usable_stream(group_.stream());
  }
  return lists(tensor.memory());
}

RouteEnd RouteBuilder::sort(const IndexList& destinations, const IndexList* rows,
                            Index rows_in) const {
  const ListEngine engine = lists_like(destinations.tensor());
  Buckets buckets = engine.bucket({destinations, rows, rows_in, ranks()});
  return {rows_in, std::move(buckets.counts), {buckets, destinations.size(), engine.memory()}};
}

void RouteBuilder::tell_of_partners(Call& call, const std::vector<Index>& counts,
                                    const GridState* boxes) const {
  const Index partners = ranks() - std::count(counts.begin(), counts.end(), 0);
  // The boxes round a rank's own are few, whatever their share of the group.
  const int few =
      boxes != nullptr ? tuning().few_partners : std::min(tuning().few_partners, ranks() / 2 + 1);
  call.opening->raise(Opening::many_partners, partners > few);
}

void RouteBuilder::choose_reach(RouteEnds& route, const GridState* boxes) const {
  RouteReach& reach = route.reach;
  reach.is_dense = !reach.neighbours && any_has(Opening::many_partners);
  const bool keeps_to_partners = boxes != nullptr ? !Access::state(group_)->abilities.is_small()
                                                  : ranks() > tuning().whole_group_ranks;
  if (reach.neighbours || reach.is_dense || !keeps_to_partners) return;
  reach.neighbours = route.other_partners(rank());
  if (boxes != nullptr && Lattice::suits(*boxes)) reach.lattice.emplace(*boxes, rank());
}

// A listed neighbour gets a note even without rows, so that it lists this rank in turn.
void RouteBuilder::connect(RouteEnds& route, const Work& work, const GridState* boxes,
                           Rider* rider) const {
  const std::vector<Index>& counts = route.leaving.counts;
  std::optional<std::vector<int>>& neighbours = route.reach.neighbours;
  int next = 0;
  const auto add_partners_before = [&](int end) {
    for (; next < end; ++next) route.add_partner(next, counts[next], 0);
  };
  const auto receive = [&](int from, Span<std::byte> note) {
    Index count = 0;
    std::memcpy(&count, note.begin(), sizeof count);
    add_partners_before(from);
    route.add_partner(from, counts[next++], count);
    if (neighbours && from != rank()) neighbours->push_back(from);
    if (rider != nullptr)
      rider->read(count, {note.begin() + sizeof count, note.size() - sizeof count});
  };
  const auto describe = [&](Call& call) {
    if (work) work(call);
    call.identity.facts.add(Field::knows_counts, 0);
    call.identity.facts.add(Field::has_neighbours, neighbours ? 1 : 0);
    tell_of_partners(call, counts, boxes);
    RecycledVector<std::byte> note;
    Index first = 0;
    for (int to = 0; to < ranks(); ++to) {
      if (counts[to] == 0 &&
          !(neighbours && std::binary_search(neighbours->begin(), neighbours->end(), to)))
        continue;
      note.resize(sizeof(Index));
      std::memcpy(note.data(), &counts[to], sizeof(Index));
      if (rider != nullptr)
        rider->write(to, std::exchange(first, first + counts[to]), counts[to], note);
      call.opening->send(to, note);
    }
    call.opening->receive = std::cref(receive);
  };
  step(describe, true);
  add_partners_before(ranks());
  if (neighbours) {
    std::sort(neighbours->begin(), neighbours->end());
    neighbours->erase(std::unique(neighbours->begin(), neighbours->end()), neighbours->end());
  }
  choose_reach(route, boxes);
}

std::vector<Index> RouteBuilder::swap_counts(const std::vector<Index>& counts) const {
  RouteEnds route;
  route.leaving.counts = counts;
  connect(route);
  std::vector<Index> received(ranks());
  for (const Partner& partner : route.partners) received[partner.rank] = partner.receive_count;
  return received;
}

ListEngine RouteBuilder::agree_on_memory(Memory mine, const Work& work) const {
  const auto describe = [&](Call& call) {
    work(call);
    call.opening->raise(Opening::on_device, mine == Memory::device);
  };
  step(describe, true);
  return agreed_lists();
}

void RouteBuilder::move(const RouteEnds& route, const ListEngine& lists, const ConstTensor& in,
                        const ConstTensor& out) const {
  const Tensors inputs{in};
  const Tensors outputs{out};
  step([&](Call& call) {
    call.use(&inputs, &outputs);
    call.add_forms(inputs);
    route.reach.apply_to(call);
    // The kernels of a call that fails may still read its lists.
    call.builder.keep(std::make_shared<std::array<MirroredRows, 2>>(
        std::array{route.leaving.rows, route.arriving.rows}));
    plan_exchange(call.builder, route.rows(lists, 0));
  });
}

List<Index> RouteBuilder::carry_last(const RouteEnds& route, const ListEngine& lists,
                                     const List<Index>& list) const {
  if (lists.memory() == Memory::host || !can_queue(group_)) return carry(route, lists, list);
  List<Index> arrived = lists.make(route.arriving.extent);
  exchange(group_.async(), Access::route(finish(route, false)), lists.bring(list).tensor(),
           Tensor(arrived.tensor().fields()))
      .wait(group_.stream());
  return arrived;
}

RouteEnds RouteBuilder::answer(const RouteEnds& asking, const ListEngine& lists,
                               const List<Index>& rows, Index rows_in) const {
  RouteEnds route = asking.reversed();
  route.leaving.extent = rows_in;
  route.leaving.rows = {lists, carry(asking, lists, rows), rows_in};
  // Rows that are asked for in order of their owners can arrive without a list.
  const auto disorder = lists.find([&](steps::Finding found) {
    lists.run(rows.size, steps::FindDisorder{route.arriving.rows.in(lists), found});
  });
  if (!disorder) route.arriving.rows = {};
  return route;
}

std::string RouteBuilder::first_complaint(const std::string& mine) const {
  constexpr std::size_t longest = 256;
  const Integers<Index> lowest({mine.empty() ? ranks() : rank()});
  all_reduce(lowest, Op::min);
  const auto first = static_cast<int>(lowest.values()[0]);
  if (first == ranks()) return {};
  const Integers<char> words((std::vector<char>(longest + 1)));
  mine.copy(words.values().data(), longest);
  step([&](Call& call) {
    const bool tells = first == rank();
    call.use(tells ? &words.list : nullptr, tells ? nullptr : &words.list,
             tells ? Lead::inputs : Lead::outputs);
    plan_broadcast(call.builder, first);
  });
  return words.values().data();
}

std::shared_ptr<RouteState> RouteBuilder::finish(RouteEnds route, bool may_repeat,
                                                 const void* positions) const {
  for (RouteEnd* end : {&route.leaving, &route.arriving}) end->counts = std::vector<Index>();
  const auto state = std::make_shared<RouteState>(std::move(route));
  state->made_as = operation_;
  state->made_by = Access::state(group_)->sequence;
  state->made_in = Access::state(group_)->id;
  state->rank = rank();
  state->ranks = ranks();
  state->may_repeat = may_repeat;
  state->history = make_recycled<RouteHistory>(state->leaving.extent, positions);
  return state;
}

void RouteBuilder::rethrow() const {
  GroupState& group = *Access::state(group_);
  if (state_ == State::in_step || group.failure) throw;
  const std::exception_ptr original = std::current_exception();
  try {
    rethrow_with(text("riffle::", name_of(operation_), " on rank ", rank(), " of ", ranks()));
  } catch (const TransportError&) {
    group.fail(std::current_exception());
    throw;
  } catch (const Error&) {
    std::rethrow_exception(original);  // All ranks have found that together.
  }
}

std::string RouteBuilder::context() const {
  return text("riffle::", name_of(operation_), " in a group of ", ranks(), ": ");
}

}  // namespace riffle::detail
