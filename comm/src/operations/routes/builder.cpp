#include "comm/src/operations/routes/builder.hpp"

#include "comm/src/operations/all_to_all.hpp"
#include "comm/src/runtime/consensus.hpp"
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

std::vector<Index> RouteBuilder::swap_counts(const std::vector<Index>& counts,
                                             const std::optional<std::vector<int>>& neighbours,
                                             const Work& work) const {
  Integers<Index> sent;
  Integers<Index> received;
  const auto is_sparse = [&] { return !neighbours && ranks() > tuning().all_counts_ranks; };
  step([&](Call& call) {
    if (work) work(call);
    call.identity.facts.add(Field::knows_counts, 0);
    call.identity.facts.add(Field::has_neighbours, neighbours ? 1 : 0);
    if (is_sparse()) return void(call.use(nullptr, nullptr));
    sent = Integers<Index>(counts);
    received = Integers<Index>(std::vector<Index>(call.ranks()));
    const Arguments arguments = call.use(&sent.list, &received.list);
    if (!neighbours) return describe_all_to_all(call, arguments, 0, 0);
    call.keep_to(*neighbours);
    received.values()[call.rank()] = counts[call.rank()];
    for (const int peer : *neighbours) {
      call.builder.send(peer, {Along::part(0, peer, call.ranks())});
      call.builder.receive(peer, {Along::part(0, peer, call.ranks())});
    }
  });
  return is_sparse() ? swap_sparse_counts(group_, operation_, counts)
                     : std::move(received.values());
}

void RouteBuilder::connect(RouteEnds& route, const Work& work) const {
  route.arriving.counts = swap_counts(route.leaving.counts, route.neighbours, work);
  route.find_partners();
  if (route.neighbours || ranks() <= tuning().all_counts_ranks) return;
  // Its calls can now keep to its partners, as if they had been listed.
  std::vector<int>& found = route.neighbours.emplace();
  for (const Partner& partner : route.partners) {
    if (partner.rank != rank()) found.push_back(partner.rank);
  }
}

ListEngine RouteBuilder::agree_on_memory(Memory mine, const Work& work) const {
  if (!work && Access::state(group_)->device.kind == DeviceKind::none) return lists(mine);
  const Integers<Index> memory({static_cast<Index>(mine)});
  all_reduce(memory, Op::max, work);
  return lists(static_cast<Memory>(memory.values()[0]));
}

void RouteBuilder::move(const RouteEnds& route, const ListEngine& lists, const ConstTensor& in,
                        const ConstTensor& out) const {
  const Tensors inputs{in};
  const Tensors outputs{out};
  step([&](Call& call) {
    call.use(&inputs, &outputs);
    call.add_forms(inputs);
    if (route.neighbours) call.keep_to(*route.neighbours);
    // The kernels of a call that fails may still read its lists.
    call.builder.keep(std::make_shared<std::array<MirroredRows, 2>>(
        std::array{route.leaving.rows, route.arriving.rows}));
    plan_exchange(call.builder, route.rows(lists, 0));
  });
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
  const auto state = std::make_shared<RouteState>(std::move(route));
  state->made_as = operation_;
  state->made_by = Access::state(group_)->sequence;
  state->made_in = Access::state(group_)->id;
  state->rank = rank();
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
