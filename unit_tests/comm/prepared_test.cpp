// What `prepare` adds to the operations. The property tests check what each of them moves.
#include <riffle/int32.hpp>

#include "comm/src/runtime/group/group_state.hpp"
#include "unit_tests/support/allocations.hpp"
#include "unit_tests/support/scenario.hpp"

namespace riffle::test {
namespace {

int rank_after(int by) { return (me() + by + world().size()) % world().size(); }

Prepared prepare_sum(const Group& group, const Array& x) {
  return prepare(group, [&](const Group& g) { all_reduce(g, x.tensor(), x.tensor()); });
}

TEST(Prepare, MovesNothingUntilItIsRun) {
  const Array x = Array::filled({3}, 1);
  const Prepared sum = prepare_sum(world(), x);
  EXPECT_EQ(x.values<int>()[2], 1);
  sum.run();
  Prepared(sum).start().wait();
  EXPECT_EQ(x.values<int>()[2], world().size() * world().size());
  prepare(world(), [](const Group& /*group*/) {}).start().wait();
  EXPECT_INVALID(Prepared().run(), "this one is empty");
}

TEST(Prepare, ARunAllocatesAndUploadsNothing) {
  std::uint64_t n = seed();
  for (const Recipe& recipe : recipes()) {
    for (int repeat = 0; repeat < std::min(cases(), 12) && recipe.uses_group; ++repeat) {
      Random random(~++n);
      const RandomTuning tuning(random);
      Scenario scenario(world(), n);
      recipe.make(scenario, world());
      const Prepared step = scenario.prepare(world());
      // A rank that hands legs on learns in its first run how much passes through it.
      if (detail::Access::state(world())->abilities.has_stages()) step.run();
      const int on_device = device_allocations_and_uploads();
      const std::size_t on_heap = heap_allocations();
      const Index staging = world().buffer_bytes();
      for (int run = 0; run < 4; ++run) run % 2 == 0 ? step.run() : step.start().wait();
      EXPECT_EQ(heap_allocations() - on_heap, 0) << recipe.name << ", seed " << n;
      EXPECT_EQ(device_allocations_and_uploads() - on_device, 0) << recipe.name << ", seed " << n;
      EXPECT_EQ(world().buffer_bytes(), staging) << recipe.name << ", seed " << n;
    }
  }
}

TEST(Prepare, TheAllocationCountersCount) {
  const std::size_t before = heap_allocations();
  const Prepared sum = prepare_sum(world(), Array::filled({3}, 1));
  EXPECT_GT(heap_allocations(), before);
}

// Were these run one after another, every rank would wait in its first call.
TEST(Prepare, ABatchCannotDeadlockOnItsOrder) {
  REQUIRE_RANKS(ranks > 1);
  for (const Index size : {1, 1 << 18}) {
    const Array mine = Array::filled({size}, me());
    const Array left = Array::filled({size}, -1);
    const Array right = Array::filled({size}, -1);
    const Array count = Array::filled({size}, 1);
    const Prepared halo = prepare(world(), [&](const Group& g) {
      recv(g, left.tensor(), rank_after(-1));
      if (odd()) all_reduce(g, count.tensor(), count.tensor());
      recv(g, right.tensor(), rank_after(1));
      send(g, mine.tensor(), rank_after(1));
      send(g, mine.tensor(), rank_after(-1));
      if (!odd()) all_reduce(g, count.tensor(), count.tensor());
    });
    halo.run();
    halo.start().wait();
    EXPECT_EQ(left.values<int>().back(), rank_after(-1));
    EXPECT_EQ(right.values<int>().back(), rank_after(1));
    EXPECT_EQ(count.values<int>().back(), world().size() * world().size());
  }
}

TEST(Prepare, ABatchMayHaveMoreCallsThanAQueueHasCells) {
  REQUIRE_RANKS(ranks > 1);
  constexpr Index calls = 150;
  const Array in = Array::of({calls}, iota(calls, 1000 * me()));
  const Array out = Array::filled<Index>({calls}, -1);
  const Prepared batch = prepare(world(), [&](const Group& g) {
    for (Index i = 0; i < calls; ++i) recv(g, out.slice(0, i, 1), rank_after(-1));
    for (Index i = 0; i < calls; ++i) send(g, in.slice(0, i, 1), rank_after(1));
  });
  for (int run = 0; run < 3; ++run) batch.run();
  EXPECT_EQ(out.values<Index>(), iota(calls, 1000 * rank_after(-1)));
}

TEST(Prepare, PeersFinishWhileAStarterSitsInItsOwnBarrier) {
  const Index p = world().size();
  for (const Index size : {4, 1 << 20}) {
    const Array in = Array::filled({p, size / p, 2}, me());
    const Array out = Array::filled({p, size / p, 1}, -1);
    const Prepared step =
        prepare(world(), [&](const Group& g) { all_to_all(g, in.slice(2, 0, 1), out.tensor()); });
    for (int sitter = 0; sitter < p; ++sitter) {
      Task task = step.start();
      if (me() != sitter) task.wait();
      MPI_Barrier(MPI_COMM_WORLD);
      task.wait();
    }
    if (size >= p) {
      EXPECT_EQ(out.values<int>().back(), p - 1);
    }
  }
}

TEST(Prepare, ItCanBeStartedAgainAsSoonAsAStreamWaitsForIt) {
  const Array x = Array::filled<Index>({3, 2}, 1);
  const Prepared sum =
      prepare(world(), [&](const Group& g) { all_reduce(g, x.slice(1, 0, 1), x.slice(1, 0, 1)); });
  Index expected = 1;
  for (int run = 0; run < 5; ++run, expected *= world().size()) {
    run == 3 ? sum.run() : sum.start().wait(test_stream());
  }
  EXPECT_EQ(x.read(true).as<Index>()[0], expected);
}

TEST(Prepare, RefusesWhatCannotBeRecorded) {
  const Array x = Array::filled({4}, 1);
  const Array y = Array::filled({4}, 1);
  const auto refuses = [&](const auto& body) {
    return thrown<InvalidArgument>([&] { static_cast<void>(prepare(world(), body)); });
  };
  const Prepared sum = prepare_sum(world(), x);
  EXPECT_SAYS(refuses([&](const Group& g) { Route::by_destination(g, {0}); }),
              "Route::by_destination gives its result at once");
  EXPECT_SAYS(refuses([&](const Group&) { all_gather_int32(world(), 1); }), "cannot be recorded");
  EXPECT_SAYS(refuses([&](const Group& g) { g.split(0); }), "Group::split");
  EXPECT_SAYS(refuses([&](const Group& g) { prepare_sum(g, x); }), "riffle::prepare gives");
  EXPECT_SAYS(refuses([&](const Group&) { sum.run(); }), "cannot be run in the body");
  EXPECT_SAYS(refuses([&](const Group& g) {
                shift(g, x.tensor(), y.tensor());
                all_reduce(g, y.slice(0, 3, 1), x.slice(0, 0, 1));
              }),
              "of the body's call");
  EXPECT_SAYS(refuses([&](const Group& g) { broadcast(g, x.tensor(), odd() ? -7 : 0); }),
              "root -7");
  Task pending = sum.start();
  EXPECT_INVALID(sum.start(), "still pending");
  EXPECT_INVALID(sum.run(), "still pending");
  pending.wait();
  EXPECT_EQ(x.values<int>()[0], world().size());
  EXPECT_EQ(y.values<int>()[0], 1);
}

TEST(Prepare, ComparesItsCallsAndTheGroupGoesOn) {
  REQUIRE_RANKS(ranks > 1);
  const Group group = fresh_group();
  const Array x = Array::filled({4}, 1);
  const Array y = Array::filled({4}, 1);
  const auto differs = [&](const auto& body) {
    return thrown<Mismatch>([&] { static_cast<void>(prepare(group, body)); });
  };
  EXPECT_SAYS(differs([&](const Group& g) { broadcast(g, x.slice(0, 0, odd() ? 3 : 4), 0); }),
              "extent 0 of tensor 0");
  EXPECT_SAYS(differs([&](const Group& g) {
                barrier(g);
                if (odd()) barrier(g);
              }),
              "the number of collectives in the body: rank 0 has 1");
  const auto pass_on = [&](const Group& g, Index received) {
    send_recv(g, x.tensor(), rank_after(1), y.slice(0, 0, received), rank_after(-1));
    barrier(g);
  };
  EXPECT_SAYS(differs([&](const Group& g) { pass_on(g, odd() ? 3 : 4); }), "has 3");
  prepare(group, [&](const Group& g) { pass_on(g, 4); }).run();
}

/// Makes a mistake with `x`, in a group of its own, and expects `x` never to get the wrong data.
template <class Mistake>
void expect_mismatch(const char* subject, const Mistake& mistake) {
  const Group group = fresh_group().with_timeout(Seconds(10));
  const auto make_it = [&] { mistake(group, for_good(Array::filled({2, 4}, 1))); };
  EXPECT_SAYS(thrown<Mismatch>(make_it), subject);
}

TEST(Prepare, RanksThatRunDifferentCallsAreTold) {
  REQUIRE_RANKS(ranks > 1 && ranks <= 8);
  const auto sum_row = [](const Group& g, const Array& x, Index row) {
    return all_reduce(g, x.slice(0, row, 1), x.slice(0, row, 1));
  };
  expect_mismatch("the prepared call", [&](const Group& group, const Array& x) {
    const Prepared first = prepare(group, [&](const Group& g) { sum_row(g, x, 0); });
    const Prepared second = prepare(group, [&](const Group& g) { sum_row(g, x, 1); });
    (odd() ? second : first).run();
  });
  expect_mismatch("has a prepared call", [&](const Group& group, const Array& x) {
    const Prepared sum = prepare(group, [&](const Group& g) { sum_row(g, x, 0); });
    odd() ? sum.run() : sum_row(group, x, 0).wait();
  });
  if (world().size() > 2 || on_nccl()) return;
  expect_mismatch("the prepared call", [&](const Group& group, const Array& x) {
    const auto swap = [&](const Group& g) {
      send_recv(g, x.slice(0, 0, 1), 1 - me(), x.slice(0, 1, 1), 1 - me());
    };
    const Prepared first = prepare(group, swap);
    const Prepared second = prepare(group, swap);
    (odd() ? second : first).run();
  });
}

TEST(Prepare, ACheckedGroupSurvivesRanksRunningDifferentCalls) {
  REQUIRE_RANKS(ranks > 1);
  const Group group = fresh_group().checked();
  const Array x = Array::filled({1}, 1);
  const Prepared first = prepare_sum(group, x);
  const Prepared second = prepare_sum(group, x);
  EXPECT_SAYS(thrown<Mismatch>([&] { (odd() ? second : first).run(); }), "the prepared call");
  first.run();
  EXPECT_EQ(x.values<int>()[0], group.size());
}

}  // namespace
}  // namespace riffle::test
