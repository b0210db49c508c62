// Plain calls that are repeated use their schedules again, and must never give a stale result.
#include <deque>
#include <numeric>

#include <riffle/detail/for_bindings.hpp>

#include "comm/src/runtime/group/group_state.hpp"

#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

Group unchecked_group() {
  GroupOptions options;
  options.checked = false;
  return fresh_group(options);
}

std::uint64_t hits_of(const Group& group) { return detail::Access::state(group)->cache.hits(); }

std::vector<int> numbers_from(int first, Index count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// Scenarios with one seed differ only in their addresses. Each rank forgets its calls now and then.
TEST(Cache, EveryOperationIsRightOnOtherArraysWhicheverRanksRemember) {
  const Group group = unchecked_group();
  std::uint64_t n = seed();
  for (const Recipe& recipe : recipes()) {
    for (int repeat = 0; repeat < std::min(cases(), 10) && recipe.uses_group; ++repeat) {
      Random random(~++n);
      const RandomTuning tuning(random);
      std::deque<Scenario> levels;
      for (int level = 0; level < 2; ++level)
        recipe.make(levels.emplace_back(group, n, level), group);
      levels[1].call = levels[0].call;
      const Group handle = random.one_in(3) ? group.async() : group;
      Random own(n * 64 + me());
      for (int step = 0; step < 4; ++step) {
        Scenario& scenario = levels[step % 2];
        if (own.one_in(5)) detail::Access::state(group)->cache.clear();
        scenario.start(handle).wait();
        ASSERT_EQ(scenario.verify(), "") << recipe.name << ", seed " << n << ", step " << step;
        scenario.refill(scenario);
      }
    }
  }
  EXPECT_GT(hits_of(group), 0);
}

TEST(Cache, ADerivativeThatIsFoundNamesItsOwnOrigin) {
  for (const bool shifts : {false, true}) {
    const Group group = unchecked_group();
    const Array x = Array::filled({4}, 1);
    const Array y = Array::filled({4}, 0);
    const auto derivative_of = [&](std::uint64_t call) {
      const Group marked = detail::for_derivative(group, {call, {0}}, {call, {0}}, false, false);
      shifts ? shift(marked, x.tensor(), y.tensor()) : all_reduce(marked, x.tensor(), y.tensor());
    };
    for (std::uint64_t call = 1; call <= 3; ++call) {
      if (odd()) detail::Access::state(group)->cache.clear();
      derivative_of(call);
      EXPECT_EQ(y.values<int>()[0], shifts ? 1 : group.size());
    }
    EXPECT_EQ(hits_of(group), odd() ? 0 : 2);
    if (group.size() != 2 || on_nccl()) continue;
    EXPECT_SAYS(thrown<Mismatch>([&] { derivative_of(odd() ? 7 : 8); }), "call 7");
  }
}

TEST(Cache, TellsApartExtentsStridesTypesAndAliasing) {
  const Group group = unchecked_group();
  const int ranks = group.size();
  const Array x = Array::filled({12}, 0);
  const Array y = Array::filled({12}, 0);
  const auto part = [](const Array& array, Index first, Index count, Index stride) {
    const Tensor whole = array.tensor();
    return Tensor::wrap(static_cast<int*>(whole.data()) + first, {count}, {stride}, whole.memory());
  };
  detail::TensorFields unallocated = part(y, 0, 4, 1).fields();
  unallocated.data = nullptr;
  struct Case {
    Index count;
    Index stride;
    const Array* output;
    Index first_output;
  };
  for (int round = 0; round < 3; ++round) {
    for (const auto& [count, stride, output, first] :
         {Case{4, 1, &y, 0}, Case{4, 1, &x, 0}, Case{4, 1, &x, 4}, Case{5, 1, &y, 0},
          Case{4, 2, &y, 0}, Case{4, 2, &x, 1}, Case{4, 2, &x, 0}}) {
      std::vector<int> expected = numbers_from(round, 12);
      for (const Array* array : {&x, &y}) array->write(Dense::of({12}, expected));
      all_reduce(group, part(x, 0, count, stride), part(*output, first, count, stride));
      for (Index i = 0; i < count; ++i)
        expected[first + i * stride] = static_cast<int>(ranks * (round + i * stride));
      EXPECT_EQ(output->values<int>(), expected);
    }
    EXPECT_INVALID(all_reduce(group, part(x, 0, 4, 1), part(x, 1, 4, 1)), "overlaps");
    EXPECT_INVALID(all_reduce(group, part(x, 0, 4, 2), part(x, 2, 4, 2)), "overlaps");
    EXPECT_INVALID(all_reduce(group, part(x, 0, 4, 1), Tensor(unallocated)), "was never allocated");
    EXPECT_EQ(all_reduce(group, 1.5F), 1.5F * static_cast<float>(ranks));
    EXPECT_EQ(all_reduce(group, 1 << 24), ranks << 24);
    EXPECT_EQ(all_reduce(group, me(), Op::max), ranks - 1);
  }
  EXPECT_EQ(hits_of(group), 2 * 10 + (test_memory() == Memory::host ? 1 : 0));
}

// The allocator soon gives a new one the address of the last.
TEST(Cache, ARouteOrAGridThatIsFreedIsNotTakenForItsSuccessor) {
  const Group group = unchecked_group();
  const int ranks = group.size();
  const Array in = Array::of({2}, numbers_from(10 * me(), 2));
  const Array out = Array::filled({2}, -1);
  for (int step = 0; step < 24; ++step) {
    const int to = (me() + step) % ranks;
    exchange(group, Route::by_destination(group, {to, to}), in.tensor(), out.tensor());
    EXPECT_EQ(out.values<int>(), numbers_from(10 * ((me() + (ranks - 1) * step) % ranks), 2));

    const Array field = Array::of<int>({3}, {-1, me(), -1});
    fill_halo(group, Grid::blocks({ranks}, {ranks}).with_halo({1}).periodic({step % 2}),
              field.tensor());
    EXPECT_EQ(field.values<int>()[0], me() > 0 ? me() - 1 : step % 2 == 1 ? ranks - 1 : -1);
  }
}

TEST(Cache, KeepsNoTensorOrRouteAlive) {
  const Group group = unchecked_group();
  std::optional<Route> route = Route::by_destination(group, {me()});
  const std::weak_ptr<const detail::RouteState> state = detail::Access::state(*route);
  std::vector<int> out(1);
  for (const Group& handle : {group, group, group.async(), group.async()}) {
    std::optional<ConstTensor> in(std::vector<int>{7});
    const std::weak_ptr<const detail::Owner> owner = in->fields().owner;
    Task task = exchange(handle, *route, *in, out);
    in.reset();
    EXPECT_EQ(owner.expired(), !detail::Access::is_async(handle));
    task.wait();
    EXPECT_TRUE(owner.expired());
  }
  EXPECT_EQ(hits_of(group), 2);
  route.reset();
  EXPECT_TRUE(state.expired());
}

TEST(Cache, ARepeatedCallStillRefusesThePendingTensorsOfAnother) {
  const Group group = unchecked_group();
  const Array x = Array::filled({3}, 1);
  const Array y = Array::filled({3}, 1);
  all_reduce(group, x.tensor(), x.tensor());
  Task task = all_reduce(group.async(), y.tensor(), y.tensor());
  EXPECT_INVALID(all_reduce(group, y.tensor(), y.tensor()), "of a pending all_reduce");
  // The first is still in use.
  all_reduce(group.async(), x.tensor(), x.tensor()).wait();
  task.wait();
  EXPECT_EQ(y.values<int>()[2], group.size());
  EXPECT_EQ(x.values<int>()[2], group.size() * group.size());
}

TEST(Cache, GhostsInAnotherCellUseTheSameSchedule) {
  const Group group = unchecked_group();
  const double length = group.size();
  const Domain domain = Domain::blocks({0}, {length}, {group.size()}).periodic({1});
  const Array x = Array::of<double>({2}, {me() + 0.25, -1});
  const Route route = Route::to_ghosts(group, domain, x.slice(0, 0, 1), 0.5);
  for (int step = 0; step < 5; ++step) {
    fill_ghosts(group, route.in_domain(domain.stretched({0}, {length + step})), x.tensor());
    EXPECT_EQ(x.values<double>()[1], me() + 1.25 + (me() == group.size() - 1 ? step : 0));
  }
  EXPECT_EQ(hits_of(group), 4);
}

TEST(Cache, StaysSmallWhenShapesChangeInEveryStep) {
  const Group group = unchecked_group();
  const Array x = Array::filled({3000, 2}, 0);
  const auto reduce_rows = [&](Index rows) {
    const Tensor column =
        Tensor::wrap(static_cast<int*>(x.tensor().data()), {rows}, {2}, test_memory());
    all_reduce(group, column, column);
  };
  for (Index rows = 3000; rows > 2800; --rows) reduce_rows(rows);
  const Index staging = group.buffer_bytes();
  const std::ptrdiff_t held = detail::bytes_held();
  for (Index rows = 2800; rows > 2400; --rows) reduce_rows(rows);
  EXPECT_LE(group.buffer_bytes(), staging + staging / 8);
  EXPECT_LE(detail::bytes_held(), held + (1 << 16));
  group.release_buffers();
  const std::uint64_t hits = hits_of(group);
  reduce_rows(2401);
  EXPECT_EQ(hits_of(group), hits);
}

}  // namespace
}  // namespace riffle::test
