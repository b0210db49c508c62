// What only the stand-in can observe: the order and number of launches, and injected failures.
#include <riffle/shard.hpp>

#include "unit_tests/stand_in/harness.hpp"

namespace riffle::test {
namespace {

int& behind(const Tensor& tensor) {
  return *stand_in::access(static_cast<int*>(tensor.data()), 4, 4);
}

TEST(Streams, ACallFollowsASlowKernelWithoutAFence) {
  for (const bool async : {false, true}) {
    const Array in = Array::filled({1}, -1);
    const Array out = Array::filled({1}, -2);
    int seen = 0;
    int delay = 100;
    stand_in::enqueue(stream(), [&] {
      if (--delay > 0) return false;
      behind(in.tensor()) = world().rank();
      seen = behind(out.tensor());
      return true;
    });
    shift(async ? world().async() : world(), in.tensor(), out.tensor(), -1).wait();
    EXPECT_EQ(out.values<int>()[0], (world().rank() + 1) % world().size());
    EXPECT_EQ(seen, -2);
  }
}

TEST(Streams, UnderNcclAsyncNeitherBlocksTheHostNorHoldsUpTheCallersStream) {
  if (!on_nccl()) GTEST_SKIP();
  const Array in = Array::filled({3, 2}, 1);
  const Array out = Array::filled({3, 2}, 0);
  bool may_run = false;
  stand_in::enqueue(stream(), [&] { return may_run; });
  Task task = all_reduce(world().async(), in.slice(1, 0, 1), out.slice(1, 0, 1));
  may_run = true;
  cudaStreamSynchronize(stream());
  EXPECT_EQ(behind(out.tensor()), 0);
  task.wait(test_stream());
  EXPECT_EQ(behind(out.tensor()), 0);
  EXPECT_EQ(out.read(true).as<int>()[0], world().size());
}

TEST(Streams, DeviceListsStayOnTheDevice) {
  const int ranks = world().size();
  const Index rows = 5000;
  const Array ids = Array::of({rows}, iota(rows, me() * rows));
  const Array ones = Array::filled({rows}, 1);
  const Array x = Array::filled({rows, 1}, 0.01);
  const Domain domain(Grid::blocks({ranks}, {ranks}).periodic({1}), {0}, {1});
  stand_in::Call::longest_copy = 0;
  Route::by_request(world(), Sharding::striped(rows * ranks, ranks), ids.tensor());
  Route::by_ids(world(), ids.tensor(), ids.tensor());
  Route::balanced(world(), ones.tensor()).ragged(world(), ones.tensor());
  Route::to_ghosts(world(), domain, x.tensor(), 0.1);
  const Route home = Route::to_owners(world(), domain, x.tensor());
  EXPECT_LT(stand_in::Call::longest_copy, rows);
  const Array field = Array::filled({rows * ranks}, 1);
  stand_in::Call::longest_copy = 0;
  migrate(world(), home, field.tensor());
  EXPECT_LT(stand_in::Call::longest_copy, rows);
}

/// How often `body` waits for the GPU, other than for the end of a round of messages.
template <class Body>
int waits_of(const Body& body) {
  const int before = stand_in::Call::counts()["cudaStreamSynchronize"];
  body();
  return stand_in::Call::counts()["cudaStreamSynchronize"] - before;
}

TEST(Streams, FindingOwnersAndMigratingWaitOnlyForTheCounts) {
  const Domain domain = Domain::blocks({0}, {1}, {world().size()}).periodic({1});
  const Array x = Array::filled({Index{5000} * world().size(), 1}, 0.99);
  const int launches = stand_in::launches();
  EXPECT_EQ(waits_of([&] {
              const Route route = Route::to_owners(world(), domain, x.slice(0, 0, 5000));
              EXPECT_LE(stand_in::launches() - launches, 6);
              migrate(world(), route, x.tensor());
            }),
            1);
}

TEST(Streams, RoutesFromListsWaitAtMostOnceForEachRoundOfMessages) {
  const Array ranks = Array::filled({5000}, 0);
  const Array ids = Array::of({5000}, iota(5000, Index{5000} * me()));
  EXPECT_EQ(waits_of([&] { Route::by_destination(world(), ranks.tensor()); }), 1);
  const Sharding buckets = Sharding::blocks(8, world().size());
  EXPECT_EQ(waits_of([&] { Route::by_buckets(world(), buckets, ranks.tensor(), {8, 40000}); }), 1);
  // Three of its rounds carry counts, and it looks for repeats, for ids without an owner, and at
  // the order.
  EXPECT_EQ(waits_of([&] { Route::by_ids(world(), ids.tensor(), ids.tensor()); }), 6);
}

// The stand-in runs nothing until something waits for it.
TEST(Streams, ARouteServesAnotherStreamThanTheOneThatIsStillSortingIt) {
  const Domain domain = Domain::blocks({0}, {1}, {world().size()});
  const Array x = Array::of<double>({2, 1}, {0.99, 0.01});
  const Array ids =
      Array::of({Index{2} * world().size()}, iota(Index{2} * world().size(), Index{10} * me()));
  const Route route = Route::to_owners(world(), domain, x.tensor());
  cudaStream_t other = nullptr;
  cudaStreamCreateWithPriority(&other, cudaStreamNonBlocking, 0);
  migrate(world().on(Stream(other)), route, ids.tensor());
  std::vector<Index> arrived = ids.values<Index>();
  arrived.resize(route.rows_out());
  for (const Index id : arrived)
    EXPECT_TRUE(world().size() == 1 || id % 10 == (me() == 0 ? 1 : 0)) << id;
}

TEST(Streams, OneLaunchPacksAndOneUnpacksAllTensorsAndPeers) {
  REQUIRE_RANKS(ranks > 1);
  const Index p = world().size();
  const Array in = Array::filled({4, p, 4}, 1);
  const Array out = Array::filled({4, p, 4}, 0);
  int before = stand_in::launches();
  all_to_all(world(), {in.slice(2, 0, 1), in.slice(2, 2, 2)},
             {out.slice(2, 0, 1), out.slice(2, 2, 2)}, 1, 1);
  EXPECT_EQ(stand_in::launches() - before, 2);
  if (world().backend(Memory::device) == "staged") return;
  before = stand_in::launches();
  shift(world(), in.tensor(), out.tensor());
  EXPECT_EQ(stand_in::launches() - before, 0);
}

TEST(Streams, OneLaunchFoldsAHaloThatStaysOnItsRank) {
  REQUIRE_RANKS(ranks == 1);
  const Grid grid = Grid::blocks({4, 4, 4}, {1, 1, 1}).periodic({1, 1, 1}).with_halo({1, 1, 1});
  const Array field = Array::filled({6, 6, 6}, 1);
  const int before = stand_in::launches();
  fold_halo(world(), grid, field.tensor());
  EXPECT_EQ(stand_in::launches() - before, 1);
  EXPECT_EQ(field.values<int>()[36 + 6 + 1], 8);
}

TEST(Streams, AnNcclErrorIsThrownAndItsPeersLearnOfIt) {
  REQUIRE_RANKS(ranks == 2 && on_nccl());
  const Group group = fresh_group();
  const Array x = Array::filled({4}, 1);
  const auto call = [&] { all_reduce(group, x.tensor(), x.tensor()); };
  if (group.rank() == 0) stand_in::break_network();
  EXPECT_SAYS(thrown<TransportError>(call), "NCCL failed in the background: system error");
  cudaStreamSynchronize(stream());  // Returns only if the communicator was aborted.
}

// These run alone, and must end the process.
TEST(Trap, HostTouchesDeviceMemory) {
  EXPECT_EQ(*static_cast<volatile int*>(Array::filled({1}, 1).tensor().data()), 1);
}

TEST(Trap, KernelRunsOutOfRange) {
  const Array x = Array::filled({4}, 1);
  const Tensor beyond =
      Tensor::wrap(static_cast<int*>(x.tensor().data()), {4}, {1 << 24}, Memory::device);
  shift(world(), beyond, Array::filled({4}, 1).tensor());
}

TEST(Streams, ACallIsALaunchForEachKindOfShapeHoweverLongItsList) {
  const auto copies = [] { return stand_in::Call::counts()["cudaMemcpyAsync"]; };
  const Sharding whole = Sharding::blocks(6, 1);
  for (const Index count : {4, 200}) {
    const Dense content = Dense::noise(element_type_of<int>(), {6, 5}, 1);
    std::vector<Array> arrays;
    std::vector<Tensor> in;
    std::vector<Tensor> out;
    for (Index i = 0; i < count; ++i) {
      in.push_back(arrays.emplace_back(content).slice(1, 0, 4));
      const Layout layout = i % 2 == 0 ? Layout::left : Layout::right;
      out.push_back(arrays.emplace_back(Array::filled({6, 4}, 0, layout)).tensor());
    }
    const int launches = stand_in::launches();
    const int uploads = copies();
    shard(test_stream(), whole, 0, in, out);
    EXPECT_EQ(stand_in::launches() - launches, 2);
    EXPECT_EQ(copies() - uploads, count == 4 ? 0 : 2);
    for (Index i = 0; i < count; ++i) {
      EXPECT_EQ(arrays[2 * i + 1].values<int>()[23], content.as<int>()[28]);
    }
  }
}

}  // namespace
}  // namespace riffle::test
