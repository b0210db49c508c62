// What the other ranks get when one gives up, and that nobody gives up without cause.
#include <thread>

#include "unit_tests/support/generators.hpp"
#include "unit_tests/support/harness.hpp"

namespace riffle::test {
namespace {

constexpr Seconds brief(0.15);

const Array& numbers(Index size, int value) { return for_good(Array::filled({size}, value)); }

void refill(const Array& array, Index size, int value) {
  array.write(Dense::of({size}, std::vector<int>(size, value)));
}

class GivingUp : public ::testing::Test {
 protected:
  void SetUp() override { REQUIRE_RANKS(ranks > 1); }
};

// Rank 0 starts each call alone, gives up, and changes its data. The others come after that.
TEST_F(GivingUp, ALatePeerGetsTheDataAsItWasOrAnError) {
  using Move = Task (*)(const Group&, const Tensor&);
  const std::array<Move, 3> moves{
      [](const Group& g, const Tensor& x) {
        return me() == 0 ? send(g, x, 1) : me() == 1 ? recv(g, x, 0) : Task();
      },
      [](const Group& g, const Tensor& x) { return broadcast(g, x, 0); },
      [](const Group& g, const Tensor& x) { return all_reduce(g, x, x, Op::min); }};
  for (const Move move : moves) {
    for (const auto& [size, async] :
         {std::pair(100000, false), {100000, true}, {5000, false}, {10000000, false}}) {
      if (size > 100000 && (move != moves[0] || test_memory() == Memory::device)) continue;
      const Group group = async ? fresh_group().async() : fresh_group();
      const Array& x = numbers(size, me() == 0 ? 7 : 9);
      if (me() == 0) {
        thrown<Timeout>([&] { move(group.with_timeout(brief), x.tensor()).wait(); });
        refill(x, size, -1);
      }
      MPI_Barrier(MPI_COMM_WORLD);
      if (me() == 0 || (move == moves[0] && me() > 1)) continue;
      const std::string error = thrown<TransportError>([&] { move(group, x.tensor()).wait(); });
      if (error == "(nothing)") {
        EXPECT_EQ(x.values<int>(), std::vector<int>(size, 7));
      } else {
        EXPECT_SAYS(error, "rank 0 gave up on the call");
      }
    }
  }
}

TEST_F(GivingUp, ALatePeerDoesNotWaitAlone) {
  using Call = void (*)(const Group&);
  const Call sum = [](const Group& g) {
    const Array& x = numbers(100000, 1);
    all_reduce(g, x.tensor(), x.tensor());
    EXPECT_EQ(x.values<int>(), std::vector<int>(100000, g.size()));
  };
  for (const Call call : std::array<Call, 4>{sum, [](const Group& g) { barrier(g.checked()); },
                                             [](const Group& g) { g.split(0); },
                                             [](const Group& g) { prepare(g, barrier).run(); }}) {
    const Group group = fresh_group();
    if (me() == 0) {
      EXPECT_SAYS(thrown<Timeout>([&] { call(group.with_timeout(brief)); }), "no progress");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (me() == 0) continue;
    const std::string said = thrown<TransportError>([&] { call(group); });
    // MPI holds a copy of a device's term, with which the others can still finish.
    if (call == sum && test_memory() == Memory::device && said == "(nothing)") continue;
    EXPECT_SAYS(said, "rank 0 gave up on the call");
  }
}

/// A halo whose faces are 64 KiB.
Prepared long_halo(const Group& group) {
  const Grid ring = Grid::blocks({group.size()}, {group.size()}).periodic({1}).with_halo({1});
  const Tensor x = for_good(Array::filled({3, 1 << 14}, 1)).tensor();
  return prepare(group, [&](const Group& g) { fill_halo(g, ring, x); });
}

TEST_F(GivingUp, ALatePeerOfALongPreparedHaloGetsTheReason) {
  REQUIRE_RANKS(ranks == 2 && test_memory() == Memory::host);
  const Prepared halo = long_halo(fresh_group().with_timeout(me() == 0 ? 4 * brief : Seconds(20)));
  if (me() == 0) thrown<Timeout>([&] { halo.run(); });
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() == 0) return;
  EXPECT_SAYS(thrown<TransportError>([&] { halo.run(); }), "rank 0 gave up on the call");
}

TEST_F(GivingUp, DifferentLongPreparedCallsAreNamedWhateverTheTimeout) {
  REQUIRE_RANKS(ranks == 2);
  const Group group = fresh_group().with_timeout(Seconds(1e6));
  const std::array halos{long_halo(group), long_halo(group)};
  EXPECT_MISMATCH(halos.at(me()).run(), "disagree on the prepared call");
}

TEST_F(GivingUp, PreparedSendsDoNotPileUpAtABusyRank) {
  REQUIRE_RANKS(ranks == 2 && !on_nccl());
  const Tensor x = numbers(4, 1).tensor();
  const Prepared message = prepare(fresh_group().with_timeout(4 * brief), [&](const Group& g) {
    me() == 0 ? send(g, x, 1) : recv(g, x, 0);
  });
  const auto flood = [&] {
    for (int run = 0; run < 100; ++run) message.run();
  };
  if (me() == 0) {
    EXPECT_SAYS(thrown<Timeout>(flood), "to or come from rank 1");
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(GivingUp, ARankThatWaitsForSomethingElseLearnsWhy) {
  const Group group = fresh_group();
  const Tensor x = numbers(4, 1).tensor();
  if (me() == 0) thrown<Timeout>([&] { recv(group.with_timeout(brief), x, 1); });
  if (me() != 1) return;
  EXPECT_SAYS(thrown<TransportError>([&] { recv(group, x, 0); }),
              "rank 0 gave up on the call, after riffle::recv on rank 0");
}

TEST_F(GivingUp, AConstructorThatTimedOutSpoilsItsCommunicatorAndSaysSo) {
  MPI_Comm comm = MPI_COMM_NULL;  // Never freed, since a collective stays pending on it.
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  GroupOptions options;
  options.timeout = brief;
  const auto make = [&] { const Group group(comm, options); };
  if (me() != 0) MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_SAYS(thrown<Timeout>(make), "waiting for every rank to make the group");
  if (me() == 0) MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_SAYS(thrown<TransportError>(make), "an earlier attempt to make a group");
}

TEST_F(GivingUp, NothingFromOneGroupReachesALaterOne) {
  if (on_nccl()) GTEST_SKIP();  // There, a send that nobody receives does not return.
  for (int round = 0; round < 12; ++round) {
    const Group group = fresh_group();
    const Array x = Array::filled({4}, me() == 0 ? round : -1);
    if (me() == 0) send(group, x.tensor(), 1);
    if (me() != 1 || round % 11 == 0) continue;
    recv(group, x.tensor(), 0);
    EXPECT_EQ(x.values<int>()[0], round);
  }
}

TEST_F(GivingUp, ProgressThatTestSeesResetsItsClock) {
  REQUIRE_RANKS(ranks > 3 && ranks <= 8 && !on_nccl());
  const Seconds gap(0.4);
  const Group group = fresh_group().async();
  const Array mine = Array::filled({1}, me());
  const Array all = Array::filled({group.size()}, -1);
  std::this_thread::sleep_for(gap * me());
  Task task =
      gather(me() == 0 ? group.with_timeout(2.5 * gap) : group, mine.tensor(), all.tensor(), 0);
  while (!task.test()) std::this_thread::sleep_for(Seconds(0.005));
  EXPECT_EQ(all.values<int>().back(), me() == 0 ? group.size() - 1 : -1);
}

TEST_F(GivingUp, LongComputingBetweenTwoTestsIsNoTimeout) {
  REQUIRE_RANKS(ranks == 2 && test_memory() == Memory::host);
  const Index size = Index{12} << 20;
  const Array x = Array::filled({size}, me());
  const Group group = fresh_group().async();
  Task task = broadcast(me() == 1 ? group.with_timeout(Seconds(0.5)) : group, x.tensor(), 0);
  if (me() == 0) return task.wait();
  task.test();
  std::this_thread::sleep_for(Seconds(0.8));
  while (!task.test()) std::this_thread::yield();
  EXPECT_EQ(x.values<int>().back(), 0);
}

// The starter makes no call of any kind until the others have finished, and have said so.
TEST_F(GivingUp, WithinANodeNobodyWaitsForARankThatHasStartedItsCall) {
  REQUIRE_RANKS(ranks > 1 && test_memory() == Memory::host &&
                world().backend(Memory::host) == "shared-memory");
  MPI_Win window = MPI_WIN_NULL;
  std::atomic<int>* finished = nullptr;
  MPI_Aint bytes = me() == 0 ? sizeof *finished : 0;
  int unit = 1;
  MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&finished),
                          &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, static_cast<void*>(&finished));
  if (me() == 0) *finished = 0;
  const Group group = fresh_group().async();
  const Array x = Array::filled<double>({4}, 1);
  Task task = all_reduce(group, x.tensor(), x.tensor());
  for (int naps = 0; me() == 0 && *finished < group.size() - 1 && naps < 3000; ++naps) {
    std::this_thread::sleep_for(Seconds(0.01));
  }
  if (me() == 0) {
    EXPECT_EQ(*finished, group.size() - 1);
  }
  task.wait();
  ++*finished;
  EXPECT_EQ(x.values<double>()[3], group.size());
  MPI_Win_free(&window);
}

}  // namespace
}  // namespace riffle::test
